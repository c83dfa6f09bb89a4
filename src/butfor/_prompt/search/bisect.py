"""Candidates for a model that has so far repeated itself: one sample then judges a variant.

Repeatability is never taken on trust. It only makes the guesses cheap, and each is confirmed like
any other. Once stray outputs are more than rare, it gives way to the search that allows for noise.
"""

from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

from butfor._prompt.search.locate import FEW_PARTS
from butfor._prompt.search.trials import Trials
from butfor._prompt.text.masking import NOTHING, Mask
from butfor._prompt.text.prompt import Part

_GROUPS, _CUTS = 8, 4
"""A round tries so many groups once, or so many cuts twice, which keeps a server busy."""
_LOOKS_AT_A_PART, _LOOKS_BEFORE_GIVING_UP = 2, 4
"""Samples for each variant where one stray output would lose an answer, and lose the only one."""
_STARTS = 3
"""So many false leads show that stray outputs are not rare."""


class _FalseLeadError(Exception):
    """A mask that seemed to work, on one sample, does not."""


class NoiseError(Exception):
    """The samples of a variant disagree too often for one to judge by."""


def bisect(trials: Trials, pool: Sequence[Part], *, thorough: bool) -> Mask | None:
    """A working mask that no part can leave, if there is one. Raises `NoiseError` if unsure.

    A stray output can lead to a group that does not work. Once that is known, it starts again.
    """
    for _ in range(_STARTS):
        with suppress(_FalseLeadError):
            mask = _working_mask(trials, pool, thorough)
            return mask and _smallest(trials, sorted(mask))
    raise NoiseError


def _working_mask(trials: Trials, pool: Sequence[Part], thorough: bool) -> Mask | None:
    groups = _groups(pool)
    looks = _LOOKS_AT_A_PART if len(groups) == len(pool) else 1
    return (
        _first_working(trials, groups, looks)
        or _first_working(trials, [frozenset(pool)], trials.telling_run)
        or _first_working(trials, groups, _LOOKS_BEFORE_GIVING_UP if thorough else looks)
    )


def _smallest(trials: Trials, parts: list[Part]) -> Mask:
    """Narrow down to the group that works alone, and then keep only the parts that it needs."""
    while len(parts) > 1 and (group := _working_group(trials, parts)):
        parts = sorted(group)
    needed = NOTHING
    # A diffuse cause would cost a search for each of its many parts.
    while parts and len(needed) < FEW_PARTS:
        parts = parts[: _shortest_start(trials, needed, parts)]
        needed = needed.union(parts[-1:])
        parts = parts[:-1]
    return needed.union(parts)


def _working_group(trials: Trials, parts: list[Part]) -> Mask | None:
    """Where no group works and the whole does, noise is likelier than parts that must all go."""
    groups = _groups(parts)
    if group := _first_working(trials, groups):
        return group
    if not _first_working(trials, [frozenset(parts)], trials.telling_run):
        raise _FalseLeadError
    return _first_working(trials, groups, _LOOKS_AT_A_PART)


def _shortest_start(trials: Trials, base: Mask, parts: list[Part]) -> int:
    """How many of the first parts must join `base` for it to work. All of them are enough."""
    low, high = (0 if base else 1), len(parts)
    while low < high:
        lengths = sorted({low + (high - low) * index // _CUTS for index in range(_CUTS)})
        masks = [base.union(parts[:length]) for length in lengths]
        working = _first_working(trials, masks, _LOOKS_AT_A_PART)
        high = high if working is None else lengths[masks.index(working)]
        low = max((length + 1 for length in lengths if length < high), default=high)
    return high


def _groups(parts: Sequence[Part]) -> list[Mask]:
    """Passages of about equal length, or each part alone where there are few."""
    return passages(parts, FEW_PARTS if len(parts) <= FEW_PARTS else _GROUPS)


def passages(parts: Sequence[Part], most: int) -> list[Mask]:
    count = min(len(parts), most)
    edges = [len(parts) * index // count for index in range(count + 1)]
    return [frozenset(parts[start:end]) for start, end in pairwise(edges)]


def _first_working(trials: Trials, masks: list[Mask], looks: int = 1) -> Mask | None:
    """Where several seem to work, or one has a stray output, more samples settle it."""
    trials.top_up_each(masks, looks)
    if len(working := _working(trials, masks)) > 1:
        trials.top_up_each(working, _LOOKS_AT_A_PART)
    trials.top_up_each(filter(trials.strays, masks), trials.telling_run)
    if not trials.seems_repeatable:
        raise NoiseError
    return next(iter(_working(trials, masks)), None)


def _working(trials: Trials, masks: list[Mask]) -> list[Mask]:
    return [mask for mask in masks if trials.of(mask).mean() < trials.level]
