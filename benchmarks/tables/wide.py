"""How the time for a row grows with the number of columns, for a logistic model.

python benchmarks/tables/wide.py
"""

import time

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import butfor

WIDTHS = (200, 1000)
ROUNDS, ROWS, SINGLES = 3, 40, 3


def prepared(width):
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.normal(size=(4000, width)).round(3)).add_prefix("x")
    labels = data @ random.normal(size=width) / width**0.5 * 2 + random.logistic(size=4000) > 0
    model = LogisticRegression(max_iter=200).fit(data, labels)
    explainer = butfor.TabularExplainer(model, data, True, labels=labels)
    rows = data[~model.predict(data)][:ROWS]
    explainer.explain(rows.iloc[0])
    return explainer, rows


def milliseconds(explainer, rows):
    """For a row in a batch, and for one alone."""
    started = time.process_time()
    results = explainer.explain_many(rows)
    between = time.process_time()
    for position in range(SINGLES):
        explainer.explain(rows.iloc[position])
    assert all(result.status == "found" for result in results)
    return 1000 * (between - started) / ROWS, 1000 * (time.process_time() - between) / SINGLES


if __name__ == "__main__":
    jobs = [prepared(width) for width in WIDTHS]
    times = np.median([[milliseconds(*job) for job in jobs] for _ in range(ROUNDS)], axis=0)
    table = pd.DataFrame(times, index=WIDTHS, columns=["in a batch", "alone"])
    table.loc["ratio"] = times[1] / times[0]
    print(table.round(1))
