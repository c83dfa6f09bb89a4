"""What butfor asks of every model family."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from butfor._tabular.arrays import Floats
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

    def __init__(self, model: Any) -> None:
        self.model = model

    @staticmethod
    def handles(model: Any) -> bool:
        return True

    @property
    def feature_names(self) -> list[str] | None:
        """The columns that the model was fitted on, if it remembers them."""
        names = getattr(self.model, "feature_names_in_", None)
        return None if names is None else [str(name) for name in names]

    def encoded_columns(self) -> Iterable[Any]:
        """The columns that the model treats as categories, even if they hold numbers."""
        return ()

    def pandas_categories(self, table: pd.DataFrame) -> list[Any]:
        """The columns that it takes only as pandas categories, which a text file cannot hold."""
        return []

    def unwrapped(self) -> tuple[list[Any], Any]:
        """Its preprocessing steps, and the estimator behind them."""
        return [], self.model

    def trees(self) -> Ensemble | None:
        """Its trees, over the columns that its preprocessing gives; None if it has none."""
        return None

    def coefficients(self) -> Coefficients | None:
        """Its weights on those columns; None if it is not linear."""
        return None

    def matrix(self, table: Any) -> Floats:
        """What its preprocessing gives, as the numbers that its trees or weights apply to."""
        if not isinstance(table, pd.DataFrame):
            return np.asarray(table.toarray() if sparse.issparse(table) else table, dtype=float)
        categories = table.select_dtypes("category")
        table = table.copy(deep=False)
        for name, codes in self._codes(categories, table).items():
            table[name] = codes
        return np.asarray(table.to_numpy(dtype=float, na_value=np.nan))

    def _codes(self, categories: pd.DataFrame, table: pd.DataFrame) -> dict[Any, Any]:
        """The numbers that it makes of the table's pandas categories."""
        return {name: column.astype(float) for name, column in categories.items()}


def positions_in(levels: Any, column: pd.Series) -> Floats:
    """Each value's position among the levels; NaN for any other."""
    found = pd.Index(levels).get_indexer(column.astype(object))
    return np.where(found < 0, np.nan, found)
