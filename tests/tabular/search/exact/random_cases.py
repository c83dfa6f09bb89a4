"""Random small tables, models and rules, on which every possible change can be tried."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble, linear_model, neighbors, preprocessing, svm, tree
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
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
    "catboost": (
        CatBoostClassifier,
        CatBoostRegressor,
        {"iterations": 12, "depth": 3, "learning_rate": 0.5, "thread_count": 1}
        | {"verbose": False, "allow_writing_files": False},
    ),
}
NATIVE = {
    f"{name}, own categories": (*TREES[name][:2], TREES[name][2] | options)
    for name, options in {
        "histogram": {},
        "lightgbm": {"min_data_per_group": 3, "cat_smooth": 1},
        "xgboost": {"enable_categorical": True},
        "catboost": {},
    }.items()
}
"""These get the table itself, with no Pipeline."""
LINEAR = {
    "linear": (linear_model.LogisticRegression, linear_model.Ridge, {}),
    "scorecard": (linear_model.LogisticRegression, linear_model.Ridge, {}),
    "counts": (linear_model.LogisticRegression, linear_model.PoissonRegressor, {}),
    "margin": (svm.LinearSVC, linear_model.Lasso, {}),
}
UNREADABLE = {
    "neighbours": (
        neighbors.KNeighborsClassifier,
        neighbors.KNeighborsRegressor,
        {"algorithm": "kd_tree", "n_neighbors": 4},
    )
}
MODELS = TREES | NATIVE | LINEAR | UNREADABLE
SCALERS = [
    None,
    preprocessing.StandardScaler,
    preprocessing.MinMaxScaler,
    preprocessing.RobustScaler,
    preprocessing.MaxAbsScaler,
]
FORMULAS = {
    "a + b": lambda a, b: (a + b).astype(int),
    "a / (b + 1)": lambda a, b: a / (np.where(b == CODE, np.nan, b) + 1),
    "max(a, b) % 3 if a > b else abs(a * a - 2 * b)": lambda a, b: np.where(
        a > b, np.maximum(a, b) % 3, abs(a * a - 2 * b)
    ),
}
CHECKS = [
    "{0} - old({0}) <= 2 * ({1} - old({1}))",
    "abs({0} - old({0})) + abs({1} - old({1})) < 2.55",
    "{0} * old({1}) != {1} * old({0})",
    "{0} / {1} <= 1.1 * old({0}) / old({1})",
]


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

    def cells(self, values, *, native):
        """The table's columns that hold these values."""
        if self.kind == "group":
            return {level: (values == level).astype(int) for level in self.grid}
        if self.is_number:
            kind = {"whole": int, "coded": int, "single": np.float32}.get(self.kind, float)
            return {self.name: values.astype(kind)}
        return {
            self.name: pd.Series(values, dtype=pd.CategoricalDtype(self.grid) if native else object)
        }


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
    levels = [f"{name}_{number:02}" for number in range(70 if kind == "many" else size // 2 + 1)]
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
    formula: str | None
    """That of a column "sum", which is derived from the first two."""
    declares_groups: bool

    @property
    def has_sum(self):
        return self.formula is not None

    def table(self, values):
        """`values` has an array for each column."""
        pairs = zip(self.columns, values, strict=True)
        cells = {}
        for column, own in pairs:
            cells |= column.cells(own, native=self.family in NATIVE)
        if self.has_sum:
            cells["sum"] = FORMULAS[self.formula](*values[:2])
        return pd.DataFrame(cells)

    @property
    def data(self):
        return self.table([column.data for column in self.columns])

    @property
    def declared(self):
        return {
            "one_hot": {
                c.name: c.grid for c in self.columns if c.kind == "group" and self.declares_groups
            },
            "special": {c.name: [CODE] for c in self.columns if c.kind == "coded"},
            "derived": {"sum": self.formula} if self.has_sum else {},
        }

    def accepts(self, table, model=None):
        model = model or self.model
        if isinstance(self.target, tuple):
            prediction = model.predict(table).astype(float)
            return (prediction >= self.target[0]) & (prediction <= self.target[1])
        if self.threshold is None:
            return model.predict(table).ravel() == self.target
        return model.predict_proba(table)[:, self.target].astype(float) >= self.threshold


def world(random, family):
    has_sum = random.random() < 0.25
    weights = np.array([3, 2, 1, 2, 1, 1.5, 2, 1, 1, 0.3])
    kinds = random.choice(
        KINDS, random.choice([3, 4, 6], p=[0.4, 0.45, 0.15]), p=weights / weights.sum()
    ).tolist()
    kinds = kinds[:3] if "many" in kinds else kinds
    formula = str(random.choice(list(FORMULAS), p=[0.25, 0.6, 0.15])) if has_sum else None
    second = random.choice(["whole", "gaps", "coded", "free"]) if "/" in str(formula) else "whole"
    kinds = ["whole", str(second), *kinds[2:]] if has_sum else kinds
    kinds = [
        "levels" if kind == "many" and kind in kinds[:i] else kind for i, kind in enumerate(kinds)
    ]
    if family == "catboost, own categories":  # It refuses a missing level.
        kinds = ["levels" if kind == "unknown" else kind for kind in kinds]
    columns = [_column(name, kind, random) for name, kind in zip("abcdef", kinds, strict=False)]
    made = World(columns, family, None, None, None, None, formula, random.random() < 0.5)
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
        labels = np.exp(labels / np.abs(labels).max() * 3) if family == "counts" else labels
    classifier, regressor, options = MODELS[family]
    if family == "catboost, own categories":
        options = options | {"cat_features": list(made.data.select_dtypes("category"))}
    scaler, is_ordinal = SCALERS[random.integers(len(SCALERS))], random.random() < 0.25
    with warnings.catch_warnings(action="ignore"):
        for name, rows in (("model", slice(None)), ("other", slice(0, None, 2))):
            estimator = (classifier if classes else regressor)(**options)
            if "random_state" in estimator.get_params():
                estimator.set_params(random_state=0)
            if "alpha" in estimator.get_params() and family in LINEAR:
                estimator.set_params(alpha=0.02)
            if family not in NATIVE:
                estimator = make_pipeline(_preprocessing(made, scaler, is_ordinal), estimator)
            setattr(made, name, estimator.fit(made.data[rows], labels[rows]))
    if classes:
        made.target = int(random.integers(classes))
        if family != "margin" and random.random() < 0.4:
            made.threshold = float(random.choice([0.3, 0.5, 0.6, 0.75, 0.9, 1.0]))
    else:
        low, high = np.sort(np.quantile(labels, random.uniform(0.1, 0.95, 2)).round(1))
        made.target = [(low, high + 0.1), (high, np.inf), (-np.inf, low)][random.integers(3)]
    return made


def _preprocessing(world, scaler, is_ordinal):
    numbers = [c.name for c in world.columns if c.is_number] + ["sum"] * world.has_sum
    categories = [c.name for c in world.columns if not c.is_number and c.kind != "group"]
    steps = [scaler()] if scaler else []
    encoder = preprocessing.OneHotEncoder(sparse_output=False, handle_unknown="ignore")
    if is_ordinal:
        encoder = preprocessing.OrdinalEncoder(
            handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-2
        )
    if world.family not in ("histogram", "lightgbm", "xgboost", "catboost", "forest", "tree"):
        steps.insert(0, SimpleImputer(strategy="median", add_indicator=world.family == "linear"))
    if world.family == "scorecard":
        steps[1:] = [preprocessing.KBinsDiscretizer(4, strategy="uniform", encode="onehot-dense")]
    return make_column_transformer(
        (encoder, categories),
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
            made["costs"][name] = float(random.choice([0.25, 3, 1e-3, 1e3]))
        elif chance(0.2):
            onward = {level: float(random.choice([0.1, 0.5, 2, 1e6])) for level in grid[1:]}
            ways = dict(
                zip(
                    ["increase", "decrease"],
                    random.permutation([0.5, 4, 1e5]).tolist(),
                    strict=False,
                )
            )
            made["costs"][name] = ways if column.is_number else {grid[0]: onward}
    if chance(0.3):
        made["max_changes"] = int(random.integers(1, 3))
    wholes = [column for column in world.columns if column.kind == "whole"]
    if wholes and chance(0.2):
        names = " + ".join(column.name for column in wholes)
        middle = int(sum(column.data.mean() for column in wholes))
        made["checks"].append(f"{names} {random.choice(['<=', '>=', '!='])} {middle}")
    numbers = [column.name for column in world.columns if column.is_number]
    numbers += ["sum"] * world.has_sum
    if len(numbers) > 1 and chance(0.15):
        made["checks"].append(random.choice(CHECKS).format(*random.permutation(numbers)))
    if world.has_sum and chance(0.3):
        made[random.choice(["only_increase", "only_decrease"])].append("sum")
    if world.has_sum and chance(0.3):
        ends = world.data["sum"].quantile([0.2, 0.8], interpolation="nearest")
        made["ranges"]["sum"] = tuple(ends.tolist())
    return made
