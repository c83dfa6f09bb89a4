"""LightGBM's estimators and files."""

import re
from typing import Any

import numpy as np
import pandas as pd

from butfor._tabular.models.families.base import Adapter, positions_in
from butfor._tabular.models.lineage import UnreadableError
from butfor._tabular.models.trees.ensemble import Ensemble, Tree, for_output


class LightGBM(Adapter):
    @staticmethod
    def handles(model: Any) -> bool:
        is_lightgbm = type(model).__module__.startswith("lightgbm.")
        return isinstance(model, SavedBooster) or (is_lightgbm and hasattr(model, "booster_"))

    def pandas_categories(self, table: pd.DataFrame) -> list[Any]:
        booster = self.model.booster_
        if not booster.pandas_categorical:
            return []
        described = booster.dump_model(num_iteration=1)["feature_infos"]
        return [
            column
            for name, column in zip(booster.feature_name(), table.columns, strict=False)
            if described.get(name, {}).get("values")
            or not pd.api.types.is_numeric_dtype(table[column])
        ]

    def trees(self) -> Ensemble:
        return _lightgbm(self.model.booster_)

    def _codes(self, categories: pd.DataFrame, table: pd.DataFrame) -> dict[Any, Any]:
        known = self.model.booster_.pandas_categorical
        known = known or [column.cat.categories for _, column in categories.items()]
        pairs = zip(known, categories.items(), strict=False)
        return {name: positions_in(levels, column) for levels, (name, column) in pairs}


class SavedBooster:
    """A saved booster behind scikit-learn's methods, which LightGBM cannot restore from a file."""

    def __init__(self, data: bytes) -> None:
        import lightgbm

        text = data.decode().replace("\r\n", "\n")
        self.booster_ = lightgbm.Booster(model_str=text)
        self.feature_names_in_ = self.booster_.feature_name()  # It would go by position.
        objective = re.search(r"^objective=(\w+)", text, re.MULTILINE)
        if objective and objective[1] in ("binary", "multiclass", "multiclassova"):
            self.classes_ = np.arange(max(2, self.booster_.num_model_per_iteration()))
            self.predict_proba = self._probabilities

    def _probabilities(self, rows: Any) -> Any:
        scores = self.booster_.predict(rows)
        return scores if scores.ndim == 2 else np.column_stack([1 - scores, scores])

    def predict(self, rows: Any) -> Any:
        if hasattr(self, "classes_"):
            return self._probabilities(rows).argmax(axis=1)
        return self.booster_.predict(rows)


def _lightgbm(booster: Any) -> Ensemble:
    if re.search(r"^(is_linear=1|\[zero_as_missing: 1)", booster.model_to_string(), re.MULTILINE):
        raise UnreadableError("it has linear trees, or takes zero for missing")
    saved = booster.dump_model()
    outputs = saved["num_tree_per_iteration"]
    return Ensemble(
        [
            _from_lightgbm(tree["tree_structure"], number % outputs, outputs)
            for number, tree in enumerate(saved["tree_info"])
        ]
    )


def _from_lightgbm(root: dict[str, Any], output: int, outputs: int) -> Tree:
    nodes, splits, codes = [root], [], {}
    for number, node in enumerate(nodes):  # The list grows as children are met.
        if "split_feature" not in node:
            splits.append((-1, 0.0, False, 0, 0))
            continue
        if node["decision_type"] == "==":
            codes[number] = [int(code) for code in str(node["threshold"]).split("||")]
            threshold, missing_left = 0.0, False
        else:
            threshold = node["threshold"]
            # A column that had no missing values in training reads a missing value as zero.
            missing_left = (
                threshold >= 0 if node["missing_type"] == "None" else node["default_left"]
            )
        splits.append((node["split_feature"], threshold, missing_left, len(nodes), len(nodes) + 1))
        nodes += [node["left_child"], node["right_child"]]
    column, cut, missing, left, right = map(np.array, zip(*splits, strict=True))
    value = for_output([node.get("leaf_value", 0.0) for node in nodes], output, outputs)
    return Tree(column, cut, missing, left, right, value, codes)
