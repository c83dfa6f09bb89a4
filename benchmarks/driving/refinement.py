"""DRIV-EX with and without putting needless changes back (the paper's Table 8)."""

from protocol import (
    DRIVEX,
    REFINED,
    arguments,
    papers_measures,
    papers_scenes,
    planner,
    print_table,
    run,
)

if __name__ == "__main__":
    given = arguments(__doc__, 200)
    hazards = papers_scenes(planner(), given)
    print_table(
        {"Refinement": name, **papers_measures(run(planner(), hazards, search, given), given)}
        for name, search in {"No": DRIVEX, "Yes": REFINED}.items()
    )
