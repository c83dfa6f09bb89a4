"""LightGBM's estimators, boosters and files."""

import re
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from butfor._tabular.arrays import Floats
from butfor._tabular.models.families.base import (
    Adapter,
    as_written,
    is_from,
    spelled,
    with_categories,
    with_codes,
)
from butfor._tabular.models.lineage import UnreadableError
from butfor._tabular.models.trees.ensemble import Ensemble, Tree, for_output

_ZERO = float(np.float32(1e-35))
"""LightGBM takes any number that is no larger for zero."""

_MOST_LEVELS = 1000
"""Enough of a column's values to tell whether some levels are its own."""


class BoosterEstimator:
    """A booster behind scikit-learn's methods."""

    def __init__(self, booster: Any) -> None:
        self.booster_ = booster
        self.objective = booster.dump_model(num_iteration=1).get("objective", "custom").split()[0]
        if self.objective in ("binary", "multiclass", "multiclassova"):
            self.classes_ = np.arange(max(2, booster.num_model_per_iteration()))
            self.predict_proba = self._probabilities

    def _probabilities(self, rows: Any) -> Any:
        scores = self.booster_.predict(rows)
        return scores if scores.ndim == 2 else np.column_stack([1 - scores, scores])

    def predict(self, rows: Any) -> Any:
        if hasattr(self, "classes_"):
            return self._probabilities(rows).argmax(axis=1)
        return self.booster_.predict(rows)


def load(data: bytes) -> BoosterEstimator:
    """The model in a `.txt` file."""
    import lightgbm

    return BoosterEstimator(lightgbm.Booster(model_str=data.decode().replace("\r\n", "\n")))


class LightGBM(Adapter):
    has_trees = True

    @staticmethod
    def handles(model: Any) -> bool:
        is_fitted = hasattr(model, "booster_") or hasattr(model, "dump_model")
        return isinstance(model, BoosterEstimator) or (is_from("lightgbm", model) and is_fitted)

    def _as_estimator(self, model: Any) -> Any:
        return model if hasattr(model, "booster_") else BoosterEstimator(model)

    @property
    def feature_names(self) -> list[str]:
        return list(self.model.booster_.feature_name())

    @property
    def takes_array(self) -> bool:
        return True

    @property
    def is_regressor(self) -> bool:
        # A booster with cross_entropy may be meant either way.
        is_either = isinstance(self.model, BoosterEstimator) and "entropy" in self.model.objective
        return self.classes is None and not is_either

    def category_columns(self) -> list[int]:
        return sorted({*self._codes, *self._levels})

    def levels(self) -> dict[int, list[Any]]:
        return {at: as_written(each, self.table.iloc[:, at]) for at, each in self._levels.items()}

    @cached_property
    def _codes(self) -> dict[int, list[int]]:
        """The codes of each column that it splits as a category."""
        described = self.model.booster_.dump_model(num_iteration=1)["feature_infos"]
        codes = (described.get(name, {}).get("values") for name in self.feature_names)
        return {position: each for position, each in enumerate(codes) if each}

    @cached_property
    def _levels(self) -> dict[int, list[Any]]:
        """The levels of its pandas categories, by position.

        LightGBM keeps their order but not their columns, so we find the columns that fit best.
        """
        stored = self.model.booster_.pandas_categorical or []
        if not stored:
            return {}
        texts = np.flatnonzero(~self.table.dtypes.map(types.is_numeric_dtype).to_numpy(bool))
        if len(texts) == len(stored):
            return dict(zip(texts.tolist(), stored, strict=True))
        spellings = [set(map(spelled, levels)) for levels in stored]
        # best[k] is the best fit, and its columns, for the first k lists.
        best: dict[int, tuple[float, list[int]]] = {0: (0.0, [])}
        for position, (_, column) in enumerate(self.table.items()):
            values = set(map(spelled, column.dropna().drop_duplicates()[:_MOST_LEVELS].tolist()))
            for k, (fit, chosen) in list(best.items()):
                if k < len(stored):
                    fit += 4 * (position in texts) + self._fit(position, values, spellings[k])
                    if k + 1 not in best or fit > best[k + 1][0]:
                        best[k + 1] = fit, [*chosen, position]
        return dict(zip(best.get(len(stored), (0, []))[1], stored, strict=False))

    def _fit(self, position: int, values: set[str], levels: set[str]) -> float:
        """How well a column fits these levels: by its codes first, and then by its values."""
        codes, shared = self._codes.get(position), len(values & levels)
        is_coded = codes is not None and max(codes) < len(levels)
        return 2 * is_coded + shared / max(1, len(values) + len(levels) - shared)

    def prepared(self, frame: pd.DataFrame, *, bare: bool) -> Any:
        if not self._levels:
            return super().prepared(frame, bare=bare)
        return with_categories(frame, self._levels)

    def matrix(self, table: Any) -> Floats:
        if isinstance(table, pd.DataFrame):
            table = with_codes(self.prepared(table, bare=False))
        return super().matrix(table)

    def trees(self) -> Ensemble:
        model = self.model
        if not (
            isinstance(model, BoosterEstimator) or type(model).__module__.startswith("lightgbm.")
        ):
            raise UnreadableError("its class extends LightGBM's, and may predict in another way")
        text = model.booster_.model_to_string()
        zero_is_missing = "\n[zero_as_missing: 1]" in text
        if "\nis_linear=1" in text:
            raise UnreadableError("its leaves hold linear models")
        if zero_is_missing and self._codes:
            raise UnreadableError("it has both categories and zero_as_missing")
        saved = model.booster_.dump_model()
        outputs, trees = saved["num_tree_per_iteration"], saved["tree_info"]
        steepness = re.match(r"binary sigmoid:(\S+)", saved.get("objective", ""))
        scale = float(steepness[1]) if steepness else 1.0
        scale /= len(trees) // outputs if saved["average_output"] else 1
        return Ensemble(
            [
                _from_lightgbm(tree["tree_structure"], scale, number % outputs, outputs)
                for number, tree in enumerate(trees)
            ],
            missing=(-_ZERO, _ZERO) if zero_is_missing else None,
        )


def _from_lightgbm(root: dict[str, Any], scale: float, output: int, outputs: int) -> Tree:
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
    value = for_output([node.get("leaf_value", 0.0) * scale for node in nodes], output, outputs)
    return Tree(column, cut, missing, left, right, value, codes)
