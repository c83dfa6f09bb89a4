"""German Credit, Adult and the loan book, each with a model and a lender's rules."""

import runpy
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import butfor

MODELS = {
    "lightgbm": lambda: LGBMClassifier(random_state=0, n_jobs=1, verbose=-1),
    "forest": lambda: RandomForestClassifier(100, random_state=0),
    "logistic": lambda: LogisticRegression(max_iter=500),
}
RULES = {
    "german": butfor.Constraints(fixed=["personal", "age", "foreign", "history", "dependents"]),
    "adult": butfor.Constraints(fixed=["race", "gender", "marital_status"], only_increase=["age"]),
    "loans": butfor.Constraints(
        fixed=["age", "years_employed", "delinquencies", "months_since_delinquency"],
        derived={"dti": "debt / income"},
    ),
}


class Task(NamedTuple):
    model: object
    train: pd.DataFrame
    test: pd.DataFrame
    """The loan book's also holds `sex`, which the model does not read."""
    explainer: butfor.TabularExplainer

    def accepts(self, rows):
        return self.model.predict(rows[self.train.columns]) == 1


def loan_book(folder, size=12_000, seed=0):
    book = runpy.run_path(str(Path(folder) / "loan_book.py"))["loan_book"](size, seed)
    return book.fillna({"months_since_delinquency": 0})


def load(folder, name, kind, seed):
    if name == "loans":
        table = loan_book(folder, seed=seed)
        labels = table.pop("repaid")
    else:
        table = pd.read_csv(Path(folder) / "tables" / f"{name}.csv")
        labels = (
            table.pop("risk").eq("good").astype(int) if name == "german" else table.pop("income")
        )
    train, test, labels, _ = train_test_split(table, labels, test_size=0.4, random_state=seed)
    train = train.drop(columns="sex", errors="ignore")
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer(
        (encoder, list(train.select_dtypes(exclude="number"))),
        remainder=StandardScaler() if kind == "logistic" else "passthrough",
    )
    model = make_pipeline(columns, MODELS[kind]()).fit(train, labels)
    explainer = butfor.TabularExplainer(model, train, 1, labels=labels, constraints=RULES[name])
    return Task(model, train, test, explainer)
