"""Answers with derived columns, against every point of a small grid.

    python benchmarks/tables/linked.py DATA --seeds 1 2

Three numbers may each move to one of twelve quantiles. A ratio of the first two is added to the
table, and a fourth number rises in step with the third.
"""

import argparse
import itertools

import numpy as np
import pandas as pd
from advice import MODELS, efforts, task_of
from protocol import Task

import butfor

COLUMNS = {
    "loans": ("debt", "income", "years_employed", "age"),
    "telco": ("TotalCharges", "MonthlyCharges", "tenure", "SeniorCitizen"),
    "water": ("Sulfate", "Hardness", "ph", "Chloramines"),
    "german": ("amount", "duration", "residence", "age"),
}
QUANTILES = np.linspace(0.02, 0.98, 12)


def with_ratio(task, top, bottom):
    train, test = (
        rows.drop(columns="dti", errors="ignore").assign(ratio=rows[top] / rows[bottom])
        for rows in (task.train, task.test)
    )
    return Task(task.name, train, task.labels, test)


def measure(task, kind, size):
    top, bottom, leader, follower = COLUMNS[task.name]
    task, free = with_ratio(task, top, bottom), [top, bottom, leader]
    model = task.fit(MODELS[kind](0))
    grid = {n: np.unique(np.quantile(task.train[n], QUANTILES, method="lower")) for n in free}
    derived = {"ratio": f"{top} / {bottom}"}
    if task.train[follower].nunique() > 2:
        derived[follower] = f"old({follower}) + {leader} - old({leader})"
    fixed = [name for name in task.train if name not in (*free, *derived)]
    rules = butfor.Constraints(fixed=fixed, allowed=grid, derived=derived)

    def completed(moved, row):
        rows = row.iloc[[0] * len(moved)].reset_index(drop=True)
        changed = rows.assign(**moved[free].reset_index(drop=True))
        changed["ratio"] = changed[top] / changed[bottom]
        if follower in derived:
            changed[follower] = rows[follower] + changed[leader] - rows[leader]
        return rows, changed

    rejected = task.test[model.predict(task.test) != 1][:size]
    explainer = butfor.TabularExplainer(model, task.train, 1, constraints=rules)
    results = explainer.explain_many(rejected, prefer="easiest", effort="percentile")
    for place, result in enumerate(results):
        row = rejected.iloc[[place]]
        values = itertools.product(*([*grid[name], row[name].item()] for name in free))
        rows, every = completed(pd.DataFrame(values, columns=free), row)
        least = efforts(task, rows, every, free)[model.predict(every) == 1].min()
        line = {"rows": 1, "possible": int(least < np.inf), "missed": int(least < np.inf)}
        if result.counterfactuals:
            given = pd.DataFrame([answer.input for answer in result.counterfactuals])
            rows, right = completed(given, row)
            agree = np.isclose(given[[*derived]], right[[*derived]]).all(axis=1)
            near = efforts(task, rows, given, free)[0] <= 1.05 * least
            line |= {"missed": 0, "within 5%": int(near), "disagreeing": (~agree).sum()}
        yield {"table": task.name, "model": kind} | line


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--rows", type=int, default=40)
    options = parser.parse_args()
    lines = [
        line
        for name, kind, seed in itertools.product(COLUMNS, ["lightgbm", "forest"], options.seeds)
        for line in measure(task_of(options.data, name, seed), kind, options.rows)
    ]
    sums = pd.DataFrame(lines).groupby(["table", "model"], sort=False).sum()
    sums.loc[("all", ""), :] = sums.sum()
    print(sums.astype(int).to_string())


if __name__ == "__main__":
    main()
