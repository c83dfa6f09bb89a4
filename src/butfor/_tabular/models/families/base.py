"""What butfor asks of every model family."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from butfor._core.plain import plain
from butfor._tabular.arrays import Floats, Ints
from butfor._tabular.data.columns import Feature
from butfor._tabular.models.links import Link
from butfor._tabular.models.trees.ensemble import Ensemble


@dataclass(frozen=True)
class Coefficients:
    weights: Floats
    """By column and sum."""
    intercept: Floats
    link: Link


class Adapter:
    """A function, or any object with scikit-learn's methods. Each family's adapter knows more."""

    is_network = False
    """Whether it is given an array before a frame is tried, and may answer with logits."""

    def __init__(
        self, model: Any, table: pd.DataFrame | None, adapter_for: Callable[..., "Adapter"]
    ) -> None:
        """`adapter_for` serves the models inside this one."""
        self.model = self._as_estimator(model)
        self.table = pd.DataFrame() if table is None else table
        self._adapter_for = adapter_for

    @staticmethod
    def handles(model: Any) -> bool:
        return True

    def _as_estimator(self, model: Any) -> Any:
        """The model with scikit-learn's methods."""
        return model

    # What the model knows of itself.

    @property
    def feature_names(self) -> list[str] | None:
        """The columns that the model was fitted on, if it remembers them."""
        names = getattr(self.model, "feature_names_in_", None)
        return None if names is None else [str(name) for name in names]

    @property
    def takes_array(self) -> bool:
        """Whether, without names, it is likelier to want an array than a frame."""
        return self.is_network or hasattr(self.model, "n_features_in_")

    @property
    def classes(self) -> list[Any] | None:
        classes = getattr(self.model, "classes_", None)
        if classes is None or not len(classes) or np.ndim(classes[0]):
            return None
        return list(plain(classes))

    @property
    def is_regressor(self) -> bool:
        return False

    @property
    def missing_code(self) -> float | None:
        """The number that it takes for a missing value."""
        return None

    def category_columns(self) -> Sequence[int]:
        """The positions of the columns that it treats as categories, even if they hold numbers."""
        return ()

    def levels(self) -> Mapping[int, Sequence[Any]]:
        """The levels that it was fitted on, by position, for the columns where it can tell."""
        return {}

    @property
    def lists_all_levels(self) -> bool:
        """Whether a level that `levels` lacks is one that the model has never seen."""
        return True

    def ignored_columns(self) -> Sequence[int]:
        """The positions of the columns that it was fitted with, only to drop them."""
        return ()

    def unnamed_categories(self) -> Sequence[int]:
        """The positions of the pandas categories whose levels it has not kept."""
        return ()

    def notes(self, features: Sequence[Feature]) -> list[str]:
        """What the model cannot say of itself, and had to be assumed."""
        return []

    # Calling it.

    def prepared(self, frame: pd.DataFrame, *, bare: bool) -> Any:
        """Its columns, in its order, as it takes them. `bare` asks for an array."""
        return frame.to_numpy(copy=True) if bare else frame

    def ask(self, method: str, rows: Any) -> Any:
        return getattr(self.model, method)(rows)

    # Reading it.

    def unwrapped(self) -> tuple[list[Any], Any]:
        """Its preprocessing steps, and the estimator behind them."""
        return [], self.model

    def trees(self) -> Ensemble | None:
        """Its trees, over the columns that its preprocessing gives; None if it has none.

        Raises UnreadableError for trees that cannot be copied.
        """
        return None

    def coefficients(self) -> Coefficients | None:
        """Its weights on those columns; None if it is not linear."""
        return None

    def matrix(self, table: Any) -> Floats:
        """What its preprocessing gives, as the numbers that its trees or weights apply to."""
        if not isinstance(table, pd.DataFrame):
            return np.asarray(table.toarray() if sparse.issparse(table) else table, dtype=float)
        return np.asarray(table.to_numpy(dtype=float, na_value=np.nan))

    @property
    def has_trees(self) -> bool:
        return False


def is_from(library: str, model: Any) -> bool:
    """Whether the model's class, or one that it extends, is the library's. It imports nothing."""
    return any(kind.__module__.partition(".")[0] == library for kind in type(model).__mro__)


def spelled(level: Any) -> str:
    """A level as text, so that a file's 10 or 10.0 finds the level "10"."""
    return str(int(level) if isinstance(level, float) and level.is_integer() else level)


def positions_in(levels: Sequence[Any], column: pd.Series) -> Ints:
    """Each value's position among the levels, or -1."""
    known = {level: place for place, level in enumerate(levels)}
    texts = {spelled(level): place for place, level in enumerate(levels)}
    codes, values = pd.factorize(column)
    found = [known.get(value, texts.get(spelled(value), -1)) for value in values.tolist()]
    return np.array([*found, -1]).take(np.asarray(codes, np.intp))


def as_written(levels: Sequence[Any], column: pd.Series) -> list[Any]:
    """The levels, each as the column writes it if `positions_in` would find it there."""
    own = {spelled(value): value for value in column.dropna().drop_duplicates().tolist()}
    return [own.get(spelled(level), level) for level in levels]


def with_categories(frame: pd.DataFrame, levels: Mapping[int, Any]) -> pd.DataFrame:
    """The frame, with the columns at these positions as pandas categories of these levels."""
    frame = frame.copy(deep=False)
    for position, known in levels.items():
        codes = positions_in(list(known), frame.iloc[:, position])
        frame.isetitem(position, pd.Categorical.from_codes(codes, known))
    return frame


def with_codes(table: Any) -> Any:
    """The table, with each pandas category as its codes."""
    if not isinstance(table, pd.DataFrame):
        return table
    table = table.copy(deep=False)
    for position in np.flatnonzero(table.dtypes == "category").tolist():
        column = table.iloc[:, position]
        table.isetitem(position, column.cat.codes.where(column.notna()))
    return table


def as_numbers(frame: pd.DataFrame) -> Any:
    """The frame as one array, for a model that takes no text."""
    try:
        return frame.to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        name = frame.select_dtypes(exclude=["number", "bool"]).columns[0]
        raise ValueError(
            f"it takes only numbers, and column {name!r} holds something else. Give a function "
            "that encodes the rows and calls the model"
        ) from error
