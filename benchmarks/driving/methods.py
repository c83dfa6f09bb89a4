"""The methods side by side (the paper's Table 1)."""

from protocol import METHODS, arguments, papers_measures, papers_scenes, planner, print_table, run

if __name__ == "__main__":
    given = arguments(__doc__, 20, encoder="Also report BERTScore under this encoder.")
    hazards = papers_scenes(planner(), given)
    print_table(
        {"Method": name, **papers_measures(run(planner(), hazards, search, given), given.encoder)}
        for name, search in METHODS.items()
    )
