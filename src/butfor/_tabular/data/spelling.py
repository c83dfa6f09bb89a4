"""Levels and labels that differ only in how they are written: case, spaces, zeros or type."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from butfor._core.plain import is_missing, plain
from butfor._files.tables.numerals import numeral
from butfor._tabular.data.guesses import some

_MOST_LISTED = 6
"""A few respellings show what the rest are like."""

_MISSING_WORDS = frozenset({"na", "n/a", "#n/a", "<na>", "nan", "null", "none"})
"""`pandas.read_csv` makes missing values of these, so a model is often fitted without them."""

YES, NO = frozenset({"1", "true", "t", "yes", "y"}), frozenset({"0", "false", "f", "no", "n"})


def folded(value: Any) -> str:
    """A value less its case and spaces. A file can also give "3" for 3, or "true" for True."""
    whole = isinstance(value, float) and value.is_integer()
    text = unicodedata.normalize("NFKC", str(int(value) if whole else value))  # é has two forms.
    return "".join(text.split()).casefold()


def unpadded(value: Any) -> str:
    """Like `folded`, and without the zeros before a code, which spreadsheets drop."""
    return re.sub(r"^0+(?=\d+$)", "", folded(value))


def says_missing(value: Any) -> bool:
    return isinstance(value, str) and folded(value) in _MISSING_WORDS


def _amount(value: Any) -> float | None:
    """The number that a table's reader makes of a text such as "$10" or "2.50"."""
    if not isinstance(value, str):
        return float(value) if isinstance(value, int | float) else None
    read = numeral(value.strip())
    return float(read.value(".")) if "." in read.marks else None


def _truth(value: Any) -> bool | None:
    return None if folded(value) not in YES | NO else folded(value) in YES


class Spellings:
    """Finds the level that a value spells. Of levels that differ only in case, the first."""

    def __init__(self, levels: Iterable[Any], values: Iterable[Any] = ()) -> None:
        """`values` are those of the whole column: F is false beside T, and not beside M."""
        self._levels: dict[str, Any] = {}
        for level in levels:
            self._levels.setdefault(folded(level), level)
        words = (each for each in chain(self._levels, values) if not says_missing(each))
        self._are_truths = all(_truth(each) is not None for each in words)
        self._indexes: dict[Callable[[Any], Any], dict[Any, Any]] = {}

    def find(self, value: Any) -> Any:
        """None if there is none."""
        if folded(value) in self._levels:
            return self._levels[folded(value)]
        if (level := self._only(unpadded, value)) is not None:
            return level
        if self._are_truths:
            return self._only(_truth, value)
        level = self._only(_amount, value)
        # Two texts, such as "10 kg" and "10 lb", differ.
        return level if isinstance(level, str) != isinstance(value, str) else None

    def _only(self, key: Callable[[Any], Any], value: Any) -> Any:
        """The one level with the value's key. "01" and "001" may differ, and 1 is then neither."""
        if key not in self._indexes:
            index: dict[Any, Any] = {}
            for level in self._levels.values():
                index[key(level)] = None if key(level) in index else level
            self._indexes[key] = index | {None: None}
        return self._indexes[key].get(key(value))


def usual_spellings(values: Iterable[Any] | pd.Series) -> dict[Any, Any]:
    """Each text that a commoner one equals but for case and spaces, with that one."""
    counts = pd.Series(values).value_counts(sort=False)
    texts = [(text, n) for text, n in zip(plain(counts.index), counts, strict=True) if n]
    commonest: dict[str, Any] = {}
    return {
        text: usual
        for text, _ in sorted(texts, key=lambda pair: (-pair[1], str(pair[0])))
        if isinstance(text, str) and (usual := commonest.setdefault(folded(text), text)) != text
    }


def as_classes(labels: np.ndarray[Any, Any], classes: list[Any]) -> dict[Any, Any]:
    """Each label that is no class but spells one, with that class."""
    spelled = {folded(label): label for label in classes}
    strays = [label for label in plain(pd.unique(labels)) if label not in classes]
    return {label: spelled[folded(label)] for label in strays if folded(label) in spelled}


def respelled(labels: np.ndarray[Any, Any], spellings: dict[Any, Any]) -> np.ndarray[Any, Any]:
    if not spellings:
        return labels
    return np.array([spellings.get(label, label) for label in plain(labels)], dtype=object)


def listed(spellings: dict[Any, Any]) -> str:
    pairs = (f"{given!r} as {shown(read)}" for given, read in spellings.items())
    return some(pairs, _MOST_LISTED)


def shown(level: Any) -> str:
    return "a missing value" if is_missing(level) else repr(level)
