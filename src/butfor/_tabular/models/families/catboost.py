"""CatBoost's models and files."""

import json
import tempfile
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from butfor._tabular.arrays import Floats
from butfor._tabular.models.families.base import Adapter, is_from, positions_in
from butfor._tabular.models.families.catboost_trees import read_trees
from butfor._tabular.models.lineage import UnreadableError
from butfor._tabular.models.trees.ensemble import Ensemble


def load(path: str, form: str) -> Any:
    """The estimator in a file whose `form` is "cbm" or "json"."""
    import catboost

    has_classes = len(catboost.CatBoost().load_model(path, form).classes_)
    kind = catboost.CatBoostClassifier if has_classes else catboost.CatBoostRegressor
    return kind().load_model(path, form)


def _as_text(level: Any) -> str:
    return str(int(level) if isinstance(level, bool) else level)


class _Classifier:
    """What `catboost.train` gives, behind a classifier's methods."""

    def __init__(self, model: Any) -> None:
        self.core, self.classes_ = model, model.classes_

    def predict_proba(self, rows: Any) -> Any:
        return self.core.predict(rows, prediction_type="Probability")

    def predict(self, rows: Any) -> Any:
        return self.core.predict(rows, prediction_type="Class")


class CatBoost(Adapter):
    has_trees = True

    @staticmethod
    def handles(model: Any) -> bool:
        return isinstance(model, _Classifier) or (is_from("catboost", model) and model.is_fitted())

    def _as_estimator(self, model: Any) -> Any:
        self._core = getattr(model, "core", model)
        is_plain = len(model.classes_) and not hasattr(model, "predict_proba")
        return _Classifier(model) if is_plain else model

    @property
    def feature_names(self) -> list[str]:
        return list(self._core.feature_names_)

    @property
    def takes_array(self) -> bool:
        return False

    @property
    def is_regressor(self) -> bool:
        return not hasattr(self.model, "predict_proba")

    def category_columns(self) -> list[int]:
        return list(self._core.get_cat_feature_indices())

    @cached_property
    def _levels(self) -> dict[int, pd.Series]:
        """The table's levels. The model keeps only their hashes."""
        return {at: self.table.iloc[:, at].drop_duplicates() for at in self.category_columns()}

    def matrix(self, table: Any) -> Floats:
        if self._levels:
            table = pd.DataFrame(table).copy()
            for position, levels in self._levels.items():
                table.isetitem(position, positions_in(levels.tolist(), table.iloc[:, position]))
        return super().matrix(table)

    def trees(self) -> Ensemble:
        model = self._core
        if not type(model).__module__.startswith("catboost."):
            raise UnreadableError("its class extends CatBoost's, and may predict in another way")
        if model.get_text_feature_indices() or model.get_embedding_feature_indices():
            raise UnreadableError("it reads texts or embeddings")
        saved = self._exported()
        listed = saved["features_info"].get("cat_features_hash", [])
        known = {entry["value"]: entry["hash"] for entry in listed}
        hashes = {
            position: np.array([known[_as_text(level)] for level in levels.tolist()], np.uint32)
            for position, levels in self._levels.items()
        }
        return read_trees(saved, hashes)

    def _exported(self) -> Any:
        """The model as JSON, with the hash of each of the table's levels."""
        import catboost

        pool = None
        if self._levels:
            pool = catboost.Pool(self.table, cat_features=self.category_columns())
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.json")
            self._core.save_model(str(path), format="json", pool=pool)
            return json.loads(path.read_bytes())
