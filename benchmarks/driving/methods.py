"""The methods side by side (the paper's Table 1)."""

from protocol import (
    ENCODER,
    METHODS,
    arguments,
    papers_measures,
    papers_scenes,
    planner,
    print_table,
    run,
)

if __name__ == "__main__":
    given = arguments(__doc__, 200, encoder=f"BERTScore's encoder, in place of {ENCODER}.")
    hazards = papers_scenes(planner(), given)
    print_table(
        {"Method": name, **papers_measures(run(planner(), hazards, search, given), given)}
        for name, search in METHODS.items()
    )
