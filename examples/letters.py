"""From a loan book to a letter for each applicant who was declined.

The book is synthetic. Run: python examples/letters.py [FOLDER]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import butfor

CUTOFF = 0.7


def applications(count, seed):
    """Applicants whose pay grows with their time in a job, and who borrow by their means."""
    random = np.random.default_rng(seed)
    tenure = random.geometric(0.18, count) - 1
    income = (14_000 + random.gamma(2.5, 9000, count) + 700 * tenure).round(-2)
    debt = (income * random.triangular(0, 0.15, 0.9, count)).round(-1)
    return pd.DataFrame(
        {
            "application": [f"A{seed}-{number:04}" for number in range(count)],
            "age": 20 + tenure + random.integers(0, 30, count),
            "tenure": tenure,
            "income": income,
            "debt": debt,
            "debt_ratio": debt / income,
            "amount": (2000 + income * random.uniform(0, 0.6, count)).round(-2),
            "card_use": random.uniform(0, 1, count).round(2),
            "missed": random.binomial(6, 0.08, count),
            "home": random.choice(["R", "O", "P"], count, p=[0.5, 0.35, 0.15]),
        }
    )


def repayments(book):
    strain = 5 * book.debt_ratio + 4 * book.amount / book.income + 2.5 * book.card_use**2
    cushion = 0.5 * np.log1p(book.tenure) + 0.6 * (book.home == "O") - 0.9 * book.missed
    luck = np.random.default_rng(0).logistic(size=len(book))
    return (5 + cushion - strain + luck > 0).astype(int).rename("repaid")


def main(folder):
    book = applications(6000, seed=1).drop(columns="application")
    repaid = repayments(book)
    encoder = make_column_transformer((OneHotEncoder(), ["home"]), remainder="passthrough")
    trees = HistGradientBoostingClassifier(max_depth=3, min_samples_leaf=50, random_state=0)
    model = make_pipeline(encoder, trees).fit(book, repaid)

    rules = butfor.Constraints(
        fixed=["missed", "home"],
        only_increase=["income", "tenure"],
        only_decrease=["debt", "amount", "card_use"],
        derived={"debt_ratio": "debt / income", "age": "old(age) + tenure - old(tenure)"},
        costs={"income": 2, "tenure": 2},
        checks=["tenure <= old(tenure) + 3"],
    )
    explainer = butfor.TabularExplainer(
        model,
        book,
        target=1,
        labels=repaid,
        threshold=CUTOFF,
        constraints=rules,
        id="application",
        glossary=Path(__file__).with_name("letters.toml"),
    )

    today = applications(40, seed=2)
    declined = today[model.predict_proba(today[book.columns])[:, 1] < CUTOFF]
    results = explainer.explain_many(declined, count=3)
    print(results[0], results.summary(), sep="\n\n")
    print(f"\nWrote {len(results.to_letters(folder))} letters to {folder}")


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else "letters")
