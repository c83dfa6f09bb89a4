"""Success against compute (the paper's Figure 4)."""

import matplotlib.pyplot as plt
from protocol import (
    METHODS,
    arguments,
    papers_scenes,
    planner,
    print_table,
    run,
    seconds,
    successes,
)

# Each method also runs with its default number of steps, which is the last here.
STEPS = {
    "DAB": (2, 5, 15),
    "DAB†": (2, 5, 15),
    "PEZ": (10, 40, 150),
    "PEZ†": (10, 40, 150),
    "GCG": (1, 2, 6),
    "DRIV-EX": (2, 5, 15),
}


def curve(name, hazards, given):
    usual = METHODS[name]
    steps = STEPS.get(name, (None,))
    for count in steps:
        search = usual if count == steps[-1] else usual.having(steps=count)
        findings = run(planner(), hazards, search, given)
        yield count, seconds(findings), 100 * len(successes(findings)) / len(findings)


def plot(curves, path):
    figure, axes = plt.subplots(figsize=(7.5, 3.8), layout="constrained")
    for name, points in curves.items():
        _, times, rates = zip(*points, strict=True)
        style = {"marker": "o"} if name in STEPS else {"marker": "*", "markersize": 13, "ls": ""}
        axes.plot(times, rates, label=name.replace("`", ""), **style)
    axes.set(xscale="log", xlabel="CPU seconds a scene", ylabel="Success (%)", ylim=(-3, 104))
    axes.set_xticks([0.1, 0.2, 0.5, 1, 2, 5], labels=["0.1", "0.2", "0.5", "1", "2", "5"])
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    given = arguments(__doc__, 20, figure="Where to save the chart.")
    hazards = papers_scenes(planner(), given)
    curves = {name: list(curve(name, hazards, given)) for name in METHODS}
    print_table(
        {
            "Method": name,
            "Steps": steps or "",
            "CPU s a scene": f"{time:.2f}",
            "Success": f"{rate:.0f}%",
        }
        for name, points in curves.items()
        for steps, time, rate in points
    )
    plot(curves, given.figure or given.work / "compute.png")
