"""What each column of the reference data is: a number, a category, or something never changed."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd
from pandas.api import types

from butfor._core.errors import InputError
from butfor._core.plain import plain
from butfor._tabular.arrays import Bools, Floats

OWN = -1.0
"""The code of a value that only its own row knows: an unseen category, an identifier, a date."""

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|key|index|idx|no|nr|number|ref)$|^id[\W_]|^unnamed: \d+$)|[a-z](Id|ID)$"
)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE_FORMS = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    r"\d\d?[-/.]\d\d?[-/.](\d\d){1,2}",
    r"(19|20)\d\d[-/](0[1-9]|1[0-2])",
    rf"(\d\d?(st|nd|rd|th|\.)?[- /])?{_MONTH}[- /](\d\d){{1,2}}",
    rf"{_MONTH} \d\d?(st|nd|rd|th)?,? \d{{4}}",
)
_DATE_TEXT = re.compile(rf"({'|'.join(_DATE_FORMS)})([ T,].*)?", re.IGNORECASE)
_DATE_DIGITS = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")
_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal")
_TIMES = ("datetime64", "datetime", "date", "time", "timedelta64", "timedelta", "period")
_QUANTILES = np.linspace(0, 1, 33)
"""Enough to space the search's steps over a skewed column."""

_GLANCE = 200
"""Values that show a column's form. Over this many rows, a count up by 1 is no coincidence."""

_FEW_VALUES, _SOME_VALUES = 10, 30
"""Fewer values than the first can all differ by chance; without a telling name, than the second."""

_MANY_VALUES = 1000
"""An identifier that repeats, as in a table of visits, still has this many values."""


@dataclass(frozen=True, eq=False)
class Feature:
    """One column, or one group of one-hot columns. In a point, it is a single float."""

    name: Any
    kind: Literal["number", "category", "carried"]
    """A number is itself and a category its position in `levels`; a missing value is NaN."""
    columns: tuple[Any, ...]
    frozen: bool = False
    """Whether it identifies, dates or is unknown to the model, and so is never changed."""
    has_missing: bool = False
    low: float = 0.0
    high: float = 1.0
    unit: float = 0.0
    """The last decimal place that the data uses; 0 where it uses them all."""
    multiple: float = 0.0
    """What all of the data's whole numbers are multiples of, such as 500; else the unit."""
    quantiles: Floats = field(default_factory=lambda: np.zeros(1))
    levels: tuple[Any, ...] = ()
    seen: Bools = field(default_factory=lambda: np.zeros(0, bool))
    """Which levels occur in the data: a pandas category can have unused ones."""
    ordered: bool = False
    one_hot: bool = False

    @property
    def span(self) -> float:
        """What a difference is divided by in the Gower distance."""
        return self.high - self.low or max(abs(self.high), 1.0)


def carried(name: Any) -> Feature:
    return Feature(name, "carried", (name,), frozen=True)


def describe(column: pd.Series, sample: pd.Series, *, category: bool, named: bool) -> Feature:
    """A column's feature. One that the user has `named` in a rule is never an identifier."""
    name, known = column.name, sample.dropna()
    content = types.infer_dtype(known)
    if content in _TIMES or column.isna().all() or not types.is_hashable(next(iter(known), 0)):
        return carried(name)
    if content in _NUMBERS and not category:
        frozen = not named and (_is_serial_number(column, known) or _is_date_in_digits(known))
        # A float cannot tell such long identifiers apart.
        if content == "integer" and max(-int(column.min()), int(column.max())) > 2**53:
            return carried(name)
        return _number(column, known, frozen)
    if not named and content in ("string", "categorical", "mixed") and _is_id_or_date(known):
        return carried(name)
    return _category(column)


def _is_serial_number(column: pd.Series, known: pd.Series) -> bool:
    name = str(column.name)
    if len(known) < _FEW_VALUES or not (bool(_ID_NAME.search(name)) or len(column) >= _GLANCE):
        return False
    if _ID_NAME.search(name):
        return bool(
            (known % 1 == 0).all() and known.nunique() > min(0.5 * len(known), _MANY_VALUES)
        )
    counts_up = types.is_integer_dtype(column) and (column.diff().iloc[1:] == 1).all()
    return bool(counts_up and len(name) > 2)


def _is_date_in_digits(known: pd.Series) -> bool:
    """Such as 20240131."""
    texts = (f"{value:.12g}" for value in known.iloc[:_GLANCE])
    return len(known) >= _FEW_VALUES and all(map(_DATE_DIGITS.fullmatch, texts))


def _is_id_or_date(known: pd.Series) -> bool:
    distinct = known.unique()
    dates = [bool(_DATE_TEXT.fullmatch(str(text))) for text in distinct[:_GLANCE]]
    if sum(dates) > len(dates) / 2:  # The rest are words for a missing value, such as "n/a".
        return True
    least = _FEW_VALUES if _ID_NAME.search(str(known.name)) else _SOME_VALUES
    return len(distinct) >= least and len(distinct) > 0.5 * len(known)


def _number(column: pd.Series, known: pd.Series, frozen: bool) -> Feature:
    everything = column.to_numpy(dtype=float, na_value=np.nan)
    finite = everything[np.isfinite(everything)]
    if not len(finite):
        return carried(column.name)
    values = known.to_numpy(dtype=float)
    values = values[np.isfinite(values)] if np.isfinite(values).any() else finite
    unit = _last_place(values[:2000], single=is_single_precision(column.dtype))
    return Feature(
        column.name,
        "number",
        (column.name,),
        frozen=frozen,
        has_missing=bool(np.isnan(everything).any()),
        low=float(finite.min()),
        high=float(finite.max()),
        unit=unit,
        multiple=_common_factor(values) if unit == 1 else unit,
        quantiles=np.quantile(values, _QUANTILES),
    )


def is_single_precision(dtype: Any) -> bool:
    return bool(types.is_float_dtype(dtype) and getattr(dtype, "itemsize", 8) < 8)


def _last_place(values: Floats, *, single: bool) -> float:
    noise = np.abs(values) * (2e-7 if single else 1e-14)
    for decimals in range(13):
        if (np.abs(values.round(decimals) - values) <= noise).all():
            return float(10.0**-decimals)
    return 0.0


def _common_factor(values: Floats) -> float:
    distinct = np.unique(values)
    if len(distinct) < 4 or np.abs(distinct).max() > 2**53:  # A few values share one by chance.
        return 1.0
    return float(np.gcd.reduce(distinct.astype(np.int64))) or 1.0


def _category(column: pd.Series) -> Feature:
    present = plain(list(column.dropna().unique()))
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels, ordered = plain(list(column.dtype.categories)), bool(column.dtype.ordered)
    elif types.is_bool_dtype(column):
        levels, ordered = [False, True], True
        present = levels
    else:
        levels, ordered = sorted(present, key=_sort_key), False
    if not all(map(types.is_hashable, levels)):
        return carried(column.name)
    occurs = set(present)
    return Feature(
        column.name,
        "category",
        (column.name,),
        has_missing=bool(column.isna().any()),
        levels=tuple(levels),
        seen=np.array([level in occurs for level in levels], bool),
        ordered=ordered,
    )


def _sort_key(level: Any) -> tuple[int, float, str]:
    return (0, level, "") if isinstance(level, int | float) else (1, 0, str(level))


def describe_group(name: Any, block: pd.DataFrame) -> Feature:
    """One-hot columns as one category, whose levels are their names and None for "none set"."""
    if not block.isin([0, 1, False, True]).all(axis=None) or (block.sum(axis=1) > 1).any():
        raise InputError(
            f"Columns {list(block.columns)} are not one-hot: each must hold 0 or 1, "
            "with at most one set in a row."
        )
    levels = list(block.columns)
    if (block.sum(axis=1) == 0).any():
        levels.append(None)
    seen = np.array([level is None or bool(block[level].any()) for level in levels])
    columns = tuple(block.columns)
    return Feature(name, "category", columns, levels=tuple(levels), seen=seen, one_hot=True)
