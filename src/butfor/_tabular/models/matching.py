"""Matching a table's columns to those that the model was fitted on."""

import re
from dataclasses import dataclass
from typing import Any

import pandas as pd
from pandas.api import types

from butfor._core.errors import InputError, suggest
from butfor._core.paths import StrPath
from butfor._files.tables import folded, matched
from butfor._tabular.models.families import adapter_for


@dataclass(frozen=True)
class ColumnUse:
    """What a model makes of a table's columns."""

    given: list[Any] | None
    """The columns that it takes, in its order; None if it remembers no names."""
    categories: list[Any]
    """Those whose numbers it takes for categories."""
    absent: list[Any]
    """Those that it was not fitted with."""
    dropped: list[Any]
    """Those that it takes only to drop them."""
    special: dict[Any, list[float]]
    """The columns that hold its code for a missing value, beyond their real values."""


def column_use(model: Any, data: pd.DataFrame) -> ColumnUse:
    given = columns_read(model, data)
    table = data if given is None else data[given]
    adapter, names = adapter_for(model, table), table.columns.tolist()
    coded = [names[at] for at in adapter.category_columns() if at < len(names)]
    code = adapter.missing_code
    numbers = table.select_dtypes("number").items() if code else ()
    return ColumnUse(
        given,
        [name for name in coded if types.infer_dtype(table[name]) not in ("string", "categorical")],
        [name for name in data.columns if name not in table.columns],
        [names[at] for at in adapter.ignored_columns() if at < len(names)],
        {n: [code] for n, c in numbers if code and code in (c.dropna().min(), c.dropna().max())},
    )


def columns_read(model: Any, data: pd.DataFrame) -> list[Any] | None:
    """The data's columns in the order that the model was fitted on, if it remembers them."""
    names = adapter_for(model, data).feature_names
    if names is None:
        return None
    known = _spellings(data)
    is_bare = all(isinstance(name, int) for name in data.columns)
    if (is_bare or _are_invented(names)) and not all(name in known for name in names):
        return None
    for name in names:
        if name not in known:
            hint = suggest(name, data.columns)
            raise InputError(f"The model needs column {name!r}, which the data lacks. {hint}")
    return [known[name] for name in names]


def _spellings(table: pd.DataFrame) -> dict[str, Any]:
    """Each column by the names that a model may have for it.

    LightGBM writes spaces as underscores, and ONNX all but letters and digits.
    """
    known = {str(name): name for name in table.columns}
    underscored = {text.replace(" ", "_"): name for text, name in known.items()}
    plainest = {re.sub(r"\W|^(?=\d)", "_", text): name for text, name in known.items()}
    return plainest | underscored | known


def _are_invented(names: list[str]) -> bool:
    """Whether they are what the boosters call an array's columns."""
    return any(names == [f"{prefix}{i}" for i in range(len(names))] for prefix in ("", "Column_"))


def array_columns(model: Any) -> list[Any] | None:
    """The names for an array's columns: those that the model was fitted with, if any."""
    names = adapter_for(model).feature_names or []
    return None if _are_invented(names) else names


def goes_by_position(model: Any, data: pd.DataFrame) -> bool:
    """Whether it takes several columns as an array, so that a wrong order would not show."""
    adapter = adapter_for(model, data)
    is_fitted = adapter.takes_array or adapter.has_trees
    return data.shape[1] > 1 and is_fitted and columns_read(model, data) is None


def aligned(table: pd.DataFrame, model: Any, path: StrPath) -> pd.DataFrame:
    """The table under the model's own headings, in its order, and with its kind of categories.

    Without a model the columns are sorted, so that their order in the file changes no answer. A
    model that remembers no names may go by position, so its table stays as it is.
    """
    if model is None:
        return table[sorted(table.columns, key=folded)]
    spelled = _spellings(table)  # People's own spelling reads better.
    names = [spelled.get(name, name) for name in adapter_for(model, table).feature_names or []]
    table = table.set_axis(matched(list(table.columns), names, path), axis="columns")
    if all(name in table.columns for name in names):
        table = table[list(dict.fromkeys([*names, *table.columns]))]
    unnamed = table.columns[list(adapter_for(model, table).unnamed_categories())]
    return table.astype(dict.fromkeys(unnamed, "category"))
