"""The planner as it is, and retrained without the suspect features (the paper's Table 4)."""

from protocol import TEST_SEED, arguments, performance, planner, print_table, training_seconds

from butfor import driving

HIDDEN = {"Nothing": None, "vy, ay": "lateral", "vx, vy, ax, ay": "kinematics"}

if __name__ == "__main__":
    records = driving.generate_scenes(arguments(__doc__, 3000).scenes, seed=TEST_SEED)
    print_table(
        {
            "Hidden": name,
            **performance(planner(omit=omit), records),
            "Training CPU s": round(sum(training_seconds(planner(omit=omit)).values())),
        }
        for name, omit in HIDDEN.items()
    )
    recorded = sum(driving.collides(record.scene, record.trajectory) for record in records)
    print(f"\nThe recorded trajectories collide in {recorded} of {len(records):,} scenes.")
