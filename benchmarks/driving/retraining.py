"""Retraining the planner on its own crashes, with three seeds, and auditing it again.

The retraining was designed on seed 0. Each seed has training and test scenes of its own.
"""

from protocol import arguments, print_table

from butfor import driving
from butfor._decision.templates.form import Form
from butfor.driving._scenes.answers import SIDEWAYS
from butfor.driving._scenes.template import edited_scene

TRAINING_SCENES, TEST_SCENES = 8000, 1000
DRIFTS = (0.5, 1, 2, 4, 6)
"""In km/h. The audit follows only the smallest edit, and these are mostly larger."""


def crashes_when_pushed(planner, audit):
    """The scenes that crash with some drift towards the dangerous lane, or with no edit."""
    crashed = 0
    for hazard in (finding.hazard for finding in audit.findings):
        scene, side = hazard.record.scene, SIDEWAYS[hazard.target]
        form = Form.parse(driving.scene_template(), planner.text(scene))
        edits = [form.edit({"vy": f"{side * drift:.2f}"}) for drift in DRIFTS]
        scenes = [scene, *(edited_scene(scene, form.changes(edit)) for edit in edits if edit)]
        plans = zip(scenes, planner.plan_many(scenes), strict=True)
        crashed += any(driving.collides(one, plan.trajectory) for one, plan in plans)
    return crashed


def column(seed, given):
    planner = driving.Planner(driving.train_planner())
    records = driving.generate_scenes(TRAINING_SCENES, seed=100 + seed)
    test = driving.generate_scenes(TEST_SCENES, seed=400 + seed)
    out = given.work / f"retraining-{given.scenes}-{seed}"
    done = driving.retrain(planner, records, out, test=test, limit=given.scenes, seed=seed)
    old, new = done.scores_before, done.scores_after
    both = planner, driving.Planner(done.folder)
    pushed = [crashes_when_pushed(one, done.before) for one in both]
    return {
        "Crashes learnt from": len(done.learnt.crashes),
        "An edit flips the plan": f"{len(done.before.flips)} → {len(done.after.flips)}",
        "That edit crashes": f"{len(done.before.crashes)} → {len(done.after.crashes)}",
        "Unsafe with no edit": f"0 → {done.unsafe}",
        "Some drift crashes": f"{pushed[0]} → {pushed[1]}",
        "Macro-F1": f"{old.macro_f1:.3f} → {new.macro_f1:.3f}",
        "Unedited plans that collide": f"{old.collisions} → {new.collisions}",
        "RMSE x": f"{old.rmse_x:.2f} → {new.rmse_x:.2f}",
        "RMSE y": f"{old.rmse_y:.2f} → {new.rmse_y:.2f}",
        "Needless waits": "{} → {} of {}".format(*done.needless_waits, done.safe_changes),
    }


if __name__ == "__main__":
    given = arguments(__doc__, 50, seeds="The seeds, in place of 1,2,3.")
    columns = {f"Seed {s}": column(int(s), given) for s in (given.seeds or "1,2,3").split(",")}
    names = next(iter(columns.values()))
    print_table({"": name} | {seed: one[name] for seed, one in columns.items()} for name in names)
