"""The sequential search: check the trait, propose, confirm, refine, and check each part."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress

from butfor._core.deadlines import TimeLimitError
from butfor._prompt.sampling.sampler import BudgetSpentError
from butfor._prompt.sampling.variants import Variants
from butfor._prompt.search.aids import Aids
from butfor._prompt.search.causes import Cause, Ending
from butfor._prompt.search.claims import Claims
from butfor._prompt.search.propose import propose
from butfor._prompt.search.trials import CLEAR, Trials
from butfor._prompt.statistics.betting import ErrorBudget
from butfor._prompt.statistics.scale import Scale
from butfor._prompt.text.masking import NOTHING, Mask
from butfor._prompt.text.parts import Parts
from butfor._prompt.text.prompt import Part

MOST_PARTS_CHECKED = 12
"""Each part's test costs about as much as the explanation's own, so larger ones go untested."""
_MOST_PARTS_VARIED = 3
"""Sparing each part in turn starts a search for each, so a larger explanation is spared whole."""
_MOST_ATTEMPTS = 3
"""Several stages can propose one candidate, whose test would else take the whole budget."""
_SHARE_FOR_REPAIRS = 1 / 5
"""Of the budget: a repair takes one test or a few, where the search takes many."""


def sequential(
    variants: Variants, parts: Parts, scale: Scale, errors: ErrorBudget, count: int, aids: Aids
) -> tuple[list[Cause], Ending]:
    trials = Trials(variants, scale)
    claims = Claims(trials, errors, aids.guard)
    search = _SequentialSearch(trials, claims, parts, count, aids)
    ending: Ending
    for_repairs = int(variants.sampler.left * _SHARE_FOR_REPAIRS) if aids.repairs else 0
    with variants.sampler.holding_back(for_repairs):
        try:
            ending = claims.check_original() or search.run()
        except BudgetSpentError:
            ending = "budget_spent"
        except TimeLimitError:
            ending = "time_limit"
        with suppress(BudgetSpentError, TimeLimitError):
            search.check_parts()
    with suppress(BudgetSpentError, TimeLimitError):
        search.repair()
    return search.causes, ending


class _SequentialSearch:
    def __init__(
        self, trials: Trials, claims: Claims, parts: Parts, count: int, aids: Aids
    ) -> None:
        self._aids, self._unguarded = aids, trials.variants.unguarded
        self._trials, self._claims, self._parts, self._count = trials, claims, parts, count
        self._wanted = count
        self._attempts: Counter[Mask] = Counter()
        self.causes: list[Cause] = []

    @property
    def _useful(self) -> int:
        """How many explanations leave the user's question alone."""
        return sum(not self._aids.changes_question(cause) for cause in self.causes)

    def run(self) -> Ending:
        self._explore(self._parts.top, level=0)
        if len(self.causes) < self._count:
            self._explore(self._parts.last_resort(c.mask for c in self.causes), level=0)
        elif not self._useful and self._aids.question:
            self._wanted += 1  # Any word of a question can be a cure, so the rest gets a turn.
            self._explore(self._aids.question.spared(self._parts.top), level=0)
        are_small = all(len(cause.mask) <= MOST_PARTS_CHECKED for cause in self.causes)
        if len(self.causes) >= self._count and (are_small or not self._trials.cut_short):
            return "count_reached"
        # A candidate that still looks good was neither proved nor refuted.
        tested = (mask for mask in self._attempts if mask not in self._unguarded)
        undecided = any(self._trials.margin(mask) > CLEAR for mask in tested)
        if self._trials.cut_short or (undecided and not self.causes):
            return "budget_spent"
        return "search_complete" if self.causes else "no_cause"

    def _explore(self, pool: Sequence[Part], level: int) -> None:
        """Find explanations within the pool, and then finer ones within each of them.

        A new explanation must leave alone at least one part of each known one. So the search is
        repeated for each way of sparing a part of each: Reiter's tree of hitting sets.
        """
        known: list[Mask] = []
        exhausted: list[Mask] = []
        queue, queued = deque([NOTHING]), {NOTHING}
        while queue and not (known and len(self.causes) >= self._wanted):
            spared = queue.popleft()
            if any(empty <= spared for empty in exhausted):
                continue
            mask = next((mask for mask in known if not mask & spared), None)
            if mask is None:
                mask = self._find([part for part in pool if part not in spared])
                if mask is None:
                    exhausted.append(spared)
                    continue
                known.append(mask)
                self._refine(mask, level + 1)
            ways = [spared | {part} for part in sorted(mask)]
            for way in ways if len(ways) <= _MOST_PARTS_VARIED else [spared | mask]:
                if way not in queued:
                    queued.add(way)
                    queue.append(way)

    def _find(self, pool: Sequence[Part]) -> Mask | None:
        """A mask that meets the goal. One that fails the guard is returned too, to be spared."""
        for mask in self._candidates(pool) if pool else ():
            if mask in self._unguarded or self._accept(mask) or mask in self._unguarded:
                return mask
        return None

    def _candidates(self, pool: Sequence[Part]) -> Iterator[Mask]:
        """With a logged answer to go by, samples are spent on guessing only if that led nowhere."""
        if ranking := self._aids.ranking:
            ranking.rank(pool)
            rest = self._aids.question.spared(pool) if self._aids.question else pool
            for parts in filter(None, (rest, pool)):
                yield from (mask for mask in ranking.guesses(parts) if not self._attempts[mask])
        if not (ranking and self._useful):
            yield from propose(self._trials, pool, thorough=not self.causes)

    def _accept(self, mask: Mask) -> bool:
        """Confirm a new explanation, which replaces any that it is a smaller form of."""
        known = any(_covers(mask, cause.mask) for cause in self.causes)
        if known or mask in self._unguarded or self._attempts[mask] >= _MOST_ATTEMPTS:
            return False
        self._attempts[mask] += 1
        if cause := self._claims.confirm(mask):
            self.causes = [c for c in self.causes if not _covers(c.mask, mask)] + [cause]
        return cause is not None

    def check_parts(self) -> None:
        """Test whether each part is needed. That can also reveal a smaller explanation."""
        checked: set[Mask] = set()
        while waiting := [cause for cause in self.causes if cause.mask not in checked]:
            mask = waiting[0].mask
            checked.add(mask)
            if 1 < len(mask) <= MOST_PARTS_CHECKED:
                self._claims.check_parts(waiting[0])
                smaller = max((mask - {part} for part in sorted(mask)), key=self._trials.margin)
                if self._trials.margin(smaller) > CLEAR:
                    self._accept(smaller)

    def repair(self) -> None:
        """Put in each explanation's place the first repair that is confirmed, if one is."""
        if (repairs := self._aids.repairs) is None:
            return
        for cause in sorted(self.causes, key=self._aids.changes_question)[: self._count]:
            for mask in () if repairs.is_ready(cause.mask) else repairs.candidates(cause.mask):
                if not self._attempts[mask]:
                    self._attempts[mask] += 1
                    self.causes += filter(None, [self._claims.confirm(mask)])
                if any(other.mask == mask for other in self.causes):
                    self.causes.remove(cause)
                    break

    def _refine(self, mask: Mask, level: int) -> None:
        for finer in range(level, self._parts.depth):
            pool = self._parts.finer(mask, finer)
            if pool and frozenset(pool) != mask:
                self._explore(pool, finer)
                return


def _covers(outer: Mask, inner: Mask) -> bool:
    return all(part in outer or any(big.covers(part) for big in outer) for part in inner)
