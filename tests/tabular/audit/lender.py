"""A lender whose rule is known, so that each row's least effort can be worked out by hand."""

import numpy as np
import pandas as pd

import butfor

CUTOFF = 60


def applicants(size=600, seed=0):
    """`sex` and `team` are independent of all else."""
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "income": random.integers(0, 100, size),
            "age": random.integers(20, 70, size),
            "housing": random.choice(["own", "rent"], size),
            "sex": random.choice(["F", "M"], size),
            "team": random.choice(["a", "b", "c"], size),
        }
    )


def fair(rows):
    return rows.income >= CUTOFF


def harsh(rows):
    """Women need 20 more."""
    return rows.income >= CUTOFF + 20 * (rows.sex == "F")


def barring(rows):
    """Renters under 30 are never accepted."""
    return fair(rows) & ~((rows.housing == "rent") & (rows.age < 30))


def explainer_for(rule, reads=("income", "age", "housing"), **options):
    """Only income can change, and the data holds each income equally often."""
    data = applicants(1000, seed=99).assign(income=np.arange(1000) % 100)[list(reads)]
    rules = butfor.Constraints(fixed=[name for name in reads if name != "income"])
    return butfor.TabularExplainer(rule, data, True, constraints=rules, **options)
