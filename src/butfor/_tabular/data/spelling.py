"""Levels and labels that differ only in their case or their spaces."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from butfor._core.plain import is_missing, plain
from butfor._tabular.data.guesses import some

_MOST_LISTED = 6
"""A few respellings show what the rest are like."""

_MISSING_WORDS = frozenset({"na", "n/a", "#n/a", "<na>", "nan", "null", "none"})
"""`pandas.read_csv` makes missing values of these, so a model is often fitted without them."""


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


class Spellings:
    """Finds the level that a value spells. Of levels that differ only in case, the first."""

    def __init__(self, levels: Iterable[Any]) -> None:
        self._levels: dict[str, Any] = {}
        for level in levels:
            self._levels.setdefault(folded(level), level)
        self._codes: dict[str, Any] = {}
        for level in self._levels.values():
            # "01" and "001" may be different codes, and 1 then spells neither.
            self._codes[unpadded(level)] = None if unpadded(level) in self._codes else level

    def find(self, value: Any) -> Any:
        """None if there is none."""
        return self._levels.get(folded(value), self._codes.get(unpadded(value)))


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
