"""What the page keeps of every case, to search a run and to compare it with another.

It is made for each result of a long run, so it words as little as it can.
"""

import re
import unicodedata
from collections.abc import Iterator
from hashlib import blake2b
from typing import Any, NamedTuple

from butfor._core.glossary import key_of
from butfor._core.results import FeatureChange, Result, TextChange
from butfor._report.diffs import texts_of
from butfor._report.terms import Terms, heading

PART = 1000
"""Entries are sent this many at a time."""

_ORNAMENT = re.compile(r"(?<=\d),(?=\d{3})|[$£€¥₹](?=\d)")


class Entry(NamedTuple):
    title: str
    words: str
    """What a search looks through."""
    status: str
    is_named: bool
    """Whether its title comes from a column of identifiers."""
    input: str
    """A hash, as are the next two: of what the best answer changes, and of its values too."""
    columns: str
    advice: str


def entry(result: Result, number: int) -> Entry:
    words, changed, moves = list[str](), list[str](), list[str]()
    labelled = (result.glossary or {}).get("columns", {})
    if result.kind == "tabular" and isinstance(result.original, dict):
        given = {str(name): _value(value) for name, value in result.original.items()}
        words += [*given.values(), *_worded_values(result, labelled)]
        original = str(sorted(given.items()))
    else:
        original = " ".join(text for _, text in texts_of(result.original))
        words.append(original)
    for rank, answer in enumerate(result.counterfactuals):
        for change in answer.changes:
            after = _value(change.after)
            # Were the other answers' columns listed too, any column would find every case.
            if rank == 0 and not change.derived:
                changed.append(name := _name(change))
                moves.append(f"{name} {after}")
                words.append(labelled.get(name, {}).get("label", ""))
            elif not isinstance(change.after, str):
                words.append(after)
    words += moves
    words += result.evidence.outputs if result.evidence else ()
    words += [result.reason or ""] * (result.status == "failed")
    is_named = result.id is not None and "id" in result.settings
    hashes = digest(original), digest(str(sorted(changed))), digest(str(sorted(moves)))
    title, text = folded(heading(result, number)), folded(" ".join(words))
    return Entry(title, text, result.status, is_named, *hashes)


def _value(value: Any) -> str:
    """A float to the digits that a page shows of it in full."""
    if type(value) in (int, str):
        return str(value)
    return f"{value:.15g}" if type(value) is float and value == value else key_of(value)


def _worded_values(result: Result, labelled: dict[str, Any]) -> Iterator[str]:
    """The values that read unlike the data's own: named levels and percentages."""
    for name, words in labelled.items():
        value = result.original.get(name)
        if "levels" in words:
            yield words["levels"].get(key_of(value), "")
        if "%" in words.get("format", "") and isinstance(value, float):
            yield Terms.of(result).value(name, value)


def _name(change: FeatureChange | TextChange) -> str:
    if isinstance(change, FeatureChange):
        return key_of(change.feature)
    return change.slot or change.before


def folded(text: str) -> str:
    """As `filters.js` folds what is typed."""
    return _ORNAMENT.sub("", " ".join(unicodedata.normalize("NFKC", text).lower().split()))


def digest(text: str) -> str:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=6).hexdigest()
