"""The kinds of value that a slot of a template can hold."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Annotated, Any

from annotated_types import Interval

from butfor._core.errors import InputError, check_choice, suggest
from butfor._core.validation import (
    PositiveInt,
    validate,
)


class Misfit(Exception):  # Never reaches users: the template adds the slot's name.
    """Why a text is no value of a slot, worded to follow "which"."""


class _SpelledInt(int):
    """A number that remembers an unusual spelling, such as 007, so that it renders as it came."""

    spelling: str


class _SpelledFloat(float):
    spelling: str


@dataclass(frozen=True)
class Number:
    """A number from `low` to `high`, inclusive, written with `decimals` decimal places.

    `thousands` is the mark between groups of digits, as in 52,000. A `fixed` slot never changes.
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
        validate("decimals", self.decimals, Annotated[int, Interval(ge=0, le=12)])
        check_choice("thousands mark", self.thousands, ["", ",", " ", "'", "_"])
        if self._lowest > self._highest:
            raise InputError(
                f"No number with {self.decimals} decimals lies from {self.low} to {self.high}. "
                "Give the low bound first."
            )

    # Searches count in steps of the last decimal place, which keeps their arithmetic exact.
    @cached_property
    def _lowest(self) -> int:
        return math.ceil(Decimal(str(self.low)).scaleb(int(self.decimals)))

    @cached_property
    def _highest(self) -> int:
        return math.floor(Decimal(str(self.high)).scaleb(int(self.decimals)))

    @property
    def _span(self) -> int:
        return self._highest - self._lowest

    def _to_steps(self, text: str) -> int:
        return int(Decimal(self._bare(text)).scaleb(int(self.decimals)))

    def _from_steps(self, steps: int) -> str:
        return self._format(Decimal(steps).scaleb(-int(self.decimals)))

    def _ends(self, text: str, start: int) -> Iterator[int]:
        """Where a value that begins at `start` could end, the likeliest first."""
        if match := self._pattern.match(text, start):
            yield match.end()
            if match["fraction"]:  # The dot may belong to the template.
                yield match.start("fraction")

    def _read(self, text: str) -> float:
        match = self._pattern.fullmatch(text)
        if not match:
            raise Misfit("is not a number")
        if len(match["fraction"] or ".") - 1 > self.decimals:
            raise Misfit(f"has more than {self.decimals} decimals")
        if not self._lowest <= self._to_steps(text) <= self._highest:
            raise Misfit(f"is outside its bounds, {self.low} to {self.high}")
        value = float(self._bare(text)) if self.decimals else int(self._bare(text))
        if self._write(value) == text:
            return value
        spelled = _SpelledFloat(value) if self.decimals else _SpelledInt(value)
        spelled.spelling = text
        return spelled

    def _write(self, value: Any) -> str:
        if isinstance(value, _SpelledInt | _SpelledFloat):
            return value.spelling
        if not _is_finite(value):
            raise Misfit("is not a number")
        text = self._format(Decimal(value) if isinstance(value, int) else float(value))
        return text if self.decimals or text != "-0" else "0"

    def _format(self, value: float | Decimal) -> str:
        return f"{value:,.{self.decimals}f}".replace(",", self.thousands)

    def _bare(self, text: str) -> str:
        return text.replace(self.thousands, "")

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        groups = rf"(?:{re.escape(self.thousands)}\d{{3}}){{0,9}}" if self.thousands else ""
        return re.compile(rf"[-+]?\d{{1,28}}{groups}(?P<fraction>\.\d{{1,28}})?", re.ASCII)


@dataclass(frozen=True)
class Choice:
    """One of a list of texts."""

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
            raise Misfit(f"is not one of its options. {suggest(text, self.options)}")
        return text

    def _write(self, value: Any) -> str:
        return str(value)


@dataclass(frozen=True, kw_only=True)
class Text:
    """Free text, of at most `max_length` characters."""

    max_length: int | None = None
    fixed: bool = False

    def __post_init__(self) -> None:
        if self.max_length is not None:
            validate("max_length", self.max_length, PositiveInt)

    def _read(self, text: str) -> str:
        if self.max_length is not None and len(text) > self.max_length:
            raise Misfit(f"is longer than {self.max_length:,} characters")
        return text

    def _write(self, value: Any) -> str:
        return str(value)


Value = Number | Choice | Text


def _is_finite(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
