"""The user's own rules across columns: functions, or conditions written as text."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from butfor._core.errors import InputError, first_line
from butfor._core.expressions import Expression
from butfor._core.plain import name_of
from butfor._tabular.arrays import Bools
from butfor._tabular.data.schema import Schema

Check = str | Callable[[Any], Any]


def matched_check(check: Check, schema: Schema) -> Check:
    """A check with the data's own spelling of each level. Raises InputError for an unknown one."""

    def spellings(name: str, value: Any) -> list[Any]:
        feature = schema.features[schema.position(name)]
        is_text = isinstance(value, str)
        try:
            if feature.kind == "number" and is_text:
                raise InputError(f"Column {name!r} holds numbers, so it never equals {value!r}.")
            if feature.kind != "category" or feature.one_hot:
                return [value]
            places = feature.places(value) if is_text else feature.find(value)
        except InputError as error:
            raise InputError(f"In the check {check!r}: {error}") from None
        return [feature.levels[place] for place in places] or [value]

    if not isinstance(check, str):
        return check
    return Expression(check, old=True).rewritten(spellings=spellings)


def evaluate(expression: Expression, frame: pd.DataFrame, old: pd.DataFrame | None = None) -> Any:
    """An expression's value for each row. `old` holds the rows before the change."""

    def values(column: pd.Series) -> Any:
        # Floats, because small integers would overflow.
        kind = float if pd.api.types.is_numeric_dtype(column) else object
        return column.to_numpy(dtype=kind, na_value=np.nan)

    with np.errstate(all="ignore"):
        tables = [frame] if old is None else [frame, old]
        return expression(*({name: values(t[name]) for name in expression.names} for t in tables))


def passes(check: Check, frame: pd.DataFrame, old: Callable[[], pd.DataFrame]) -> Bools:
    """Which rows obey a check. A function that cannot take a whole frame gets one row at a time."""
    if isinstance(check, str):
        expression = Expression(check, old=True)
        before = old() if expression.reads_old else None
        function: Callable[[Any], Any] = partial(evaluate, expression, old=before)
    else:
        function = check
    try:
        passed = np.asarray(function(frame.copy(deep=False)))
        if passed.shape == (len(frame),):
            return _as_bools(passed)
        failure: Exception = TypeError("it must give True or False for each row")
    except Exception as error:
        failure = error
    if not isinstance(check, str):
        try:
            return _as_bools(np.array([bool(check(row)) for row in frame.to_dict("records")]))
        except Exception as error:
            failure = error
    name = check if isinstance(check, str) else name_of(check)
    raise InputError(f"The check {name!r} failed with {first_line(failure)}") from failure


def _as_bools(passed: np.ndarray[Any, Any]) -> Bools:
    return np.asarray(np.where(pd.isna(passed), False, passed), dtype=bool)
