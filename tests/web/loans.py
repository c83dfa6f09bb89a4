"""A lender whose rule is known: a ratio of debt to income below 0.3, or 0.35 for an owner."""

import numpy as np
import pandas as pd

RULES = {"fixed": ["age"], "only_increase": ["income"], "derived": {"dti": "debt / income"}}


def book(size=300):
    random = np.random.default_rng(0)
    income, debt = random.integers(200, 900, size) * 100, random.integers(0, 300, size) * 100
    return pd.DataFrame(
        {
            "income": income,
            "debt": debt,
            "dti": debt / income,
            "age": random.integers(20, 70, size),
            "home": random.choice(["own", "rent"], size),
        }
    )


def scorecard(rows):
    chance = 1 / (1 + np.exp(np.clip(10 * (rows.dti - 0.3 - 0.05 * (rows.home == "own")), -9, 9)))
    return pd.DataFrame({"no": 1 - chance, "yes": chance})
