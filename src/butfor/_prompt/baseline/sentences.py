"""Which sentences of an old text became which of a new one."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from butfor._prompt.baseline.alignment import aligned, moves, overlap, words_of
from butfor._prompt.text.units import UNITS, Span, trimmed


class Sentences(NamedTuple):
    """Spans of the two versions. The two ends of a move have the same `owner`."""

    old: Span | None
    new: Span | None
    owner: int


def paired_sentences(old: str, new: str) -> list[Sentences]:
    olds, news = (trimmed(text, UNITS["sentence"](text)) for text in (old, new))
    before = [" ".join(old[a:b].split()) for a, b in olds]
    after = [" ".join(new[a:b].split()) for a, b in news]
    old_words, new_words = list(map(words_of, before)), list(map(words_of, after))
    pairs = list(aligned(before, after, lambda a, b: overlap(old_words[a], new_words[b])))
    moved = moves(pairs, before, after)
    found = [
        Sentences(None if a is None else olds[a], None if b is None else news[b], moved.get(at, at))
        for at, (a, b) in enumerate(pairs)
    ]
    kept = set(moved.values())
    return list(_in_place_of(_with_splits(found, kept, old, new), kept))


def _with_splits(found: list[Sentences], moved: set[int], old: str, new: str) -> list[Sentences]:
    """One version can have two sentences for the other's one, if only by an abbreviation."""

    def belongs(lone: Sentences, pair: Sentences) -> bool:
        """Whether half of its words are among those that the pair's other version has extra."""
        words, was, now = (
            words_of(text[slice(*span)]) if span else set()
            for text, span in [
                (old, lone.old) if lone.old else (new, lone.new),
                (old, pair.old),
                (new, pair.new),
            ]
        )
        extra = now - was if lone.old else was - now
        return 2 * len(words & extra) >= len(words) > 0

    merged: list[Sentences] = []
    for one in found:
        while merged and _is_pair(last := merged[-1]) != _is_pair(one):
            if moved & {last.owner, one.owner} or not belongs(*sorted([last, one], key=_is_pair)):
                break
            one = Sentences(_over(last.old, one.old), _over(last.new, one.new), last.owner)
            merged.pop()
        merged.append(one)
    return merged


def _in_place_of(found: list[Sentences], moved: set[int]) -> Iterator[Sentences]:
    """As many sentences added as were deleted at that spot are rewordings, however unlike."""
    for is_lone, run in groupby(found, lambda one: not (_is_pair(one) or one.owner in moved)):
        own = list(run)
        deleted, added = [one for one in own if one.old], [one for one in own if one.new]
        if is_lone and len(deleted) == len(added):
            own = [was._replace(new=now.new) for was, now in zip(deleted, added, strict=True)]
        yield from own


def _is_pair(one: Sentences) -> bool:
    return bool(one.old and one.new)


def _over(first: Span | None, second: Span | None) -> Span | None:
    return (first[0], second[1]) if first and second else first or second
