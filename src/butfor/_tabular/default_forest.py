"""The forest that the command line fits when it is given no model."""

from collections.abc import Collection
from typing import Any

import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from butfor._core.errors import InputError, first_line, suggest
from butfor._core.plain import plain
from butfor._tabular.data.declared import Declared
from butfor._tabular.data.schema import Schema
from butfor._tabular.goal import is_range
from butfor._tabular.models.families.steps import as_text
from butfor._tabular.reference.sample import MOST_ROWS

_MOST_CLASSES = 100
"""An outcome with more different values is surely a number."""


def fit_forest(
    data: pd.DataFrame, labels: pd.Series, categorical: Collection[Any], target: Any
) -> Any:
    """A random forest on all but the identifier and date columns; a regressor for a range."""
    if not is_range(target):
        _check_class(labels, target)
    declared = Declared(categorical=categorical, literal=True)
    features = Schema(data, data.iloc[:MOST_ROWS], declared).features
    numbers = [f.name for f in features if f.kind == "number" and not f.frozen]
    categories = [f.name for f in features if f.kind == "category"]
    if not numbers + categories:
        raise InputError("The data has no column to learn from, only identifiers and dates.")
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False, max_categories=100)
    columns = make_column_transformer(
        (make_pipeline(FunctionTransformer(as_text), encoder), categories),
        (SimpleImputer(strategy="median"), numbers),
    )
    kind = RandomForestRegressor if is_range(target) else RandomForestClassifier
    try:
        return make_pipeline(columns, kind(100, random_state=0)).fit(data, labels)
    except (ValueError, TypeError) as error:
        raise InputError(f"Cannot fit a forest to {labels.name!r}: {first_line(error)}") from error


def _check_class(labels: pd.Series, target: Any) -> None:
    classes = plain(list(labels.unique()))
    if len(classes) > _MOST_CLASSES:
        raise InputError(
            f"Column {labels.name!r} has {len(classes):,} different values, too many for classes. "
            "For a number, give the target as LOW:HIGH."
        )
    if target != "opposite" and target not in classes:
        raise InputError(
            f"Column {labels.name!r} has no class {target!r}. {suggest(target, classes)}"
        )
