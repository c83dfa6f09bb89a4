"""CatBoost's models and files."""

import json
import tempfile
from contextlib import suppress
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from butfor._core.plain import plain
from butfor._tabular.arrays import Floats
from butfor._tabular.models.families.base import Adapter, is_from, positions_in, spelled
from butfor._tabular.models.families.catboost_trees import read_trees
from butfor._tabular.models.lineage import UnreadableError
from butfor._tabular.models.trees.ensemble import Ensemble

_UNSEEN = "a level that no table has"

_MOST_LEVELS = 5000
"""The spelling of more levels than this takes too long to try."""

_PROBE_CELLS, _PROBE_ROWS = 4000, (4, 32)
"""Each level is tried in 4 to 32 rows, so that a column takes about 4,000 predictions."""


def load(path: str, form: str) -> Any:
    """The estimator in a file whose `form` is "cbm" or "json"."""
    import catboost

    has_classes = len(catboost.CatBoost().load_model(path, form).classes_)
    kind = catboost.CatBoostClassifier if has_classes else catboost.CatBoostRegressor
    return kind().load_model(path, form)


def _as_text(level: Any) -> str:
    return spelled(int(level) if isinstance(level, bool) else level)


def _respellings(level: Any, width: int) -> set[str]:
    """The ways in which other files often write a level. Codes have `width` digits, or five."""
    text = str(level) if isinstance(level, bool) else _as_text(level).strip()
    if text.isdecimal():
        return {str(int(text)), text.zfill(width), text.zfill(5), f"{text}.0"}
    cases = {text, text.lower(), text.upper(), text.title(), text.capitalize()}
    return cases | {f" {each}" for each in cases} | {f"{each} " for each in cases}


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

    @property
    def lists_all_levels(self) -> bool:
        return False

    def levels(self) -> dict[int, list[Any]]:
        """The table's levels, or other spellings of them, that it tells from an unseen one."""
        import catboost

        found = {}
        # Calling it will say what is wrong with the table.
        with suppress(catboost.CatBoostError, IndexError, TypeError):
            for position, column in self._levels.items():
                # It takes no float, but may know the text of one.
                values = plain(column.dropna().tolist())
                own = [_as_text(v) if isinstance(v, float) else v for v in values]
                known = self._told_apart(position, own) if len(own) <= _MOST_LEVELS else own
                width = max(map(len, map(_as_text, own)), default=0)
                strays = set(own) - set(known)
                others = {text for level in strays for text in _respellings(level, width)}
                known += self._told_apart(position, sorted(others - set(own)))
                if known or self._is_split_on(position):
                    found[position] = known
        return found

    def _is_split_on(self, position: int) -> bool:
        return bool(self._core.get_feature_importance(type="PredictionValuesChange")[position])

    def _told_apart(self, position: int, levels: list[Any]) -> list[Any]:
        """The levels with which some row scores otherwise than with a level that is made up."""
        if not levels:
            return []
        count = int(np.clip(_PROBE_CELLS // len(levels), *_PROBE_ROWS))
        rows = self.table.take(np.linspace(0, len(self.table) - 1, count).astype(np.intp))
        for at in self._levels:
            rows.isetitem(at, np.array([_as_text(v) for v in rows.iloc[:, at].tolist()], object))
        rows = rows.take(np.tile(np.arange(count), len(levels) + 1))
        rows.isetitem(position, np.repeat([*map(_as_text, levels), _UNSEEN], count).astype(object))
        scores = self._core.predict(rows, prediction_type="RawFormulaVal")
        scores = np.reshape(scores, (len(levels) + 1, -1))
        return list(compress(levels, (scores[:-1] != scores[-1]).any(axis=1)))

    def ask(self, method: str, rows: Any) -> Any:
        import catboost

        try:
            return super().ask(method, rows)
        except catboost.CatBoostError as error:
            table = pd.DataFrame(rows)
            for at in (at for at in self.category_columns() if at < table.shape[1]):
                if table.iloc[:, at].isna().any():
                    raise ValueError(
                        f"CatBoost takes no missing value in the category {table.columns[at]!r}. "
                        "Fill it as you did for the fit"
                    ) from error
            raise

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
        if float(model.get_metadata().get("binclass_probability_threshold", 0.5)) != 0.5:
            raise UnreadableError("its predict is not its likeliest class")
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
