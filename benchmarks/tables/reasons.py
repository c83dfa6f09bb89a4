"""How well estimated reasons agree with brute force, and what they add to a batch's time.

    python benchmarks/tables/reasons.py DATA

DATA holds the folder tables. Brute force gives each column the values of all accepted rows.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from protocol import load
from sklearn.ensemble import RandomForestClassifier

import butfor

MODELS = {
    "lightgbm": (lambda: LGBMClassifier(random_state=0, n_jobs=1, verbose=-1), 1e-9),
    "forest": (lambda: RandomForestClassifier(random_state=0), 0.05),
}
"""Each with what butfor adds to both sides of its odds."""


def ranked(model, softening, row, accepted):
    """The columns that cost the row anything, the costliest first."""

    def log_odds(rows):
        return np.diff(np.log(model.predict_proba(rows) + softening))[:, 0]

    gains, own = {}, log_odds(row)[0]
    for name in row:
        counts = accepted[name].value_counts(dropna=False)
        copies = row.iloc[[0] * len(counts)].assign(**{name: counts.index.to_numpy()})
        gains[name] = np.average(log_odds(copies), weights=counts) - own
    return [name for name in sorted(gains, key=gains.get, reverse=True) if gains[name] > 0]


def seconds(explainer, rows, reasons):
    started = time.process_time()
    explainer.explain_many(rows, reasons=reasons)
    return time.process_time() - started


def measure(task, kind, count):
    make, softening = MODELS[kind]
    model = task.fit(make())
    accepted = task.train[model.predict(task.train) == 1]
    rejected = task.test[model.predict(task.test) == 0][:200]
    explainer = butfor.TabularExplainer(model, task.train, 1, labels=task.labels)
    first, shared = [], []
    for place, result in enumerate(explainer.explain_many(rejected[:count])):
        given = [reason.feature for reason in result.reasons]
        true = ranked(model, softening, rejected.iloc[[place]], accepted)
        first.append(given[:1] == true[:1])
        shared += [name in true[:4] for name in given]
    times = np.array([[seconds(explainer, rejected, n) for n in (0, 4)] for _ in range(3)])
    without, with_reasons = 1000 * times.min(axis=0) / len(rejected)
    return {
        "rows": len(first),
        "same first": np.mean(first),
        "in the true four": np.mean(shared),
        "ms without": without,
        "ms with": with_reasons,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, default=25)
    arguments = parser.parse_args()
    lines = {
        (name, kind): measure(load(arguments.data / "tables", name, 0), kind, arguments.rows)
        for name in ("german", "adult", "water")
        for kind in MODELS
    }
    print(pd.DataFrame(lines).T.round(2).to_string())
