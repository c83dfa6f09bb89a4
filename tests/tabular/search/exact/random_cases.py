"""Random small tables, models and rules, on which every possible change can be tried."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble, linear_model, neighbors, svm, tree
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, MinMaxScaler, OneHotEncoder, StandardScaler
from xgboost import XGBClassifier, XGBRegressor

ROWS = 160
CODE = -9
KINDS = ["whole", "tenths", "single", "gaps", "coded", "free", "levels", "unknown", "group", "many"]

TREES = {
    "tree": (tree.DecisionTreeClassifier, tree.DecisionTreeRegressor, {"max_depth": 5}),
    "forest": (
        ensemble.RandomForestClassifier,
        ensemble.RandomForestRegressor,
        {"n_estimators": 10},
    ),
    "shallow": (
        ensemble.RandomForestClassifier,
        ensemble.RandomForestRegressor,
        {"n_estimators": 6, "max_depth": 4},
    ),
    "extra": (ensemble.ExtraTreesClassifier, ensemble.ExtraTreesRegressor, {"n_estimators": 4}),
    "boosted": (
        ensemble.GradientBoostingClassifier,
        ensemble.GradientBoostingRegressor,
        {"n_estimators": 12, "learning_rate": 0.4},
    ),
    "histogram": (
        ensemble.HistGradientBoostingClassifier,
        ensemble.HistGradientBoostingRegressor,
        {"max_iter": 12, "min_samples_leaf": 4, "learning_rate": 0.4},
    ),
    "lightgbm": (
        LGBMClassifier,
        LGBMRegressor,
        {"n_estimators": 25, "min_child_samples": 3, "verbose": -1, "n_jobs": 1},
    ),
    "xgboost": (XGBClassifier, XGBRegressor, {"n_estimators": 15, "max_depth": 4, "n_jobs": 1}),
}
LINEAR = {
    "linear": (linear_model.LogisticRegression, linear_model.Ridge, {}),
    "scorecard": (linear_model.LogisticRegression, linear_model.Ridge, {}),
    "margin": (svm.LinearSVC, linear_model.Lasso, {}),
}
UNREADABLE = {
    "neighbours": (
        neighbors.KNeighborsClassifier,
        neighbors.KNeighborsRegressor,
        {"algorithm": "kd_tree", "n_neighbors": 4},
    )
}
MODELS = TREES | LINEAR | UNREADABLE


@dataclass
class Column:
    """`grid` holds every value that any rule could let it take; for "free", a sample of them."""

    name: str
    kind: str
    data: Any
    grid: list

    @property
    def is_number(self):
        return self.kind in KINDS[:6]

    @property
    def known(self):
        return self.data[pd.notna(self.data) & (self.data != CODE)]

    def cells(self, values):
        """The table's columns that hold these values."""
        if self.kind == "group":
            return {level: (values == level).astype(int) for level in self.grid}
        if self.is_number:
            kind = {"whole": int, "coded": int, "single": np.float32}.get(self.kind, float)
            return {self.name: values.astype(kind)}
        return {self.name: pd.Series(values, dtype=object)}


def _column(name, kind, random):
    size = int(random.integers(4, 9))
    if kind in ("whole", "gaps", "coded", "tenths", "single"):
        start, scale = int(random.integers(2, 40)), 10 if kind in ("tenths", "single") else 1
        steps = np.append(np.arange(size), random.integers(size, size=ROWS - size))
        data, grid = (start + random.permutation(steps)) / scale, np.arange(-2, size + 2) + start
        if kind in ("gaps", "coded"):
            data[random.random(ROWS) < 0.2] = np.nan if kind == "gaps" else CODE
        return Column(name, kind, data, list(grid / scale))
    if kind == "free":
        data = random.normal(3, 1, ROWS)
        return Column(name, kind, data, list(np.linspace(data.min(), data.max(), 14)))
    levels = [f"{name}{number:02}" for number in range(70 if kind == "many" else size // 2 + 1)]
    data = np.array([*levels, *random.choice(levels, ROWS - len(levels))], object)
    if kind == "unknown":
        data[len(levels) :][random.random(ROWS - len(levels)) < 0.2] = np.nan
    return Column(name, kind, random.permutation(data), levels)


@dataclass
class World:
    """A table with a model fitted on it, and a target."""

    columns: list[Column]
    family: str
    model: Any
    other: Any
    """The same, fitted on other rows."""
    target: Any
    threshold: float | None
    has_sum: bool
    """Whether the table has a column "sum", which is derived from its first two."""

    def table(self, values):
        """`values` has an array for each column."""
        pairs = zip(self.columns, values, strict=True)
        cells = {key: each for column, own in pairs for key, each in column.cells(own).items()}
        return pd.DataFrame(
            cells | ({"sum": (values[0] + values[1]).astype(int)} if self.has_sum else {})
        )

    @property
    def data(self):
        return self.table([column.data for column in self.columns])

    @property
    def declared(self):
        return {
            "one_hot": {c.name: c.grid for c in self.columns if c.kind == "group"},
            "special": {c.name: [CODE] for c in self.columns if c.kind == "coded"},
            "derived": {"sum": "a + b"} if self.has_sum else {},
        }

    def accepts(self, table, model=None):
        model = model or self.model
        if isinstance(self.target, tuple):
            prediction = model.predict(table).astype(float)
            return (prediction >= self.target[0]) & (prediction <= self.target[1])
        if self.threshold is None:
            return model.predict(table) == self.target
        return model.predict_proba(table)[:, self.target].astype(float) >= self.threshold


def world(random, family):
    has_sum = random.random() < 0.15
    weights = np.array([3, 2, 1, 2, 1, 1.5, 2, 1, 1, 0.3])
    kinds = random.choice(
        KINDS, random.choice([3, 4, 6], p=[0.4, 0.45, 0.15]), p=weights / weights.sum()
    ).tolist()
    kinds = kinds[:3] if "many" in kinds else kinds
    kinds = ["whole", "whole", *kinds[2:]] if has_sum else kinds
    kinds = [
        "levels" if kind == "many" and kind in kinds[:i] else kind for i, kind in enumerate(kinds)
    ]
    columns = [_column(name, kind, random) for name, kind in zip("abcdef", kinds, strict=False)]
    made = World(columns, family, None, None, None, None, has_sum)
    effects = []
    for column in columns:
        codes = pd.factorize(column.data, sort=True)[0]
        bumps = random.normal(0, 1, codes.max() + 2)
        trend = random.normal() * 3 * codes / codes.max()
        effects.append(trend + bumps[codes] * (0.3 if column.is_number else 1))
    merit = sum(effects) + 0.4 * effects[0] * effects[-1] + random.normal(0, 0.7, ROWS)
    classes = int(random.choice([0, 2, 2, 3]))
    if classes:
        labels = pd.qcut(merit, classes, labels=False)
    else:
        labels = merit.round() if random.random() < 0.5 else merit
    classifier, regressor, options = MODELS[family]
    scaler = random.choice(3)
    with warnings.catch_warnings(action="ignore"):
        for name, rows in (("model", slice(None)), ("other", slice(0, None, 2))):
            estimator = (classifier if classes else regressor)(**options)
            if "random_state" in estimator.get_params():
                estimator.set_params(random_state=0)
            if "alpha" in estimator.get_params() and family in LINEAR:
                estimator.set_params(alpha=0.02)
            fitted = make_pipeline(_preprocessing(made, scaler), estimator)
            setattr(made, name, fitted.fit(made.data[rows], labels[rows]))
    if classes:
        made.target = int(random.integers(classes))
        if family != "margin" and random.random() < 0.4:
            made.threshold = float(random.choice([0.3, 0.5, 0.6, 0.75, 0.9, 1.0]))
    else:
        low, high = np.sort(np.quantile(labels, random.uniform(0.1, 0.95, 2)).round(1))
        made.target = [(low, high + 0.1), (high, np.inf), (-np.inf, low)][random.integers(3)]
    return made


def _preprocessing(world, scaler):
    numbers = [c.name for c in world.columns if c.is_number] + ["sum"] * world.has_sum
    categories = [c.name for c in world.columns if not c.is_number and c.kind != "group"]
    steps = [[], [StandardScaler()], [MinMaxScaler()]][scaler]
    if world.family not in ("histogram", "lightgbm", "xgboost", "forest", "tree"):
        steps.insert(0, SimpleImputer(strategy="median", add_indicator=world.family == "linear"))
    if world.family == "scorecard":
        steps[1:] = [KBinsDiscretizer(4, strategy="uniform", encode="onehot-dense")]
    return make_column_transformer(
        (OneHotEncoder(sparse_output=False, handle_unknown="ignore"), categories),
        (make_pipeline(*steps) if steps else "passthrough", numbers),
        remainder="passthrough",
    )


def rules(random, world):
    """The arguments of a `Constraints`."""
    made = {name: [] for name in ("fixed", "only_increase", "only_decrease", "checks")}
    made |= {name: {} for name in ("ranges", "allowed", "ordered", "steps", "costs")}

    def chance(share):
        return random.random() < share

    for column in world.columns:
        name, grid = column.name, column.grid
        if chance(0.15):
            made["fixed"].append(name)
            continue
        if (column.is_number or column.kind == "levels") and chance(0.25):
            made[random.choice(["only_increase", "only_decrease"])].append(name)
            if not column.is_number:
                made["ordered"][name] = grid
        if column.is_number and chance(0.25):
            made["ranges"][name] = tuple(np.sort(random.choice(grid, 2, replace=False)).tolist())
        elif column.kind != "free" and chance(0.15):
            made["allowed"][name] = random.choice(grid, 3, replace=False).tolist()
        if column.kind in ("whole", "gaps", "coded", "tenths") and chance(0.15):
            made["steps"][name] = 0.2 if column.kind == "tenths" else int(random.choice([2, 3]))
        if chance(0.2):
            made["costs"][name] = float(random.choice([0.25, 3]))
        elif chance(0.2):
            onward = {level: float(random.choice([0.1, 0.5, 2])) for level in grid[1:]}
            made["costs"][name] = (
                {"increase": 4, "decrease": 0.5} if column.is_number else {grid[0]: onward}
            )
    if chance(0.3):
        made["max_changes"] = int(random.integers(1, 3))
    wholes = [column for column in world.columns if column.kind == "whole"]
    if wholes and chance(0.2):
        names = " + ".join(column.name for column in wholes)
        middle = int(sum(column.data.mean() for column in wholes))
        made["checks"].append(f"{names} {random.choice(['<=', '>=', '!='])} {middle}")
    if world.has_sum and chance(0.3):
        made[random.choice(["only_increase", "only_decrease"])].append("sum")
    return made
