"""A table from a file, laid out as the model knows it."""

from typing import Any

import pandas as pd

from butfor._core.paths import StrPath
from butfor._files.tables import folded, matched


def aligned(table: pd.DataFrame, model: Any, path: StrPath) -> pd.DataFrame:
    """The table under the model's own headings, in its order, and with its kind of categories.

    Without a model the columns are sorted, so that their order in the file changes no answer. A
    model that remembers no names may go by position, so its table stays as it is.
    """
    if model is None:
        return table[sorted(table.columns, key=folded)]
    names = [str(name) for name in getattr(model, "feature_names_in_", ())]
    # LightGBM writes spaces as underscores, and people's own spelling reads better.
    spelled = {str(column).replace(" ", "_"): column for column in table.columns}
    names = [name if name in table.columns else spelled.get(name, name) for name in names]
    table = table.set_axis(matched(list(table.columns), names, path), axis="columns")
    if all(name in table.columns for name in names):
        table = table[list(dict.fromkeys([*names, *table.columns]))]
    return table.astype(dict.fromkeys(_native_categories(table, model), "category"))


def _native_categories(table: pd.DataFrame, model: Any) -> list[Any]:
    """The columns that a booster takes only as pandas categories, which a text file cannot hold."""
    if hasattr(model, "get_booster"):
        is_category = [kind == "c" for kind in model.get_booster().feature_types or ()]
    elif getattr(getattr(model, "booster_", None), "pandas_categorical", None):
        described = model.booster_.dump_model(num_iteration=1)["feature_infos"]
        is_category = [
            bool(described.get(name, {}).get("values"))
            or not pd.api.types.is_numeric_dtype(table[column])
            for name, column in zip(model.booster_.feature_name(), table.columns, strict=False)
        ]
    else:
        return []
    return [column for column, holds in zip(table.columns, is_category, strict=False) if holds]
