"""Retraining the planner on its own crashes, with three seeds, and auditing it again."""

from protocol import TEST_SEED, arguments, planner, print_table

from butfor import driving

SEEDS = (1, 2, 3)
TRAINING_SCENES, TEST_SCENES = 8000, 1000


def row(seed, given):
    records = driving.generate_scenes(TRAINING_SCENES, seed=100 + seed)
    test = driving.generate_scenes(TEST_SCENES, seed=TEST_SEED)
    out = given.work / f"retraining-{given.scenes}-{seed}"
    done = driving.retrain(planner(), records, out, test=test, limit=given.scenes, seed=seed)
    old, new = done.scores_before, done.scores_after
    return {
        "Seed": seed,
        "Crashes learnt from": len(done.learnt.crashes),
        "Flipped": f"{len(done.before.flips)} → {len(done.after.flips)}",
        "Crashed": f"{len(done.before.crashes)} → {len(done.after.crashes)}",
        "Unsafe with no edit": done.unsafe,
        "Macro-F1": f"{old.macro_f1:.3f} → {new.macro_f1:.3f}",
        "Unedited plans that collide": f"{old.collisions} → {new.collisions}",
    }


if __name__ == "__main__":
    given = arguments(__doc__, 100)
    print_table(row(seed, given) for seed in SEEDS)
