"""Three common actions on held-out rows: `actions.py FOLDER [TABLE...]`.

Splits 0 to 3 were used for tuning.
"""

import sys

import numpy as np
import tasks

MOST_REJECTED = 500
SPLITS = {"german": (4, 5, 6), "adult": (4,), "loans": (4,)}


def measure(task):
    """Rows held out and covered; the summed efforts of the actions, least changes and advice."""
    rows = task.test[~task.accepts(task.test)][:MOST_REJECTED]
    actions = task.explainer.common_actions(rows, count=3)
    held_out = rows.iloc[list(actions.held_out)]
    covered = np.any([task.accepts(action.apply(held_out)) for action in actions], axis=0)
    assert covered.sum() == actions.covered
    results = task.explainer.explain_many(held_out[covered], count=1, reasons=0)
    advice = np.mean([each.counterfactuals[0].effort for each in results if each.counterfactuals])
    efforts = np.array([actions.effort, actions.individual_effort, advice]) * covered.sum()
    print(actions, file=sys.stderr)
    return [len(held_out), covered.sum(), *efforts]


def main(folder, *names):
    print("| Table | Model | Covered | Times the least change | Times the default advice |")
    for name in names or SPLITS:
        for kind in ("lightgbm", "logistic"):
            runs = [measure(tasks.load(folder, name, kind, seed)) for seed in SPLITS[name]]
            total, covered, effort, least, advice = np.sum(runs, axis=0)
            share = f"{covered:.0f} of {total:.0f} ({covered / total:.1%})"
            ratios = f"{effort / least:.2f} | {effort / advice:.2f}"
            print(f"| {name} | {kind} | {share} | {ratios} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
