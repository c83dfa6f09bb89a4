"""Putting a table's levels into the spelling that the model was fitted on.

A model takes `own`, or the text `02134`, for a level that it has never seen if it knows only `Own`
or the number 2134. Many then say nothing, and give another verdict.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from butfor._core.plain import is_missing, plain
from butfor._tabular.data.guesses import some
from butfor._tabular.data.spelling import Spellings, listed, says_missing
from butfor._tabular.models.families import adapter_for
from butfor._tabular.models.families.base import spelled
from butfor._tabular.models.matching import columns_read

_MOST_LISTED = 6
"""A few unknown levels show what the rest are like."""


def with_models_levels(model: Any, data: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The data as the model spells it, and notes on what was respelled or stays unknown to it."""
    given = columns_read(model, data)
    table = data if given is None else data[given]
    adapter, data = adapter_for(model, table), data.copy(deep=False)
    read, unknown = [], []
    for position, levels in sorted(adapter.levels().items()):
        if position >= table.shape[1]:
            continue
        name, column = table.columns[position], table.iloc[:, position]
        changes, strays = _changes(column, levels, is_complete=adapter.lists_all_levels)
        if changes:
            data[name] = _respelled(column, changes)
            read.append(f"{name} ({listed(changes)})")
        if strays and (adapter.lists_all_levels or not levels):
            unknown.append(f"{name} ({some(map(repr, strays), _MOST_LISTED)})")
    notes = [f"Read as the model spells them: {some(read)}."] * bool(read)
    if unknown:
        notes.append(
            f"The model was not fitted on these levels of the data, and may misjudge rows that "
            f"have them: {some(unknown)}."
        )
    return data, notes


def _changes(
    column: pd.Series, levels: Sequence[Any], *, is_complete: bool
) -> tuple[dict[Any, Any], list[Any]]:
    """Each value that the model knows in another spelling, with that; and those that it lacks."""
    try:
        counts = column.value_counts(sort=False)
    except TypeError:  # Its cells are lists or the like.
        return {}, []
    uses = {value: n for value, n in zip(plain(counts.index), counts, strict=True) if n}
    known = dict.fromkeys(level for level in plain(list(levels)) if not is_missing(level))
    spellings = Spellings(sorted(known, key=lambda level: -uses.get(level, 0)), uses)
    changes, strays = {}, []
    for value in (value for value in uses if value not in known):
        if (level := spellings.find(value)) is not None:
            changes[value] = level
        elif is_complete and says_missing(value):
            changes[value] = np.nan
        else:
            strays.append(value)
    kept = [value for value in uses if value not in changes]
    return changes | _of_one_kind(kept, changes), strays


def _of_one_kind(kept: list[Any], changes: dict[Any, Any]) -> dict[Any, Any]:
    """Where some levels become text or numbers, so do the others: encoders take no mixture."""
    kinds = {
        (isinstance(old, str), isinstance(new, str))
        for old, new in changes.items()
        if not is_missing(new)
    }
    if (False, True) in kinds:
        return {value: spelled(value) for value in kept if not isinstance(value, str)}
    if (True, False) in kinds:
        return {value: int(value) for value in kept if str(value).isdecimal()}
    return {}


def _respelled(column: pd.Series, changes: dict[Any, Any]) -> pd.Series:
    codes, values = pd.factorize(column)
    cells = [changes.get(value, value) for value in plain(list(values))]
    read = np.array([*cells, np.nan], dtype=object).take(np.asarray(codes, np.intp))
    respelled = pd.Series(read, column.index, name=column.name).infer_objects()
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return respelled
    levels = (changes.get(level, level) for level in plain(list(column.dtype.categories)))
    kept = [level for level in dict.fromkeys(levels) if not is_missing(level)]
    return respelled.astype(pd.CategoricalDtype(kept, column.dtype.ordered))
