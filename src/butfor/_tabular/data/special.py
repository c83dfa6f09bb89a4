"""Finding the numbers in a column that are codes, such as -9 or 999 for "not known"."""

import re

import numpy as np

from butfor._tabular.arrays import Floats, Ints

_USUAL = re.compile(r"9+[789]?|77+|88+|99+\.(9+|25)")
"""The codes that people choose, less their sign. Others of a set count down from one: 96, 98."""

_NINES = re.compile(r"9{2,}[789]|99+\.(9+|25)")
"""These are codes even if they occur once, provided that they lie far out."""

_MOST_CODES = 6
_NEIGHBOURS = 5
"""A code is compared with this many of the real values that are nearest to it."""

_STANDS_OUT = 3
"""How many times its neighbours' spacing, or their count, sets a code apart from them."""

_LEAST_ROWS = 3
"""A value on fewer rows can be a mere outlier."""

_FAR = 5
"""Any repeated value is a code if it lies this many times the others' range away from them."""

_MANY_VALUES = 10
"""Among fewer values than this, as on a scale from -1 to 3, a common one is nothing odd."""


def likely_codes(values: Floats, *, zero_is_odd: bool = False) -> tuple[float, ...]:
    """The values at either end that stand apart from the rest as codes do."""
    distinct, counts = np.unique(values, return_counts=True)
    low, high = 0, len(distinct)
    while True:
        rest, times = distinct[low:high], counts[low:high]
        if found := _outermost(rest, times, zero_is_odd) or _negative(rest, times):
            low += found
        elif found := _outermost(-rest[::-1], times[::-1], False):
            high -= found
        else:
            return tuple(np.delete(distinct, slice(low, high)).tolist())


def reads_as_code(value: float, low: float, high: float) -> bool:
    """Whether a row's value outside the data's range is more likely a code than a quantity."""
    if not _USUAL.fullmatch(_digits(value)) and value not in (-1, -7, -8):
        return False
    return value < 0 <= low or (abs(value) > 9 and max(low - value, value - high) > high - low)


def _digits(value: float) -> str:
    return f"{abs(value):.12g}" if value % 1 == 0 else f"{abs(value):.7g}"


def _has_gap(values: Floats, codes: int) -> bool:
    spacing = np.median(np.diff(values[codes : codes + _NEIGHBOURS + 1]))
    return bool(values[codes] - values[codes - 1] >= _STANDS_OUT * spacing)


def _negative(values: Floats, counts: Ints) -> int:
    """How many codes stand below a column that is otherwise never negative."""
    codes = int(np.searchsorted(values, 0))
    if not 0 < codes <= min(_MOST_CODES, len(values) - 2) or counts[:codes].sum() < _LEAST_ROWS:
        return 0
    if (values[:codes] % 1).any() or codes > len(values) / 2 + 1:
        return 0
    usual = np.median(counts[codes : codes + _NEIGHBOURS])
    is_common = np.median(counts[:codes]) >= _STANDS_OUT * usual
    return codes * bool(
        _has_gap(values, codes) or (is_common and len(values) - codes >= _MANY_VALUES)
    )


def _outermost(values: Floats, counts: Ints, zero_is_odd: bool) -> int:
    """How many of the least values are codes. The greatest come here with their signs turned."""
    for codes in range(min(_MOST_CODES, len(values) - 2), 0, -1):
        gap, span = values[codes] - values[codes - 1], values[-1] - values[codes]
        rows = counts[:codes].sum()
        repeats = rows >= _LEAST_ROWS and rows >= counts[codes]
        digits = [_digits(value) for value in values[:codes]]
        if _are_usual(digits) and values[0] < 0:
            is_code = repeats or (gap > span and all(map(_NINES.fullmatch, digits)))
            # Prices end in 9 all the way.
            nearest = values[codes : codes + _NEIGHBOURS]
            is_code &= sum(_digits(value).endswith("9") for value in nearest) < len(nearest) * 0.6
        elif codes == 1 and repeats and len(values) > _MANY_VALUES:
            is_code = zero_is_odd and gap > span / 4 if values[0] == 0 else gap > _FAR * span
        else:
            is_code = False
        if is_code and _has_gap(values, codes):
            return codes
    return 0


def _are_usual(digits: list[str]) -> bool:
    others = (_USUAL.fullmatch(text) or text[:-1] == digits[0][:-1] for text in digits[1:])
    return bool(_USUAL.fullmatch(digits[0])) and all(others)
