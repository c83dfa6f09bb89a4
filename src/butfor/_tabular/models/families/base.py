"""What butfor asks of every model family."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from butfor._tabular.models.trees.ensemble import Ensemble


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
