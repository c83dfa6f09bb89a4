"""Proofs and regions against brute force: `python -m benchmarks.proofs.brute [CASES] [SEED]`."""

import sys
from collections import Counter

from tests.tabular.search.exact.brute_force import disagreements

ROWS_A_MODEL, MODELS_A_LINE = 10, 50


def main(cases=10_000, first_seed=1000):
    tally, faults, models = Counter(), 0, cases // ROWS_A_MODEL
    for done in range(1, models + 1):
        for fault in disagreements(first_seed + done - 1, ROWS_A_MODEL, tally):
            faults += 1
            print(fault, flush=True)
        if done % MODELS_A_LINE == 0 or done == models:
            cases = done * ROWS_A_MODEL
            print(f"{faults} disagreements in {cases:,} cases: {dict(tally)}", flush=True)
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
