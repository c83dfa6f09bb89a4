"""A result's columns, values and classes in its glossary's words, or else in plain ones."""

import math
import re
import unicodedata
from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR
from functools import lru_cache
from typing import Any

from butfor._core.glossary import Glossary, NumberFormat, key_of, number_format
from butfor._core.plain import is_missing
from butfor._core.results import Counterfactual, FeatureChange, Result
from butfor._report import figures
from butfor._report.figures import is_number

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_WORD_BREAK = re.compile(r"[_\s]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_CODES = {"id", "key", "no", "nr", "number", "ref", "code", "zip", "zipcode", "postcode", "phone"}
_YEARS = {"year", "yr", "vintage", "built", "born", "since"}
_ABBREVIATIONS = {"id", "dti", "ltv", "cltv", "pti", "dscr", "fico", "bmi", "gpa"}
_CALENDAR = range(1500, 2200)


class Terms:
    def __init__(
        self, glossary: Glossary, answers: Sequence[Counterfactual] = (), *, spaced: bool = False
    ) -> None:
        """With `spaced`, a column without a label has its name written as words."""
        self._glossary, self._answers, self._spaced = glossary, answers, spaced

    @classmethod
    def of(cls, result: Result, *, spaced: bool = False) -> "Terms":
        return cls(Glossary.of(result), result.counterfactuals, spaced=spaced)

    def _entry(self, column: Any) -> dict[str, Any]:
        return self._glossary.columns.get(key_of(column), {})

    def label(self, column: Any) -> str:
        name = f"column {column}" if is_number(column) else str(column)
        name = as_words(name) if self._spaced else name
        return str(self._entry(column).get("label", name))

    def verb(self, column: Any, plain: str) -> str:
        return str(self._entry(column).get("verbs", {}).get(plain, plain))

    def are_quantities(self, column: Any, *items: Any) -> bool:
        """Whether these values can be more or less than each other, as codes cannot."""
        is_coded = self._entry(column).get("coded")
        return not is_coded and all(self._name(column, item) is None for item in items)

    def is_only_quantities(self, column: Any) -> bool:
        """Whether no number of the column is a code."""
        return not (self._entry(column).get("coded") or self._entry(column).get("levels"))

    def class_name(self, label: Any) -> str | None:
        """None for a class, such as 0 or True, whose name tells a reader nothing."""
        telling = isinstance(label, str) and not label.isdigit()
        return self._glossary.classes.get(key_of(label), label if telling else None)

    def outcome(self, label: Any) -> str:
        """A class as it stands in a sentence."""
        if name := self.class_name(label):
            return f'"{name}"'
        if column := self._glossary.outcome:
            return f"{self.label(column)} = {key_of(label)}"
        return str(label) if isinstance(label, bool) else f"class {key_of(label)}"

    def value(self, column: Any, item: Any, beside: Any = None) -> str:
        """A value that is only reported. Rounding keeps it apart from the one `beside` it."""
        if (name := self._name(column, item)) is not None:
            return name
        marks = [beside] if is_number(beside) else []
        # The row's own value reads the same wherever it stands, and unlike any that is advised.
        for answer in self._answers:
            for change in (*answer.changes, *answer.minimum):
                if isinstance(change, FeatureChange) and change.feature == column:
                    marks += self._marks(change) if _is_from(change, item) else []
        return self._stated(column, item, marks)

    def _stated(self, column: Any, number: Any, marks: list[Any]) -> str:
        return self._with_unit(column, figures.stated(number, self._form(column, number), marks))

    def _marks(self, change: FeatureChange) -> list[Any]:
        """What the rounded ends of a change between numbers must not reach."""
        before, after = change.before, change.after
        if not change.derived:
            return [after]
        form = self._form(change.feature, before)
        shared = {figures.rounded(before, form)} & {figures.rounded(after, form)}
        return [(before + after) / 2, *shared]

    def ends(self, change: FeatureChange) -> tuple[str, str]:
        """A change's values, before and after."""
        column, before, after = change.feature, change.before, change.after
        if change.derived and self.are_quantities(column, before, after):
            marks = self._marks(change)
            return self.value(column, before, marks[0]), self._stated(column, after, marks)
        if (new := self._name(column, after)) is None:
            new = self._with_unit(column, figures.advised(after, before, self._form(column, after)))
        return self.value(column, before, after), new

    def step(self, column: Any, size: float) -> str:
        """The size of a typical change, with its sign, to about three digits."""
        form = number_format(self._entry(column).get("format", ","))
        rounded = float(figures.figure(size).replace(",", ""))
        shown = "+" * (size > 0) + self._with_unit(column, figures.stated(rounded, form))
        # From 50% to 30% is 20 points. "-20%" would be read as a fifth less.
        return re.sub(r" ?%$", " point" if re.fullmatch(r".1 ?%", shown) else " points", shown)

    def span(self, column: Any, low: float, high: float, inside: float) -> str:
        """A range of values that are all accepted, rounded inward."""
        form = self._form(column, inside)
        first, last = (
            self._with_unit(column, figures.inward(end, inside, form, rounding))
            if math.isfinite(end)
            else None
            for end, rounding in ((low, ROUND_CEILING), (high, ROUND_FLOOR))
        )
        if first and last:
            return "" if first == last else f"from {first} to {last}"
        return f"from {first} up" if first else f"up to {last}" if last else ""

    def _name(self, column: Any, item: Any) -> str | None:
        """The text for anything but a quantity."""
        if name := self._entry(column).get("levels", {}).get(key_of(item)):
            return str(name)
        if is_missing(item):
            return "not on record" if self._spaced else "(missing)"
        return None if is_number(item) else str(item)

    def _form(self, column: Any, number: Any) -> NumberFormat:
        entry = self._entry(column)
        if "format" in entry:
            return number_format(entry["format"])
        words = _words_of(str(column))
        is_year = bool(_YEARS.intersection(words)) and number in _CALENDAR
        is_code = "coded" in entry or (bool(_CODES.intersection(words[-1:])) and number % 1 == 0)
        return NumberFormat(commas="unit" in entry or not (is_year or is_code))

    def _with_unit(self, column: Any, number: str) -> str:
        unit = self._entry(column).get("unit")
        if isinstance(unit, list):
            unit = unit[number != "1"]
        if not unit:
            return number
        if len(unit) <= 3 and unicodedata.category(unit[-1]) == "Sc":
            return re.sub(r"\d", lambda digit: f"{unit}{digit[0]}", number, count=1)
        return f"{number}{'' if unit == '%' else ' '}{unit}"


def _is_from(change: FeatureChange, number: Any) -> bool:
    return is_number(change.before) and is_number(change.after) and change.before == number


def as_words(name: Any) -> str:
    """A name such as LoanAmount as words. Abbreviations have capitals."""
    parts = filter(None, _WORD_BREAK.split(str(name)))
    return " ".join(map(_cased, parts))


def _cased(word: str) -> str:
    if word.lower() in _ABBREVIATIONS:
        return word.upper()
    return word.lower() if word.istitle() else word


@lru_cache(maxsize=1024)
def _words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def identifier(value: Any) -> str:
    """An identifier, never in a quantity's format."""
    return " / ".join(map(identifier, value)) if isinstance(value, list) else key_of(value)


def heading(result: Result, number: int | None) -> str:
    """What a result is listed under: its identifier, or else its place in the run."""
    if result.id is None:
        return "" if number is None else f"Input {number:,}"
    if (column := result.settings.get("id")) is not None:
        return f"{Terms.of(result).label(column)} {identifier(result.id)}"
    return f"Row {identifier(result.id)}"
