"""Tell rejected applicants what to change, then see whether the advice outlives a retraining.

The loans are synthetic. Run: python examples/loans.py
"""

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import butfor


def synthetic_loans(rows, seed):
    random = np.random.default_rng(seed)
    loans = pd.DataFrame(
        {
            "age": random.integers(20, 70, rows),
            "income": random.lognormal(10.5, 0.35, rows).astype(int),
            "savings": random.integers(0, 30_000, rows),
            "amount": random.integers(10, 300, rows) * 100,
            "months": random.choice([12, 24, 36, 48, 60], rows),
            "housing": random.choice(["own", "rent", "family"], rows),
        }
    )
    merit = loans.savings / 12_000 - 4 * loans.amount / loans.income - loans.months / 50
    merit += 0.7 * (loans.housing == "own") + random.normal(0, 0.4, rows)
    return loans, np.where(merit > -1, "approved", "rejected")


def fit(loans, outcomes):
    columns = make_column_transformer((OneHotEncoder(), ["housing"]), remainder="passthrough")
    return make_pipeline(columns, RandomForestClassifier(50, random_state=0)).fit(loans, outcomes)


loans, outcomes = synthetic_loans(1500, seed=0)
model = fit(loans, outcomes)
rules = butfor.Constraints(
    fixed=["age"],
    only_decrease=["amount"],
    allowed={"months": [12, 24, 36, 48, 60]},
    steps={"amount": 100},
    costs={"income": 3},
    checks=["amount <= income"],
)
explainer = butfor.TabularExplainer(model, loans, "approved", labels=outcomes, constraints=rules)

applicants, _ = synthetic_loans(60, seed=1)
rejected = applicants[model.predict(applicants) == "rejected"]
print(explainer.explain(rejected.iloc[0], count=3), end="\n\n")

next_month = fit(*synthetic_loans(1500, seed=2))
for prefer in ("easiest", "balanced", "safest"):
    advice = butfor.recheck(explainer.explain_many(rejected, prefer=prefer), next_month)
    print(f"{prefer}: {advice.holds.mean():.0%} of the answers still hold after retraining")
