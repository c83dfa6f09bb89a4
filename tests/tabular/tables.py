"""Small tables and models whose right answers are known."""

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

PREFERENCES = ["balanced", "few_changes", "easiest", "safest", "similar_cases", "typical"]
METHODS = ["auto", "tcol"]


def loans(rows=600, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "income": random.lognormal(10.4, 0.4, rows).round(2),
            "amount": random.integers(1000, 30000, rows),
            "age": random.integers(19, 75, rows),
            "debt": random.random(rows),
            "housing": random.choice(["own", "rent", "free"], rows),
            "job": random.choice(["clerk", "cook", "nurse", "none"], rows),
            "insured": random.random(rows) < 0.4,
        }
    )
    merit = table.income / 12000 - table.amount / 9000 + table.age / 40 - 2 * table.debt
    merit += 1.0 * (table.housing == "own") - (table.job == "none") + 0.6 * table.insured
    return table, pd.Series(np.where(merit + random.normal(0, 0.4, rows) > 1.8, "good", "bad"))


def pipeline(estimator=None, numbers="passthrough", categories=("housing", "job"), **encoder):
    columns = make_column_transformer(
        (OneHotEncoder(**encoder), list(categories)), remainder=numbers
    )
    estimator = RandomForestClassifier(30, random_state=0) if estimator is None else estimator
    return make_pipeline(columns, estimator)


def uniform(columns, rows=400, seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame({name: random.random(rows) * 100 for name in columns})


def scoring(merit):
    """A model as a function: class 1 exactly where the merit is above 0."""

    def probabilities(rows):
        chance = expit(np.asarray(merit(rows), dtype=float))
        return np.column_stack([1 - chance, chance])

    return probabilities


def answers(result, like=None):
    """A result's counterfactuals as a frame, of which there must be some."""
    assert result.status == "found", result.reason
    frame = pd.DataFrame([counterfactual.input for counterfactual in result.counterfactuals])
    return frame if like is None else frame[like.columns].astype(like.dtypes)


def changed(counterfactual):
    return frozenset(change.feature for change in counterfactual.changes)
