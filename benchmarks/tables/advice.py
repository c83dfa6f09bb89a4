"""Survival and effort of first answers, beside those of an earlier release.

    python benchmarks/tables/advice.py DATA --released CHECKOUT/src --seeds 1 2

DATA holds loan_book.py and the folder tables. Survival is the share of five refits, each on a
bootstrap sample, that accept an answer. Effort is worked out here, without butfor.
"""

import argparse
import os
import pickle
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from protocol import Task, load
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.tree import DecisionTreeClassifier

import butfor

MODELS = {
    "lightgbm": lambda seed: LGBMClassifier(random_state=seed, n_jobs=1, verbose=-1),
    "forest": lambda seed: RandomForestClassifier(100, random_state=seed),
    "tree": lambda seed: DecisionTreeClassifier(min_samples_leaf=20, random_state=seed),
    "logistic": lambda seed: LogisticRegression(max_iter=500),
    "network": lambda seed: MLPClassifier((32,), max_iter=60, random_state=seed),
}
SETTINGS = {"balanced": {}, "survival=0.75": {"survival": 0.75}}


def task_of(folder, name, seed):
    if name == "loans":
        book = runpy.run_path(str(Path(folder) / "loan_book.py"))["loan_book"](seed=seed)
        table = book.drop(columns="sex").fillna({"months_since_delinquency": 0})
        labels = table.pop("repaid")
    elif name == "telco":
        table = pd.read_csv(Path(folder) / "tables/telco.csv", na_values=" ").dropna()
        labels = (table.pop("Churn") == "No").astype(int)
        table = table.drop(columns="customerID")
    else:
        return load(Path(folder) / "tables", name, seed)
    table = table.astype(dict.fromkeys(table.select_dtypes(exclude="number"), object))
    train, test, train_labels, _ = train_test_split(table, labels, random_state=seed)
    return Task(name, train, train_labels, test)


def fitted(task, kind):
    """The model, and its five refits."""
    size, scaled = len(task.train), kind in ("logistic", "network")
    samples = [slice(None), *(np.random.default_rng(s).integers(size, size=size) for s in range(5))]
    return [task.fit(MODELS[kind](s), scaled=scaled, rows=rows) for s, rows in enumerate(samples)]


def first_answers(model, train, labels, rows, **options):
    results = butfor.TabularExplainer(model, train, 1, labels=labels).explain_many(rows, **options)
    return [result.counterfactuals[0] for result in results]


def as_frame(answers, like):
    return pd.DataFrame([answer.input for answer in answers]).astype(like.dtypes)


def released_answers(source, *arguments):
    """This script again, in a process that imports the other butfor."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "job.pickle"
        path.write_bytes(pickle.dumps(arguments))
        environment = os.environ | {"PYTHONPATH": str(source)}
        subprocess.run([sys.executable, __file__, "--job", path], env=environment, check=True)
        return pickle.loads(path.read_bytes())


def efforts(task, rows, answers, numbers):
    rows = rows.reset_index(drop=True)
    total = 0.5 * (rows[task.categories] != answers[task.categories]).sum(axis=1)
    for name in numbers:
        known = np.sort(task.train[name])
        before, after = (
            (np.searchsorted(known, values) + np.searchsorted(known, values, "right")) / 2
            for values in (rows[name], answers[name])
        )
        share = (answers[name] - rows[name]).abs() / (known[-1] - known[0])
        total += np.maximum(np.abs(after - before) / len(known), share)
    return total


def effort(task, rows, answers):
    return efforts(task, rows, answers, task.numbers).mean()


def survival(refits, answers):
    return np.mean([refit.predict(answers) == 1 for refit in refits])


def measure(task, kind, options):
    model, *refits = fitted(task, kind)
    rows = task.test[model.predict(task.test) != 1][: options.rows]
    job = (model, task.train, task.labels, rows)
    before = released_answers(options.released, *job)
    line = {"released survival": survival(refits, before)}
    for name, settings in SETTINGS.items():
        answers = first_answers(*job, **settings)
        changed = as_frame(answers, rows)
        line[f"{name} survival"] = survival(refits, changed)
        line[f"{name} estimate"] = np.mean([answer.survival for answer in answers])
        line[f"{name} effort"] = effort(task, rows, changed) / effort(task, rows, before)
    return line


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--released", required=True, help="The src folder of the release.")
    parser.add_argument("--tables", nargs="+", default=["loans", "telco", "water", "german"])
    parser.add_argument("--models", nargs="+", default=["lightgbm", "forest"], choices=MODELS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--rows", type=int, default=80)
    options = parser.parse_args()
    lines = [
        {"table": name, "model": kind} | measure(task_of(options.data, name, seed), kind, options)
        for name in options.tables
        for kind in options.models
        for seed in options.seeds
    ]
    means = pd.DataFrame(lines).groupby(["table", "model"], sort=False).mean()
    means.loc[("mean", ""), :] = means.mean()
    print(means.round(3).to_string())


if __name__ == "__main__":
    if sys.argv[1:2] == ["--job"]:
        job = pickle.loads(Path(sys.argv[2]).read_bytes())
        Path(sys.argv[2]).write_bytes(pickle.dumps(as_frame(first_answers(*job), job[-1])))
    else:
        main()
