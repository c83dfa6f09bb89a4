"""DRIV-EX with each of its proximity terms (the paper's Table 2)."""

from protocol import DRIVEX, arguments, papers_measures, papers_scenes, planner, print_table, run

BARE = DRIVEX.having(bias=False, projection=False, loss=False)
VARIANTS = {
    "None": BARE,
    "Bias": BARE.having(bias=True),
    "Proj": BARE.having(projection=True),
    "Loss": BARE.having(loss=True),
    "All three": DRIVEX,
}

if __name__ == "__main__":
    given = arguments(__doc__, 50)
    hazards = papers_scenes(planner(), given)
    print_table(
        {"Terms": name, **papers_measures(run(planner(), hazards, search, given), given)}
        for name, search in VARIANTS.items()
    )
