"""Finding the numbers in a column that are codes, such as -9 or 999 for "not known"."""

import re
from typing import Any

import numpy as np

from butfor._core.protected import words
from butfor._tabular.arrays import Floats, Ints
from butfor._tabular.data.names import names_count

_USUAL = re.compile(r"9+[789]?|77+|88+|99+\.(9+|25)")
"""The codes that people choose, less their sign. Others of a set count down from one: 96, 98."""

_NINES = re.compile(r"9{2,}[789]|99+\.(9+|25)")
"""These are codes even if they occur once, provided that they lie far out."""

_NEGATIVE = re.compile(r"[1-9]|9+\d|77+|88+|9+\.9+")
"""The same below a column that is otherwise never negative, where -1 and -2 are usual too."""

_MOST_CODES = 6
_NEIGHBOURS = 5
"""A code is compared with this many of the real values that are nearest to it."""

_STANDS_OUT = 3
"""How many times its neighbours' spacing, or their count, sets a code apart from them."""

_LEAST_ROWS = 3
"""A value on fewer rows can be a mere outlier."""

_MISSING_ROWS = 10
"""A gap is no accident if this many rows should have fallen in it."""

_FAR = 5
"""Any repeated value is a code if it lies this many times the others' range away from them."""

_APART = 0.25
"""The same for a 0 below a score or a year. For a code such as 99, half of this will do."""

_ZERO_IS_ODD = frozenset({"score", "fico", "year"})

_MANY_VALUES = 10
"""Among fewer values than this, as on a scale from -1 to 3, a common one is nothing odd."""


def likely_codes(values: Floats, name: Any) -> tuple[float, ...]:
    """The values at either end that stand apart from the rest as codes do."""
    distinct, counts = np.unique(values, return_counts=True)
    low, high = 0, len(distinct)
    zero_is_odd, is_count = bool(_ZERO_IS_ODD.intersection(words(name))), names_count(name)
    while True:
        rest, times = distinct[low:high], counts[low:high]
        if found := _outermost(rest, times, zero_is_odd) or _negative(rest, times, is_count):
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


def _gap(values: Floats, codes: int) -> float:
    """From the codes to the real values, in steps of those values' own spacing."""
    spacing = np.median(np.diff(values[codes : codes + _NEIGHBOURS + 1]))
    return float((values[codes] - values[codes - 1]) / spacing)


def _negative(values: Floats, counts: Ints, is_count: bool) -> int:
    """How many codes stand below a column that is otherwise never negative."""
    codes = int(np.searchsorted(values, 0))
    if not 0 < codes <= min(_MOST_CODES, len(values) - 2, len(values) / 2 + 1):
        return 0
    if not all(_NEGATIVE.fullmatch(_digits(value)) for value in values[:codes]):
        return 0
    # A few small negative numbers can be the thin end of a quantity, with a chance gap after it.
    are_small = values[codes - 1] > -7
    if counts[:codes].sum() < _LEAST_ROWS * (codes if are_small else 1):
        return 0
    usual, gap = np.median(counts[codes : codes + _NEIGHBOURS]), _gap(values, codes)
    is_common = np.median(counts[:codes]) >= _STANDS_OUT * usual
    return codes * bool(
        (gap >= _STANDS_OUT and (not are_small or (gap - 1) * usual >= _MISSING_ROWS))
        or (is_common and len(values) - codes >= _MANY_VALUES)
        or (is_count and codes == 1)
    )


def _outermost(values: Floats, counts: Ints, zero_is_odd: bool) -> int:
    """How many of the least values are codes. The greatest come here with their signs turned."""
    for codes in range(min(_MOST_CODES, len(values) - 2), 0, -1):
        if _stand_apart(values, counts, codes, zero_is_odd) and _gap(values, codes) >= _STANDS_OUT:
            return codes
    return 0


def _stand_apart(values: Floats, counts: Ints, codes: int, zero_is_odd: bool) -> bool:
    gap = (values[codes] - values[codes - 1]) / (values[-1] - values[codes])
    rows = counts[:codes].sum()
    repeats = rows >= _LEAST_ROWS and rows >= counts[codes]
    digits = [_digits(value) for value in values[:codes]]
    if values[0] >= 0 or not _are_usual(digits):
        are_close = values[codes - 1] - values[0] < 2 * codes
        is_far = zero_is_odd and gap > _APART if values[0] == 0 else gap > _FAR
        return bool(is_far and repeats and are_close and len(values) - codes >= _MANY_VALUES)
    if len(digits[0]) == 1:
        # A survey's 1 to 5 has 9 for "no answer". In a count's thin tail, 9 is a count.
        is_scale = (np.diff(values[codes:]) == 1).all() and counts[codes:].min() >= _LEAST_ROWS
        return bool(is_scale and rows >= _LEAST_ROWS and digits[-1] >= "7")
    nearest = values[codes : codes + _NEIGHBOURS]
    if sum(_digits(value).endswith("9") for value in nearest) > len(nearest) / 2:
        return False  # Prices end in 9 all the way.
    is_plain = gap > 1 and (rows >= _LEAST_ROWS or all(map(_NINES.fullmatch, digits)))
    return bool(is_plain or (repeats and gap > _APART / 2))


def _are_usual(digits: list[str]) -> bool:
    first, *others = digits
    count_down = [first[:-1] + last for last in "5678"]
    return bool(_USUAL.fullmatch(first)) and all(
        t in count_down or _USUAL.fullmatch(t) for t in others
    )
