"""Recognising identifiers and dates, which advice never changes."""

import re

import pandas as pd
from pandas.api import types

from butfor._tabular.data.guesses import Kind
from butfor._tabular.data.names import names_date, names_identifier, names_measure

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE_FORMS = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    r"\d\d?[-/.]\d\d?[-/.](\d\d){1,2}",
    r"(19|20)\d\d[-/](0[1-9]|1[0-2])",
    r"(19|20)\d\d[- ]?Q[1-4]|Q[1-4][- /]?(19|20)\d\d",
    rf"(\d\d?(st|nd|rd|th|\.)?[- /])?{_MONTH}[- /](\d\d){{1,2}}",
    rf"{_MONTH} \d\d?(st|nd|rd|th)?,? \d{{4}}",
)
_DATE_TEXT = re.compile(rf"({'|'.join(_DATE_FORMS)})([ T,].*)?", re.IGNORECASE)
_DATE_DIGITS = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])?")
_AMOUNT = re.compile(r"\s*[-+$€£]{0,2}\d[\d,]*[.,]\d+\s*[%€]?\s*")

_WHOLE = re.compile(r"-?(0|[1-9]\d*)")

_FIRST_DAY = 10_000
"""Dates as numbers exceed this: a spreadsheet counts days from 1900, and Unix seconds from 1970."""

_GLANCE = 200
"""Values that show a column's form. Over this many rows, a count up by 1 is no coincidence."""

_FEW_VALUES, _SOME_VALUES = 10, 30
"""Fewer values than the first can all differ by chance; without a telling name, than the second."""

_MANY_VALUES = 1000
"""An identifier that repeats, as in a table of visits, still has this many values."""


def number_role(column: pd.Series, known: pd.Series) -> Kind | None:
    """What a column of numbers is, if not plainly a quantity. `known` is a sample of its values."""
    if len(known) < _FEW_VALUES:
        return None
    texts = (f"{value:.12g}" for value in known.iloc[:_GLANCE])
    if all(map(_DATE_DIGITS.fullmatch, texts)):  # Such as 20240131 or 202401.
        return "date"
    if names_date(column.name) and known.min() > _FIRST_DAY:
        return "date"
    if not names_identifier(column.name):
        if len(column) < _GLANCE or len(str(column.name)) <= 2:
            return None
        counts_up = types.is_integer_dtype(column) and (column.diff().iloc[1:] == 1).all()
        return "identifier" if counts_up else None
    if (known % 1 != 0).any() or known.nunique() <= min(0.5 * len(known), _MANY_VALUES):
        return None
    return "measure" if names_measure(column.name) and not _numbers_rows(column) else "identifier"


def _numbers_rows(column: pd.Series) -> bool:
    """Whether no value repeats, though they lie so close that a measure's would."""
    return bool(column.is_unique and column.max() - column.min() < len(column) ** 2 / _FEW_VALUES)


def text_role(known: pd.Series) -> Kind | None:
    """What a column of text is, if not a category."""
    distinct = known.unique()
    dates = [bool(_DATE_TEXT.fullmatch(str(text))) for text in distinct[:_GLANCE]]
    if sum(dates) > len(dates) / 2:  # The rest are words for a missing value, such as "n/a".
        return "date"
    least = _FEW_VALUES if names_identifier(known.name) else _SOME_VALUES
    if len(distinct) < least or len(distinct) <= 0.5 * len(known):
        return None
    amounts = [bool(_AMOUNT.fullmatch(str(text))) for text in distinct[:_GLANCE]]
    if not names_identifier(known.name) and len({len(str(t)) for t in distinct[:_GLANCE]}) > 1:
        wholes = (bool(_WHOLE.fullmatch(str(text))) for text in distinct[:_GLANCE])
        amounts = [amount or whole for amount, whole in zip(amounts, wholes, strict=True)]
    return "text" if sum(amounts) > len(amounts) / 2 else "identifier"
