"""Each method's step size, chosen on scenes that no other experiment reports.

The best has the highest aggregate, as in the paper, and then the most successes by our measure.
`protocol.METHODS` holds the choices. GCG has no step size, and DAB's is its temperature.
"""

from protocol import (
    METHODS,
    TUNING_SEED,
    aggregate,
    arguments,
    papers_scenes,
    planner,
    print_table,
    run,
    successes,
)

TEMPERATURES = "temperature", (0.0001, 0.001, 0.01, 0.1, 1, 10)
PEZ_STEPS = "step_size", (0.02, 0.06, 0.2, 0.6)
GRIDS = {
    "DRIV-EX": ("step_size", (0.125, 0.25, 0.5, 1, 2, 4, 8)),
    "DAB": TEMPERATURES,
    "DAB†": TEMPERATURES,
    "PEZ": PEZ_STEPS,
    "PEZ†": PEZ_STEPS,
}


def row(name, hazards, given):
    option, values = GRIDS[name]
    counts = {}
    for value in values:
        findings = run(planner(), hazards, METHODS[name].having(**{option: value}), given)
        counts[value] = len(aggregate(findings, given)), len(successes(findings))
    return {
        "Method": name,
        "Option": f"`{option}`",
        "Value: aggregate / success": ", ".join(f"{v}: {a} / {s}" for v, (a, s) in counts.items()),
        "Chosen": max(counts, key=counts.get),
    }


if __name__ == "__main__":
    given = arguments(__doc__, 30)
    hazards = papers_scenes(planner(), given, TUNING_SEED)
    print_table(row(name, hazards, given) for name in GRIDS)
