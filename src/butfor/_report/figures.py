"""Numbers as people read them. None is rounded so far that it would mislead."""

import math
from collections.abc import Iterable, Iterator
from decimal import ROUND_HALF_UP, Context, Decimal
from numbers import Real
from typing import Any

from butfor._core.glossary import NumberFormat
from butfor._core.plain import is_missing

_STATED_DIGITS = 10
"""A number with more digits than this came from arithmetic, and nobody typed it."""

_SURE_DIGITS = 13
"""Floats that agree in this many digits differ only by the noise of arithmetic."""

_READABLE_DIGITS = 3
_MOST_DECIMALS = 4
"""Of a percentage. A chance that is nearer than this to a mark is "just under" or "just over"."""

_PLAIN = NumberFormat()
_WIDE = Context(prec=800, rounding=ROUND_HALF_UP)
"""Holds any float in full, whatever the caller's own decimal context is."""


def is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and not is_missing(value)


def figure(number: float) -> str:
    """A measured figure, to about three digits."""
    return f"{number:,.0f}" if abs(number) >= 1000 else f"{number:.3g}"


def percent(share: float) -> str:
    """A share, with a decimal wherever a whole percent would mislead."""
    if 0 < abs(share - 0.5) < 0.0005:
        return "just over 50%" if share > 0.5 else "just under 50%"
    whole = round(share * 100)
    edge = whole in (0, 50, 100) and abs(share * 100 - whole) >= 0.05
    return f"{share:.1%}" if edge else f"{whole}%"


def chance(share: float, marks: Iterable[float]) -> str:
    """A share, with the decimals that keep it on its own side of each mark, such as a cut-off."""
    marks = [mark for mark in marks if not math.isclose(mark, share, rel_tol=1e-9)]
    # Two chances that both read as 0%, or as 100%, differ by nothing that is worth a figure.
    if (edge := round(share, _MOST_DECIMALS + 2)) in (0, 1):
        marks = [mark for mark in marks if mark == edge or round(mark, _MOST_DECIMALS + 2) != edge]
    least = int(round(share * 100) in (0, 100) and abs(share * 100 - round(share * 100)) >= 0.05)
    for decimals in range(least, _MOST_DECIMALS + 1):
        shown = round(share * 100, decimals)
        if all(shown != round(mark * 100, decimals) for mark in marks):
            return f"{shown:g}%"
    nearest = min(marks, key=lambda mark: abs(mark - share))
    return f"just {'over' if share > nearest else 'under'} {nearest * 100:g}%"


def stated(number: Any, form: NumberFormat = _PLAIN, marks: Iterable[Any] = ()) -> str:
    """A number that is only reported: rounded, but kept on its own side of each mark."""
    if not math.isfinite(number):
        return str(number)
    true, others = _decimal(number), [_decimal(mark) for mark in marks if math.isfinite(mark)]
    # A value that is not 0 must not read as none at all.
    others.append(Decimal(0))
    for shown in _roundings(true, form):
        if all(shown.compare(mark) == true.compare(mark) for mark in others):
            break
    return _written(shown, form)


def rounded(number: Any, form: NumberFormat) -> Any:
    """The number as its format alone would show it."""
    return next(_roundings(_decimal(number), form)) if math.isfinite(number) else number


def advised(number: Any, start: Any, form: NumberFormat = _PLAIN) -> str:
    """A number to be reached from `start`. It is shown in full: only so was it verified."""
    if not math.isfinite(number):
        return str(number)
    true, clean = _decimal(number), _decimal(float(f"{number:.{_SURE_DIGITS}g}"))
    if isinstance(number, int) or clean == true or _digits(clean) > _STATED_DIGITS:
        return _written(true, form)
    # The model's boundary can lie within the noise, so the clean value may fall short of it.
    short = not is_number(start) or (clean < true) == (start < number)
    return (f"just {'over' if clean < true else 'under'} " if short else "") + _written(clean, form)


def inward(end: float, inside: float, form: NumberFormat, rounding: str) -> str:
    """An end of a range, rounded toward a value inside it, and not past that value."""
    true, limit = _decimal(end), _decimal(inside)
    for shown in _roundings(true, form, rounding):
        if min(true, limit) <= shown <= max(true, limit):
            break
    return _written(shown, form)


def _decimal(number: Any) -> Decimal:
    return Decimal(number if isinstance(number, int | Decimal) else repr(float(number)))


def _digits(number: Decimal) -> int:
    return len(number.normalize(_WIDE).as_tuple().digits)


def _roundings(true: Decimal, form: NumberFormat, way: str = ROUND_HALF_UP) -> Iterator[Decimal]:
    """Ever closer roundings, from the one that the format asks for to the number itself."""
    last = max(0, -int(true.as_tuple().exponent))
    if form.decimals is not None:
        first = form.decimals + 2 * form.percent
    elif _digits(true) <= _STATED_DIGITS:
        first = last
    elif _digits(clean := _decimal(float(f"{true:.{_SURE_DIGITS}g}"))) <= _STATED_DIGITS:
        first = max(0, -int(clean.normalize(_WIDE).as_tuple().exponent))
    else:
        first = max(2, _READABLE_DIGITS - 1 - true.adjusted())
    for decimals in range(first, max(first, last) + 1):
        yield true.quantize(Decimal(1).scaleb(-decimals), way, _WIDE)


def _written(number: Decimal, form: NumberFormat) -> str:
    """With all of its decimals, and no fewer than the format's."""
    number = number.scaleb(2 * form.percent, _WIDE).normalize(_WIDE)
    decimals = max(form.decimals or 0, -int(number.as_tuple().exponent))
    digits = f"{number.copy_abs():{',' if form.commas else ''}.{decimals}f}"
    if number and not -12 <= number.adjusted() <= 20:
        digits = f"{number.copy_abs():e}"
    return f"{'-' * (number < 0)}{form.prefix}{digits}{'%' * form.percent}{form.suffix}"
