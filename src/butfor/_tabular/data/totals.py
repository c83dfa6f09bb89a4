"""Recognising the row of totals that a spreadsheet puts under a table."""

import re
from typing import Any

import numpy as np
import pandas as pd

_TOTAL = re.compile(
    r"\s*((grand|sub)[ -]?)?(totals?|totale|totaal|sum|summe|gesamt|average|mean)\s*:?\s*",
    re.IGNORECASE,
)
_LEAST_ROWS = 4
"""Among fewer rows, one can be the sum of the others by chance."""

_ROUNDING = 1e-4
"""A total of rounded cells can be off by this share."""


def says_total(value: Any) -> bool:
    return isinstance(value, str) and bool(_TOTAL.fullmatch(value))


def ends_in_totals(table: pd.DataFrame) -> bool:
    """Whether the last row alone is called "Total", or holds the sums of two or more columns."""
    if len(table) < 2:
        return False
    last = table.iloc[-1]
    if says_total(table.index[-1]):
        return True
    for name, value in last.items():
        # A level such as "total" cover stands in a full row, and seldom only there.
        if says_total(value) and (table[name] == value).sum() == 1:
            is_first = name == table.select_dtypes(exclude="number").columns[0]
            if is_first and (last.isna().any() or _sums(table) or table[name].is_unique):
                return True
    return _sums(table) >= 2


def _sums(table: pd.DataFrame) -> int:
    """How many columns end in the sum of their other values."""
    found = 0
    for _, column in table.select_dtypes("number", exclude="timedelta").items():
        values = column.to_numpy(dtype=float, na_value=np.nan)
        parts, total = values[:-1], values[-1]
        with np.errstate(all="ignore"):
            is_sum = total != 0 and abs(np.nansum(parts) / total - 1) <= _ROUNDING
        found += bool(is_sum and np.count_nonzero(np.nan_to_num(parts)) >= _LEAST_ROWS)
    return found
