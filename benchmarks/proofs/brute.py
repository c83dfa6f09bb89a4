"""Proofs and regions against brute force: `python -m benchmarks.proofs.brute [CASES] [SEED]`."""

import sys
from collections import Counter

from tests.tabular.search.exact.brute_force import disagreements

ROWS_A_MODEL = 10


def main(cases=10_000, first_seed=1000):
    tally, faults = Counter(), 0
    for seed in range(first_seed, first_seed + cases // ROWS_A_MODEL):
        for fault in disagreements(seed, ROWS_A_MODEL, tally):
            faults += 1
            print(fault, flush=True)
    print(f"{faults} disagreements in {cases:,} cases: {dict(tally)}")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
