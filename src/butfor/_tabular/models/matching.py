"""Matching a table's columns to those that the model was fitted on."""

from typing import Any

import pandas as pd

from butfor._core.errors import InputError, suggest
from butfor._core.paths import StrPath
from butfor._files.tables import folded, matched
from butfor._tabular.models.families import adapter_for


def columns_read(model: Any, data: pd.DataFrame) -> list[Any] | None:
    """The data's columns in the order that the model was fitted on, if it remembers them."""
    names = adapter_for(model).feature_names
    if names is None:
        return None
    known = {str(name): name for name in data.columns}
    # LightGBM writes spaces as underscores, and invents names for an array.
    known = {text.replace(" ", "_"): name for text, name in known.items()} | known
    if names == [f"Column_{i}" for i in range(len(names))] and names[0] not in known:
        return None
    is_bare = all(isinstance(name, int) for name in data.columns)
    if is_bare and names != [str(name) for name in data.columns]:
        return None
    for name in names:
        if name not in known:
            hint = suggest(name, data.columns)
            raise InputError(f"The model needs column {name!r}, which the data lacks. {hint}")
    return [known[name] for name in names]


def array_columns(model: Any) -> list[Any] | None:
    """The names for an array's columns: those that the model was fitted with, if any."""
    names = adapter_for(model).feature_names or []
    invented = [[f"{prefix}{i}" for i in range(len(names))] for prefix in ("", "Column_")]
    return None if names in invented else names


def aligned(table: pd.DataFrame, model: Any, path: StrPath) -> pd.DataFrame:
    """The table under the model's own headings, in its order, and with its kind of categories.

    Without a model the columns are sorted, so that their order in the file changes no answer. A
    model that remembers no names may go by position, so its table stays as it is.
    """
    if model is None:
        return table[sorted(table.columns, key=folded)]
    names = adapter_for(model).feature_names or []
    # LightGBM writes spaces as underscores, and people's own spelling reads better.
    spelled = {str(column).replace(" ", "_"): column for column in table.columns}
    names = [name if name in table.columns else spelled.get(name, name) for name in names]
    table = table.set_axis(matched(list(table.columns), names, path), axis="columns")
    if all(name in table.columns for name in names):
        table = table[list(dict.fromkeys([*names, *table.columns]))]
    return table.astype(dict.fromkeys(adapter_for(model).pandas_categories(table), "category"))
