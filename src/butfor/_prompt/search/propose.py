"""Candidate explanations, likeliest first. They are guesses until `Claims.confirm` passes them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

from butfor._prompt.search.bisect import NoiseError, bisect
from butfor._prompt.search.locate import FEW_PARTS, locate
from butfor._prompt.search.trials import CLEAR, LIKELY, STEPS_A_LOOK, Trials
from butfor._prompt.text.masking import NOTHING, Mask
from butfor._prompt.text.prompt import Part

_EFFORT_OF_A_GLANCE, _EFFORT_FOR_PARTNERS, _EFFORT_AT_LAST = 0.5, 2, 3
"""Multiples of the usual patience: at first, where more parts must exist, and before giving up."""
_RESERVES_TO_SPARE = 16
"""Looking harder and shrinking both stop in time to confirm a large mask, even a narrow one."""
_STEPS_TO_RECHECK = 4
"""Fresh samples for a mask that all the later stages would build on."""
_FIRST_CHUNKS, _MOST_CHUNKS = 4, 16
"""Finer chunks differ too little for a race to tell them apart."""
_STEPS_A_HEAT = 3
"""For each variant in a round of a race. The whole race takes twice its first round."""


def propose(trials: Trials, pool: Sequence[Part], *, thorough: bool) -> Iterator[Mask]:
    """Build a mask up from parts that matter, and failing that, cut a working one down.

    With `thorough`, go on to look harder, and in the end settle for a mask of any size.
    """
    if trials.seems_repeatable:
        with suppress(NoiseError):
            if mask := bisect(trials, pool, thorough=thorough):
                yield mask
            if trials.seems_repeatable and not (mask and thorough):
                return
    collector = _Collector(trials, pool)
    yield from collector.candidates(effort=1)
    if (whole := collector.working_mask()) is None:
        return
    trail = _shrink(trials, whole)
    if len(trail[-1]) <= FEW_PARTS:
        yield _prune(trials, trail[-1])
    if thorough:
        yield from collector.candidates(_EFFORT_AT_LAST, spare=_RESERVES_TO_SPARE * trials.reserve)
        yield from reversed(trail)


class _Collector:
    """Looks for the next part in two ways, and starts with the one that last succeeded.

    Masking a part may lower the trait. Parts that must all go show nothing that way; but with
    everything masked, restoring any one of them brings the trait back.
    """

    def __init__(self, trials: Trials, pool: Sequence[Part]) -> None:
        self._trials, self._pool = trials, pool
        self._restores = False
        self._chosen = NOTHING

    def candidates(self, effort: int, spare: int = 0) -> Iterator[Mask]:
        """`spare` is how many samples to leave for what comes after."""
        tried = []
        while self._add_part(effort, spare):
            if self._is_promising() or self._trials.seems_to_work(self._chosen):
                tried.append(_prune(self._trials, self._chosen))
                yield tried[-1]
        # With nothing clearer in sight, a candidate that narrowly failed gets a longer test.
        yield from (mask for mask in dict.fromkeys(tried) if self._trials.margin(mask) > LIKELY)

    def _is_promising(self) -> bool:
        """A first part that stood out by being masked needs no second look before its test."""
        trials, chosen = self._trials, self._chosen
        is_first = len(chosen) == 1 and not self._restores
        return is_first and chosen in trials.seen and trials.margin(chosen) > 0

    def _add_part(self, effort: int, spare: int) -> bool:
        ways: list[tuple[bool, float]] = [(self._restores, effort), (not self._restores, effort)]
        if effort == 1 and not self._restores:  # A glance finds most single parts.
            ways = [(False, _EFFORT_OF_A_GLANCE), *reversed(ways)]
        for restores, wanted in ways:
            if not self._trials.affords(spare):
                break
            base = self.working_mask() if restores else self._chosen
            rest = [part for part in self._pool if part not in self._chosen]
            rest = [part for part in rest if base is not None and (part in base) == restores]
            if base is None or not rest:
                continue
            # Once restoring has found a part, those that must go with it are worth more effort.
            raised = max(wanted, _EFFORT_FOR_PARTNERS) if restores and self._restores else wanted
            part = rest[0] if len(rest) == 1 else locate(self._trials, base, rest, raised, spare)
            if part is not None:
                self._restores = restores
                self._chosen |= {part}
                return True
        return False

    def working_mask(self) -> Mask | None:
        """The whole pool if masking it seems to work, or else the best group tried so far."""
        trials, whole = self._trials, frozenset(self._pool)
        # Much rides on this estimate, so each time that it is needed it gets more samples.
        trials.draw({whole: _STEPS_TO_RECHECK * trials.step})
        if trials.seems_to_work(whole):
            return whole
        tried = [mask for mask in trials.seen if mask and mask < whole and trials.margin(mask) > 0]
        best = max(tried, key=trials.margin, default=None)
        return best if best and _clearly_works(trials, best) else None


def _clearly_works(trials: Trials, winner: Mask) -> bool:
    trials.draw({winner: _STEPS_TO_RECHECK * trials.step})  # The best of many was partly lucky.
    return trials.seems_to_work(winner, CLEAR)


def _prune(trials: Trials, mask: Mask) -> Mask:
    for part in sorted(mask):
        if len(mask) == 1 or not trials.affords(trials.reserve + STEPS_A_LOOK * trials.step):
            break
        if trials.seems_to_work(mask - {part}, CLEAR):
            mask -= {part}
    return mask


def _shrink(trials: Trials, mask: Mask) -> list[Mask]:
    """Where no part stands out: ever smaller masks, each less the chunk that mattered least."""
    trail, chunks = [mask], _FIRST_CHUNKS
    spare, heat = _RESERVES_TO_SPARE * trials.reserve, _STEPS_A_HEAT * trials.step
    while len(mask) > 1 and trials.affords(spare + 2 * chunks * heat + 1):
        parts = sorted(mask)
        edges = sorted({len(parts) * index // chunks for index in range(chunks + 1)})
        best = _race(trials, [mask.difference(parts[a:b]) for a, b in pairwise(edges)])
        if _clearly_works(trials, best):
            trail.append(mask := best)
        elif chunks >= min(len(mask), _MOST_CHUNKS):
            break
        else:
            chunks *= 2
    return trail


def _race(trials: Trials, masks: list[Mask]) -> Mask:
    """The variant with the lowest mean, by successive halving."""
    while len(masks) > 1:
        trials.draw(dict.fromkeys(masks, _STEPS_A_HEAT * trials.step))
        masks = sorted(masks, key=lambda mask: trials.of(mask).mean())[: len(masks) // 2]
    return masks[0]
