"""XGBoost's estimators, boosters and files."""

import json
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types
from scipy import special

from butfor._tabular.arrays import Floats
from butfor._tabular.data.columns import Feature
from butfor._tabular.models.families.base import (
    Adapter,
    as_written,
    is_from,
    with_categories,
    with_codes,
)
from butfor._tabular.models.lineage import UnreadableError
from butfor._tabular.models.trees.ensemble import (
    Ensemble,
    Tree,
    for_output,
    single_precision_cut,
    single_precision_range,
)

_TWO_CLASSES = ("binary:logistic", "binary:hinge")

_USUAL_CODES = (-99, -999, -9999, -99999)
"""What people most often give as `missing=`."""


class BoosterEstimator:
    """A booster behind scikit-learn's methods."""

    def __init__(self, booster: Any, rounds: int = 0) -> None:
        """It predicts with the first `rounds` of trees; 0 stands for all."""
        self._booster, self.rounds = booster, rounds
        self.missing: float | None = None
        learner = json.loads(booster.save_config())["learner"]
        self.objective: str = learner["objective"]["name"]
        if self.objective.startswith("multi:") or self.objective in _TWO_CLASSES:
            self.classes_ = np.arange(max(2, int(learner["learner_model_param"]["num_class"])))
            if self.objective != "binary:hinge":
                self.predict_proba = self._probabilities

    def get_booster(self) -> Any:
        return self._booster

    def _predict(self, rows: Any, *, margin: bool = False) -> Any:
        import xgboost

        booster, missing = self._booster, np.nan if self.missing is None else self.missing
        named = {} if isinstance(rows, pd.DataFrame) else {"feature_names": booster.feature_names}
        matrix = xgboost.DMatrix(rows, missing=missing, enable_categorical=True, **named)
        return booster.predict(matrix, output_margin=margin, iteration_range=(0, self.rounds))

    def _probabilities(self, rows: Any) -> Any:
        if self.objective == "multi:softmax":
            return special.softmax(self._predict(rows, margin=True), axis=1)
        scores = self._predict(rows)
        return scores if scores.ndim == 2 else np.column_stack([1 - scores, scores])

    def predict(self, rows: Any) -> Any:
        if self.objective.startswith("multi:"):
            return self._probabilities(rows).argmax(axis=1)
        scores = self._predict(rows)
        return (scores > 0.5) * 1 if self.objective in _TWO_CLASSES else scores


def load(data: bytes) -> BoosterEstimator:
    """The model in a `.json` or `.ubj` file. Like XGBoost's estimators, it heeds an early stop."""
    import xgboost

    booster = xgboost.Booster(model_file=bytearray(data))
    return BoosterEstimator(booster, _best_rounds(booster))


def _best_rounds(booster: Any) -> int:
    return int(booster.attr("best_iteration") or -1) + 1


class XGBoost(Adapter):
    has_trees = True

    @staticmethod
    def handles(model: Any) -> bool:
        return isinstance(model, BoosterEstimator) or (
            is_from("xgboost", model) and getattr(model, "__sklearn_is_fitted__", lambda: True)()
        )

    def _as_estimator(self, model: Any) -> Any:
        return model if hasattr(model, "get_booster") else BoosterEstimator(model)

    @property
    def feature_names(self) -> list[str] | None:
        names: list[str] | None = self.model.get_booster().feature_names
        return names

    @property
    def takes_array(self) -> bool:
        return not (self.table.dtypes == "category").any()

    @property
    def is_regressor(self) -> bool:
        # A booster with reg:logistic may be meant either way.
        is_either = isinstance(self.model, BoosterEstimator) and "logistic" in self.model.objective
        return self.classes is None and not is_either

    @property
    def missing_code(self) -> float | None:
        return None if pd.isna(self.model.missing) else float(self.model.missing)

    def category_columns(self) -> list[int]:
        kinds = self.model.get_booster().feature_types or ()
        return [position for position, kind in enumerate(kinds) if kind == "c"]

    @cached_property
    def _width(self) -> int:
        return int(self.model.get_booster().num_features())

    @cached_property
    def _stored(self) -> dict[int, Any]:
        """Its pandas categories as Arrow arrays, by position. XGBoost keeps them from 3.1."""
        booster = self.model.get_booster()
        if not (self.category_columns() and hasattr(booster, "get_categories")):
            return {}
        stored = booster.get_categories(export_to_arrow=True)
        columns = () if stored.empty() else stored.to_arrow()
        return {position: each for position, (_, each) in enumerate(columns) if each}

    @cached_property
    def _garbled(self) -> dict[int, list[bytes]]:
        """The levels with letters beyond ASCII, which XGBoost may have cut in the wrong places."""
        texts = {at: each for at, each in self._stored.items() if each.type == "string"}
        pieces = {at: each.cast("binary").to_pylist() for at, each in texts.items()}
        return {at: each for at, each in pieces.items() if not b"".join(each).isascii()}

    @cached_property
    def _levels(self) -> dict[int, pd.Index]:
        return {
            at: pd.Index(
                _restored(self._garbled[at], self.table.iloc[:, at])
                if at in self._garbled
                else each.to_pandas()
            )
            for at, each in self._stored.items()
        }

    def levels(self) -> dict[int, list[Any]]:
        inside = {at: each for at, each in self._levels.items() if at < self.table.shape[1]}
        return {at: as_written(list(each), self.table.iloc[:, at]) for at, each in inside.items()}

    def unnamed_categories(self) -> list[int]:
        unnamed = [at for at in self.category_columns() if at not in self._stored]
        inside = [at for at in sorted([*unnamed, *self._garbled]) if at < self.table.shape[1]]
        return [at for at in inside if not self._holds_own_codes(at)]

    def _holds_own_codes(self, position: int) -> bool:
        """Whether a column's numbers are what the trees test, rather than their ranks."""
        column = self.table.iloc[:, position]
        if not types.is_numeric_dtype(column):
            return False
        values, tested = set(column.dropna()), self._tested_codes.get(position, set())
        return tested <= values or max(tested) >= len(values)

    @cached_property
    def _tested_codes(self) -> dict[int, set[int]]:
        tested: dict[int, set[int]] = {}
        for tree in _trees(self.model.get_booster()):
            for node, codes in tree.left_codes.items():
                tested.setdefault(int(tree.column[node]), set()).update(codes)
        return tested

    def notes(self, features: Sequence[Feature]) -> list[str]:
        if not isinstance(self.model, BoosterEstimator):
            return []
        notes = [
            f"The XGBoost model has not kept the levels of {self.table.columns[at]!r}, so they are "
            "numbered in the data's order. The data must hold just those that it was fitted on."
            for at in self.unnamed_categories()
        ]
        codes = [
            (feature.name, code)
            for feature in features
            if feature.kind == "number" and self.model.missing is None
            for code in feature.special or {feature.low}.intersection(_USUAL_CODES)
        ]
        return notes + [
            f"Column {name!r} holds {code:g}, which the model reads as a number. An XGBoost "
            f"booster or file does not keep missing=. If it was fitted with one, add --missing "
            f"{code:g}, or load it into an estimator made with missing={code:g}."
            for name, code in codes[:1]
        ]

    def prepared(self, frame: pd.DataFrame, *, bare: bool) -> Any:
        # A booster takes absent columns for missing values, and says nothing.
        if frame.shape[1] != (width := self._width):
            raise ValueError(f"it takes {width} columns, and the data has {frame.shape[1]}")
        if not self._levels:
            return super().prepared(frame, bare=bare)
        coded = with_categories(frame, self._levels)
        for position in self._levels:
            column = frame.iloc[:, position]
            if len(unknown := column[coded.iloc[:, position].isna() & column.notna()]):
                raise ValueError(f"it knows no level {unknown.iloc[0]!r} of {column.name!r}")
        return coded

    def ask(self, method: str, rows: Any) -> Any:
        answer = super().ask(method, rows)
        # With two classes and multi:softprob, XGBClassifier's predict gives a column for each.
        is_one_hot = method == "predict" and answer.ndim == 2
        return answer.argmax(1) if is_one_hot and "multi:" in str(self.model.objective) else answer

    def matrix(self, table: Any) -> Floats:
        if isinstance(table, pd.DataFrame):
            table = with_codes(self.prepared(table, bare=False))
        return super().matrix(table)

    def trees(self) -> Ensemble | None:
        model, booster = self.model, self.model.get_booster()
        is_own = isinstance(model, BoosterEstimator)
        if not (is_own or type(model).__module__.startswith("xgboost.")):
            raise UnreadableError("its class extends XGBoost's, and may predict in another way")
        if any(len(set(pieces)) < len(pieces) for pieces in self._garbled.values()):
            raise UnreadableError("XGBoost cannot tell some of its levels apart")
        rounds = model.rounds if is_own else _best_rounds(booster)
        trees = _trees(booster, rounds)
        missing = None if self.missing_code is None else single_precision_range(self.missing_code)
        return Ensemble(trees, sparse_zero_is_missing=True, missing=missing) if trees else None


def _restored(pieces: list[bytes], column: pd.Series) -> list[str]:
    """Levels that XGBoost 3.1 and 3.2 cut by counts of letters, as if these were counts of bytes.

    The last levels lose their ends that way, and the column's own levels supply them.
    """
    spare = [str(level) for level in column.astype("category").cat.categories]
    whole = [piece.decode(errors="replace") for piece in pieces]
    if set(spare) <= set(whole):
        return whole
    text, levels = b"".join(pieces).decode(errors="ignore"), list[str]()
    for piece in pieces:
        start, text = text[: len(piece)], text[len(piece) :]
        fits = (
            s for s in spare if len(s) == len(piece) and s.startswith(start) and s not in levels
        )
        # A level that the data lacks only has to keep its place, under a name of its own.
        levels.append(next(fits, start.ljust(len(piece), chr(0xE000 + len(levels)))))
    return levels


def _trees(booster: Any, rounds: int = 0) -> list[Tree]:
    stored = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]
    saved = stored.get("gbtree", stored)["model"]
    if "trees" not in saved:
        return []
    count = saved["iteration_indptr"][rounds] if rounds else len(saved["trees"])
    # Dart weighs its trees.
    weights = stored.get("weight_drop") or saved.get("weight_drop") or [1.0] * count
    each = zip(saved["trees"][:count], weights, saved["tree_info"], strict=False)
    return [_from_xgboost(*tree, max(saved["tree_info"]) + 1) for tree in each]


def _from_xgboost(tree: dict[str, Any], weight: float, output: int, outputs: int) -> Tree:
    left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
    missing_left = np.array(tree["default_left"], bool)
    conditions = np.array(tree["split_conditions"], np.float32)
    # XGBoost goes left when strictly below, and right for the listed categories.
    cut = single_precision_cut(np.nextafter(conditions, np.float32(-np.inf)).astype(float))
    codes = {}
    spans = zip(tree["categories_segments"], tree["categories_sizes"], strict=True)
    for node, (start, size) in zip(tree["categories_nodes"], spans, strict=True):
        codes[node] = tree["categories"][start : start + size]
        left[node], right[node], missing_left[node] = (
            right[node],
            left[node],
            not missing_left[node],
        )
    column = np.where(left < 0, -1, tree["split_indices"])
    return Tree(
        column,
        cut,
        missing_left,
        left,
        right,
        for_output(conditions.astype(float) * weight, output, outputs),
        codes,
    )
