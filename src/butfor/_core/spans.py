"""Text edits as character spans."""

import difflib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any

from butfor._core.results import TextChange
from butfor._core.words import pieces


def apply_changes(text: str, changes: Iterable[TextChange]) -> str:
    """The text with each of the changes, which must not overlap, made."""
    parts, position = [], 0
    for change in sorted(changes, key=lambda change: (change.start, change.end)):
        parts += [text[position : change.start], change.after]
        position = change.end
    return "".join([*parts, text[position:]])


def diff_words(before: str, after: str) -> tuple[TextChange, ...]:
    """The whole words, numbers and marks that differ, as spans of `before`."""
    old, new = pieces(before), pieces(after)
    starts = [0, *accumulate(map(len, old))]
    matcher = difflib.SequenceMatcher(None, old, new, autojunk=False)
    return tuple(
        TextChange(starts[i], starts[j], "".join(old[i:j]), "".join(new[k:m]))
        for tag, i, j, k, m in matcher.get_opcodes()
        if tag != "equal"
    )


def shared_length(left: Sequence[Any], right: Sequence[Any]) -> int:
    """How far two sequences agree from their start."""
    pairs = enumerate(zip(left, right, strict=False))
    return next((i for i, (a, b) in pairs if a != b), min(len(left), len(right)))


def joined_changes(
    text: str, changes: Iterable[TextChange], bridges: Callable[[str], bool]
) -> list[TextChange]:
    """With two changes of a slot made one wherever `bridges` accepts the text between them."""
    joined: list[TextChange] = []
    for change in changes:
        last = joined[-1] if joined else None
        if last and last.slot == change.slot and bridges(kept := text[last.end : change.start]):
            before, after = text[last.start : change.end], last.after + kept + change.after
            joined[-1] = replace(last, end=change.end, before=before, after=after)
        else:
            joined.append(change)
    return joined
