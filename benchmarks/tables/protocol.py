"""The five tables, the model that is explained, and the judges that no search ever sees."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

TABLES = {
    "adult": ("income", 1),
    "german": ("risk", "good"),
    "titanic": ("Survived", 1),
    "water": ("Potability", 1),
    "phoneme": ("Class", 2),
}


@dataclass
class Task:
    """One table, split. Its labels are 1 for the target, since the peers need 0 and 1."""

    name: str
    train: pd.DataFrame
    labels: pd.Series
    test: pd.DataFrame

    @cached_property
    def numbers(self):
        return self.train.select_dtypes("number").columns.tolist()

    @cached_property
    def categories(self):
        return [name for name in self.train if name not in self.numbers]

    def fit(self, estimator, *, scaled=False, rows=slice(None)):
        encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        columns = make_column_transformer(
            (encoder, self.categories), remainder=StandardScaler() if scaled else "passthrough"
        )
        with warnings.catch_warnings(action="ignore"):
            return make_pipeline(columns, estimator).fit(
                self.train.iloc[rows], self.labels.iloc[rows]
            )

    @cached_property
    def model(self):
        return self.fit(RandomForestClassifier(100, random_state=0))

    @cached_property
    def rejected(self):
        return self.test[self.model.predict(self.test) != 1]

    @cached_property
    def retrained(self):
        size = len(self.train)
        return [
            self.fit(
                RandomForestClassifier(100, random_state=seed),
                rows=np.random.default_rng(seed).integers(size, size=size),
            )
            for seed in range(1, 6)
        ]

    @cached_property
    def others(self):
        estimators = [
            KNeighborsClassifier(),
            MLPClassifier(random_state=0),
            SVC(),
            DecisionTreeClassifier(random_state=0),
            GaussianNB(),
        ]
        return [self.fit(estimator, scaled=True) for estimator in estimators]

    def gower(self, rows, others):
        """The distance of each row from its counterpart, worked out without butfor."""
        rows, others = rows.reset_index(drop=True), others.reset_index(drop=True)
        spans = self.train[self.numbers].max() - self.train[self.numbers].min()
        numbers = ((rows[self.numbers] - others[self.numbers]).abs() / spans).sum(axis=1)
        levels = (rows[self.categories] != others[self.categories]).sum(axis=1)
        return ((numbers + levels) / self.train.shape[1]).to_numpy(dtype=float)


def load(folder, name, seed=0):
    label, target = TABLES[name]
    table = pd.read_csv(Path(folder) / f"{name}.csv")
    if name == "titanic":
        table = table.drop(columns=["PassengerId", "Ticket", "Cabin"]).astype({"Pclass": str})
    table = table.dropna()
    labels = (table.pop(label) == target).astype(int)
    table = table.astype(dict.fromkeys(table.select_dtypes(exclude="number"), object))
    train, test, train_labels, _ = train_test_split(
        table, labels, test_size=0.25, random_state=seed, stratify=labels
    )
    return Task(name, train, train_labels, test)
