"""An audit beside FACTS on Adult: `facts.py FOLDER`. It needs aif360[FACTS].

Both see the true `gender`, and then a shuffled one that the model does not read, for which every
gap is false. FACTS wants few values a column, so both get the numbers in bands.
"""

import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
from aif360.sklearn.detectors.facts import FACTS
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import butfor

ROWS, FIXED = 2000, ["race", "marital_status", "age"]
AGES = pd.IntervalIndex.from_breaks([0, 25, 35, 50, 100])


def with_facts(model, rows):
    def predict(frame):
        return model.predict(frame[model.feature_names_in_].astype({"age": str}))

    # FACTS insists on a column `age` of intervals.
    rows["age"] = rows.age.map({str(band): band for band in AGES}).astype(object)
    reader = SimpleNamespace(predict=predict)
    facts = FACTS(reader, "gender", freq_itemset_min_supp=0.1, feats_not_allowed_to_change=FIXED)
    facts.fit(rows, verbose=False).bias_scan(metric="equal-effectiveness", top_count=10_000)
    gaps = {key: np.ptp(list(costs.values())) for key, costs in facts.subgroup_costs.items()}
    worst = max(gaps, key=gaps.get)
    unequal = sum(gap > 0 for gap in gaps.values())
    return f"{unequal} of {len(gaps)} subgroups unequal; most, by {gaps[worst]:.0%}: {worst}"


def with_butfor(model, rows):
    rules = butfor.Constraints(
        fixed=[c for c in (*FIXED, "gender") if c in model.feature_names_in_]
    )
    explainer = butfor.TabularExplainer(model, rows[model.feature_names_in_], 1, constraints=rules)
    return "\n  ".join(explainer.audit(rows, by="gender").findings)


def main(folder):
    table = pd.read_csv(Path(folder) / "tables" / "adult.csv").sample(frac=1, random_state=0)
    labels = table.pop("income")
    table["age"] = pd.cut(table.age, AGES).astype(str)
    table["hours_per_week"] = pd.cut(table.hours_per_week, [0, 39, 40, 50, 100]).astype(str)
    table = table.astype(object)
    rows = table[:ROWS].reset_index(drop=True)
    shuffled = rows.assign(gender=np.random.default_rng(0).permutation(rows.gender))
    for name, train, test in [
        ("true", table[ROWS:], rows),
        ("shuffled", table[ROWS:].drop(columns="gender"), shuffled),
    ]:
        model = make_pipeline(OneHotEncoder(), LogisticRegression(max_iter=500))
        model.fit(train, labels[ROWS:])
        for method in (with_facts, with_butfor):
            start = time.process_time()
            found = method(model, test.copy())
            print(f"{name}, {method.__name__}, {time.process_time() - start:.0f} s:\n  {found}")


if __name__ == "__main__":
    main(*sys.argv[1:])
