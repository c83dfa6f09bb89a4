"""The kinds of value that a slot of a template can hold."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from decimal import Decimal
from functools import cached_property, lru_cache
from numbers import Real
from typing import Annotated, Any

from annotated_types import Interval

from butfor._core.errors import InputError, check_choice, suggest
from butfor._core.validation import PositiveInt, validate

SlotPath = tuple[str | int, ...]
"""A slot's place among the values: ("income",), or ("neighbours", 0, "speed")."""

_MOST_DECIMALS = 12
"""A float has no more digits to spare for the part before the point."""
_LONGEST_QUOTE = 60
"""The characters of a value that a message shows, so that it stays one line."""


class InvalidValue(Exception):  # Never reaches users: the template adds the slot's name.
    """Why a text is no value of a slot, worded to follow "which"."""

    def at(self, path: SlotPath, value: object) -> str:
        stop = "" if str(self).endswith((".", "?")) else "."
        shown = cut(repr(value), _LONGEST_QUOTE)
        return f"Slot '{name_at(path)}' holds {shown}, which {self}{stop}"


class _SpelledInt(int):
    """A number that remembers an unusual spelling, such as 007, so that it renders as it came."""

    spelling: str


class _SpelledFloat(float):
    spelling: str


@dataclass(frozen=True)
class Number:
    """A slot that holds a number. An answer lies one step of its last decimal past the boundary.

    Attributes:
        low: The least value, inclusive.
        high: The greatest value, inclusive.
        decimals: The number of decimal places that it is written with, up to 12.
        thousands: The mark between groups of digits: none, a comma, a space, `'` or `_`.
        fixed: Whether the value is only read, and never changed.

    Raises:
        InputError: If a bound is not a finite number, or no value lies between the two.

    Example:
        >>> from butfor import Number, Template
        >>> form = Template("Income: {income}", income=Number(0, 200_000, thousands=","))
        >>> form.parse("Income: 52,000")
        {'income': 52000}
    """

    low: float
    high: float
    decimals: int = 0
    _: KW_ONLY
    thousands: str = ""
    fixed: bool = False

    def __post_init__(self) -> None:
        for bound in (self.low, self.high):
            if not _is_finite(bound):
                raise InputError(f"The bounds of a Number must be finite numbers, not {bound!r}.")
        validate("decimals", self.decimals, Annotated[int, Interval(ge=0, le=_MOST_DECIMALS)])
        check_choice("thousands mark", self.thousands, ["", ",", " ", "'", "_"])
        if self._range.span < 0:
            raise InputError(
                f"No number with {self.decimals} decimals lies from {self.low} to {self.high}. "
                "Give the low bound first."
            )

    @cached_property
    def _range(self) -> "NumberRange":
        return NumberRange(self)

    def _ends(self, text: str, start: int) -> Iterator[int]:
        """Where a value that begins at `start` could end, the likeliest first."""
        if match := self._range.pattern.match(text, start):
            yield match.end()
            if match["fraction"]:  # The dot may belong to the template.
                yield match.start("fraction")

    def _read(self, text: str) -> float:
        match = self._range.pattern.fullmatch(text)
        if not match:
            raise InvalidValue("is not a number")
        if len(match["fraction"] or ".") - 1 > self.decimals:
            raise InvalidValue(f"has more than {self.decimals} decimals")
        if self._range.to_steps(text) not in self._range:
            raise InvalidValue(f"is outside its bounds, {self.low} to {self.high}")
        value = (float if self.decimals else int)(text.replace(self.thousands, ""))
        if self._write(value) == text:
            return value
        spelled = _SpelledFloat(value) if self.decimals else _SpelledInt(value)
        spelled.spelling = text
        return spelled

    def _write(self, value: Any) -> str:
        if isinstance(value, _SpelledInt | _SpelledFloat):
            return value.spelling
        if not _is_finite(value):
            raise InvalidValue("is not a number")
        text = self._range.format(Decimal(value) if isinstance(value, int) else float(value))
        return text if self.decimals or text != "-0" else "0"


class NumberRange:
    """A `Number`'s values, counted in steps of its last decimal, which keeps arithmetic exact."""

    def __init__(self, number: Number) -> None:
        self.decimals, self._mark = int(number.decimals), number.thousands
        self.lowest = math.ceil(Decimal(str(number.low)).scaleb(self.decimals))
        self.highest = math.floor(Decimal(str(number.high)).scaleb(self.decimals))
        self.span = self.highest - self.lowest
        # A Decimal holds 28 digits.
        groups = rf"(?:{re.escape(self._mark)}\d{{3}}){{0,9}}" if self._mark else ""
        self.pattern = re.compile(rf"[-+]?\d{{1,28}}{groups}(?P<fraction>\.\d{{1,28}})?", re.ASCII)

    def __contains__(self, steps: int) -> bool:
        return self.lowest <= steps <= self.highest

    def to_steps(self, text: str) -> int:
        return int(Decimal(text.replace(self._mark, "")).scaleb(self.decimals))

    def from_steps(self, steps: int) -> str:
        return self.format(Decimal(steps).scaleb(-self.decimals))

    def format(self, value: float | Decimal) -> str:
        return f"{value:,.{self.decimals}f}".replace(",", self._mark)


@dataclass(frozen=True)
class Choice:
    """A slot that holds one of a list of texts.

    Attributes:
        options: The texts. Other values are turned into text, and repeats are dropped.
        fixed: Whether the value is only read, and never changed.

    Raises:
        InputError: If `options` is not a list, or is empty.

    Example:
        >>> from butfor import Choice, Template
        >>> Template("Job: {job}", job=Choice(["nurse", "head nurse"])).parse("Job: head nurse")
        {'job': 'head nurse'}
    """

    options: Sequence[str]
    _: KW_ONLY
    fixed: bool = False

    def __post_init__(self) -> None:
        given: Any = self.options
        if isinstance(given, str) or not hasattr(given, "__len__") or not len(given):
            raise InputError(f"A Choice needs a list of options, not {given!r}.")
        if any(option is None or isinstance(option, list | dict) for option in given):
            raise InputError(f"Each option of a Choice must be text, unlike some of {given!r}.")
        # A set has no order of its own, and answers must not depend on the process.
        listed = sorted(given, key=str) if isinstance(given, set | frozenset) else given
        object.__setattr__(self, "options", tuple(dict.fromkeys(map(str, listed))))

    def _ends(self, text: str, start: int) -> list[int]:
        found = (start + len(option) for option in self.options if text.startswith(option, start))
        return sorted(found, reverse=True)

    def _read(self, text: str) -> str:
        if text not in self.options:
            raise InvalidValue(f"is not one of its options. {suggest(text, self.options)}")
        return text

    def _write(self, value: Any) -> str:
        return str(value)


@dataclass(frozen=True, kw_only=True)
class Text:
    """A slot that holds free text, which is edited word by word.

    Attributes:
        max_length: The most characters, or None for any number.
        fixed: Whether the value is only read, and never changed.

    Raises:
        InputError: If `max_length` is not a whole number above 0.

    Example:
        >>> from butfor import Template, Text
        >>> form = Template("{name} wrote: {note}", name=Text(fixed=True), note=Text())
        >>> form.parse("Ada wrote: Paid in full.")
        {'name': 'Ada', 'note': 'Paid in full.'}
    """

    max_length: int | None = None
    fixed: bool = False

    def __post_init__(self) -> None:
        validate("max_length", self.max_length, PositiveInt | None)

    def _read(self, text: str) -> str:
        if self.max_length is not None and len(text) > self.max_length:
            raise InvalidValue(f"is longer than {self.max_length:,} characters")
        return text

    def _write(self, value: Any) -> str:
        return str(value)


ValueSlot = Number | Choice | Text


@lru_cache(4096)  # Every edit asks for the name of every field.
def name_at(path: SlotPath) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)[1:]


def tokens_within(offsets: Iterable[tuple[int, int]], start: int, end: int) -> list[int]:
    """The positions of the tokens that overlap a span of characters."""
    return [i for i, (left, right) in enumerate(offsets) if max(left, start) < min(right, end)]


def cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[: longest - 3]}..."


def _is_finite(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
