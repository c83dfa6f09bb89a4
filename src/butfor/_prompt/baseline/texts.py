"""Two versions of a text, with any of their differences undone.

A difference is a sentence that was added, deleted, moved or rewritten, or a run of words within a
sentence that is otherwise the same. So every mixture of the two versions is made of whole phrases.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from butfor._core.spans import shared_length
from butfor._prompt.baseline.sentences import paired_sentences
from butfor._prompt.text.units import UNITS, Span

_MOSTLY_THE_SAME, _NEARLY_THE_SAME = 0.5, 0.8
"""The share of its words that a sentence must keep to be divided, and to be so at a single word."""


class _Slot(NamedTuple):
    """Words that stand in either version, or in both."""

    old: Span | None
    new: Span | None
    difference: int | None = None


class Edit(NamedTuple):
    """A span of the new text, what takes its place, and the differences that this undoes."""

    start: int
    end: int
    text: str
    differences: set[int]


class TextVersions:
    """`number` gives each difference its number, from where it lies in the new text."""

    def __init__(self, old: str, new: str, number: Callable[[Span], int]) -> None:
        self._old, self._new, self._number = old, new, number
        self._slots = list(self._of_sentences())
        self._old_gaps = _gaps(old, [slot.old for slot in self._slots])
        self._new_gaps = _gaps(new, [slot.new for slot in self._slots])
        self._beside: dict[tuple[int, str], list[str]] = defaultdict(list)
        for (left, right), gap in [*self._new_gaps.items(), *self._old_gaps.items()]:
            if left >= 0 and right < len(self._slots):
                self._beside[left, "after"].append(gap)
                self._beside[right, "before"].append(gap)
        shared = self._old_gaps.keys() & self._new_gaps.keys()
        is_respaced = any(self._old_gaps[pair] != self._new_gaps[pair] for pair in shared)
        self._spacing = number((0, 0)) if is_respaced else None

    def edits(self, undone: Collection[int]) -> Iterator[Edit]:
        """One for each stretch between two slots that stay as they are."""
        gaps = (self._new_gaps, self._old_gaps)[:: -1 if self._spacing in undone else 1]
        known = gaps[1] | gaps[0]
        start, text, previous, owners = 0, "", -1, set[int]()
        ending = _Slot(None, (len(self._new), len(self._new)))
        for at, slot in enumerate([*self._slots, ending]):
            if is_undone := slot.difference is not None and slot.difference in undone:
                owners.add(slot.difference or 0)
            if (span := slot.old if is_undone else slot.new) is None:
                continue
            text += known[previous, at] if (previous, at) in known else self._joint(previous, at)
            previous = at
            if is_undone:
                text += self._old[slice(*span)]
                continue
            if text != self._new[start : span[0]]:
                yield self._trimmed(Edit(start, span[0], text, owners or {self._spacing or 0}))
            start, text, owners = span[1], "", set()

    def _joint(self, left: int, right: int) -> str:
        """Between slots that neither version has side by side: the widest gap that either had."""
        if left == -1 or right == len(self._slots):
            edge = len(self._new.lstrip() if left == -1 else self._new.rstrip())
            return self._new[: len(self._new) - edge] if left == -1 else self._new[edge:]
        gaps = [*self._beside[left, "after"], *self._beside[right, "before"]]
        return max(gaps, key=lambda gap: (gap.count("\n"), len(gap)), default=" ")

    def _trimmed(self, edit: Edit) -> Edit:
        """Without the white space at either end that stays."""
        before, after = self._new[edit.start : edit.end], edit.text
        left = min(shared_length(before, after), len(before) - len(before.lstrip()))
        before, after = before[left:], after[left:]
        right = min(shared_length(before[::-1], after[::-1]), len(before) - len(before.rstrip()))
        text = after[: len(after) - right]
        return Edit(edit.start + left, edit.end - right, text, edit.differences)

    def _of_sentences(self) -> Iterator[_Slot]:
        numbers, reached = dict[int, int](), 0
        for was, now, owner in paired_sentences(self._old, self._new):
            reached = now[1] if now else reached
            if was and now:
                yield from self._of_words(was, now)
                continue
            if owner not in numbers:
                numbers[owner] = self._number(now or (reached, reached))
            yield _Slot(was, now, numbers[owner])

    def _of_words(self, was: Span, now: Span) -> Iterator[_Slot]:
        if self._old[slice(*was)] == self._new[slice(*now)]:
            yield _Slot(was, now)
            return
        olds, news = _words(self._old, was), _words(self._new, now)
        old, new = [self._old[a:b] for a, b in olds], [self._new[a:b] for a, b in news]
        matcher = SequenceMatcher(None, old, new, autojunk=False)
        blocks = [(a, b, n) for a, b, n in matcher.get_matching_blocks() if n]
        if matcher.ratio() < _NEARLY_THE_SAME:  # One word in common is then a coincidence.
            is_close = matcher.ratio() >= _MOSTLY_THE_SAME
            last = len(old), len(new)
            blocks = [
                (a, b, n)
                for a, b, n in blocks
                if (is_close and (n > 1 or old[a - 1][-1] == new[b - 1][-1] == "."))
                or (a, b) == (0, 0)
                or (a + n, b + n) == last
            ]
        i = k = 0
        for a, b, size in [*blocks, (len(old), len(new), 0)]:
            if i < a or k < b:
                here = news[k - 1][1] if k else now[0]
                span = _joined(news[k:b])
                yield _Slot(_joined(olds[i:a]), span, self._number(span or (here, here)))
            yield from map(_Slot, olds[a : a + size], news[b : b + size])
            i, k = a + size, b + size


def _words(text: str, within: Span) -> list[Span]:
    start, end = within
    return [(start + a, start + b) for a, b in UNITS["word"](text[start:end])]


def _joined(spans: Sequence[Span]) -> Span | None:
    return (spans[0][0], spans[-1][1]) if spans else None


def _gaps(text: str, spans: Sequence[Span | None]) -> dict[tuple[int, int], str]:
    """What stands between each two slots that are neighbours in this version, and at its ends."""
    present = [(at, span) for at, span in enumerate(spans) if span]
    edges = [(-1, (0, 0)), *present, (len(spans), (len(text), len(text)))]
    return {(a, b): text[left[1] : right[0]] for (a, left), (b, right) in pairwise(edges)}
