"""XGBoost's estimators and files."""

import json
from typing import Any

import numpy as np
import pandas as pd

from butfor._tabular.models.families.base import Adapter, positions_in
from butfor._tabular.models.trees.ensemble import (
    Ensemble,
    Tree,
    for_output,
    single_precision_cut,
    single_precision_range,
)


class XGBoost(Adapter):
    @staticmethod
    def handles(model: Any) -> bool:
        return hasattr(model, "get_booster")

    def pandas_categories(self, table: pd.DataFrame) -> list[Any]:
        kinds = self.model.get_booster().feature_types or ()
        return [column for column, kind in zip(table.columns, kinds, strict=False) if kind == "c"]

    def trees(self) -> Ensemble | None:
        return _xgboost(self.model) if type(self.model).__module__.startswith("xgboost.") else None

    def _codes(self, categories: pd.DataFrame, table: pd.DataFrame) -> dict[Any, Any]:
        known = _levels(self.model.get_booster()) if len(categories.columns) else {}
        return {
            name: positions_in(
                known.get(table.columns.get_loc(name), column.cat.categories), column
            )
            for name, column in categories.items()
        }


def _levels(booster: Any) -> dict[int, list[Any]]:
    """The levels of its pandas categories, by column. XGBoost keeps them from version 3.1."""
    if not hasattr(booster, "get_categories"):
        return {}
    stored = booster.get_categories(export_to_arrow=True).to_arrow() or ()
    return {i: levels.to_pylist() for i, (_, levels) in enumerate(stored) if levels is not None}


def load(data: bytes) -> Any:
    """The estimator in a `.json` or `.ubj` file."""
    import xgboost

    booster = xgboost.Booster(model_file=bytearray(data))
    objective = json.loads(booster.save_config())["learner"]["objective"]["name"]
    classifies = objective.startswith(("binary:", "multi:"))
    booster.set_attr(scikit_learn=None)
    model = xgboost.XGBClassifier() if classifies else xgboost.XGBRegressor()
    model.load_model(booster.save_raw())
    return model.set_params(enable_categorical="c" in (booster.feature_types or ()))


def _xgboost(model: Any) -> Ensemble:
    booster = model.get_booster()
    if booster.attr("best_iteration") is not None:
        booster = booster[: int(booster.attr("best_iteration")) + 1]
    saved = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
    outputs = max(saved["tree_info"]) + 1
    pairs = zip(saved["trees"], saved["tree_info"], strict=True)
    trees = [_from_xgboost(*pair, outputs) for pair in pairs]
    missing = None if pd.isna(model.missing) else single_precision_range(model.missing)
    return Ensemble(trees, sparse_zero_is_missing=True, missing=missing)


def _from_xgboost(tree: dict[str, Any], output: int, outputs: int) -> Tree:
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
        column, cut, missing_left, left, right, for_output(conditions, output, outputs), codes
    )
