"""Which items of an old sequence became which of a new one."""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from difflib import SequenceMatcher

Pair = tuple[int | None, int | None]
"""Positions in the old and the new sequence. None marks an addition or a deletion."""

RELATED = 0.3
"""The least similarity at which one item is taken for a rewording of another."""
_REACH = 25
"""How far from the diagonal a rewording is sought, which keeps a total rewrite quick."""


def aligned(
    old: Sequence[Hashable], new: Sequence[Hashable], similarity: Callable[[int, int], float]
) -> Iterator[Pair]:
    """Equal items first, and between them the most similar ones, all in reading order."""
    for tag, i, j, k, m in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if tag == "equal":
            yield from zip(range(i, j), range(k, m), strict=True)
            continue
        for a, b in [*_rewordings(range(i, j), range(k, m), similarity), (j, m)]:
            yield from ((at, None) for at in range(i, a))
            yield from ((None, at) for at in range(k, b))
            yield from [(a, b)] if a < j else ()
            i, k = a + 1, b + 1


def moves(
    pairs: Sequence[Pair], old: Sequence[Hashable], new: Sequence[Hashable]
) -> dict[int, int]:
    """For each addition that is a deleted item elsewhere, the position of that among the pairs."""
    deleted = {old[a]: at for at, (a, b) in enumerate(pairs) if a is not None and b is None}
    added = ((at, new[b]) for at, (a, b) in enumerate(pairs) if a is None and b is not None)
    return {at: deleted.pop(item) for at, item in added if item in deleted}


def words_of(text: str) -> set[str]:
    """Scripts from Thai on put no spaces between words, so there each character counts."""
    return set(re.findall(r"[^\W\u0e00-\U0003ffff]+|\w", text.casefold()))


def overlap(left: set[str], right: set[str]) -> float:
    return 2 * len(left & right) / max(1, len(left) + len(right))


def _rewordings(
    old: range, new: range, similarity: Callable[[int, int], float]
) -> list[tuple[int, int]]:
    def near(a: int) -> range:
        middle = (a - old.start) * len(new) // len(old)
        reach = _REACH + len(new) // len(old)
        return new[max(0, middle - reach) : middle + reach]

    scored = sorted((-similarity(a, b), a, b) for a in old for b in near(a))
    chosen: list[tuple[int, int]] = []
    for score, a, b in scored:
        if -score >= RELATED and all((a - x) * (b - y) > 0 for x, y in chosen):
            chosen.append((a, b))
    return sorted(chosen)
