"""PCE-1: Algorithm 1 of "Prompt-Counterfactual Explanations for Generative AI System Behavior"."""

import heapq
import math
from collections.abc import Iterator, Sequence

from butfor._core.deadlines import TimeLimitError
from butfor._prompt.sampling.sampler import BudgetSpentError, scores_of
from butfor._prompt.sampling.variants import OldSamplesError, Variants
from butfor._prompt.search.causes import Cause, Ending
from butfor._prompt.search.guard import Guard
from butfor._prompt.text.masking import NOTHING, Mask
from butfor._prompt.text.prompt import Part
from butfor._prompt.trait import Criterion

_SINGLES_AT_ONCE = 16
"""Single parts are drawn together for speed, but not so many that a long prompt fills memory."""


def pce1(
    variants: Variants,
    parts: Sequence[Part],
    criterion: Criterion,
    num_samples: int,
    count: int,
    guard: Guard | None,
) -> tuple[list[Cause], Ending]:
    causes: list[Cause] = []
    scores = _Aggregates(variants, criterion, num_samples, guard)
    try:
        ending = _algorithm_1(scores, parts, count, causes)
    except BudgetSpentError:
        ending = "budget_spent"
    except TimeLimitError:
        ending = "time_limit"
    for cause in causes:
        if any(sample.may_be_old for sample in cause.samples):
            _confirm(scores, cause)
    return causes, "no_cause" if ending == "search_complete" and not causes else ending


def _confirm(scores: "_Aggregates", cause: Cause) -> None:
    """Put fresh samples in the place of cached ones that may be old, or reject the cache."""
    seen = len(cause.samples)
    try:
        scores.measure([cause.mask], sure=True)
    except (BudgetSpentError, TimeLimitError):
        raise OldSamplesError from None
    if not scores.meets_goal(cause.mask):
        raise OldSamplesError
    cause.samples = cause.samples[seen:]


class _Aggregates:
    """f_Cm of each variant, signed so that lower is nearer the goal."""

    def __init__(
        self, variants: Variants, criterion: Criterion, num_samples: int, guard: Guard | None
    ) -> None:
        self._guard = guard
        self.variants, self._criterion, self._num_samples = variants, criterion, num_samples
        self._aggregates: dict[Mask, float] = {}

    @property
    def affordable(self) -> int:
        return self.variants.sampler.left // self._num_samples

    def measure(self, masks: Sequence[Mask], *, sure: bool = False) -> None:
        counts = dict.fromkeys(masks, self._num_samples)
        for mask, samples in self.variants.draw(counts, sure=sure).items():
            scores = scores_of(samples)
            # An output with nothing to score counts against a masked variant.
            worst = self._criterion.bounds[0 if self._criterion.raises else 1]
            unscored = len(samples) - len(scores) if mask else 0
            self._aggregates[mask] = self._criterion.measure(scores + [worst] * unscored)
            guard, unguarded = self._guard, self.variants.unguarded
            if mask and guard and self.meets_goal(mask):
                unguarded += [mask] * bool(guard.values(samples).mean() > guard.level)

    def __getitem__(self, mask: Mask) -> float:
        return -self._aggregates[mask] if self._criterion.raises else self._aggregates[mask]

    def meets_goal(self, mask: Mask) -> bool:
        if mask in self.variants.unguarded:
            return False
        aggregate, original = self._aggregates[mask], self._aggregates[NOTHING]
        target = self._criterion.target(original)
        if self._criterion.relative is not None and target == original:
            # The original is at its lower bound, where any multiple of it is the same number.
            return aggregate > target if self._criterion.raises else True
        return aggregate >= target if self._criterion.raises else aggregate < target


def _algorithm_1(
    scores: _Aggregates, parts: Sequence[Part], count: int, causes: list[Cause]
) -> Ending:
    # Step 1: score the prompt, and then the prompt with each element masked.
    scores.measure([NOTHING])
    if math.isnan(scores[NOTHING]):
        return "no_output"
    if scores.meets_goal(NOTHING):
        return "trait_absent"
    singles = [frozenset({part}) for part in parts[: scores.affordable]]
    ending: Ending = "budget_spent"
    for start in range(0, len(singles), _SINGLES_AT_ONCE):
        try:
            scores.measure(singles[start : start + _SINGLES_AT_ONCE])
        except TimeLimitError:
            singles, ending = singles[:start], "time_limit"
            break

    # Step 2: elements that cross the threshold alone, lowest score first.
    singles.sort(key=scores.__getitem__)
    history = scores.variants.history
    causes += [Cause(mask, history[mask]) for mask in singles if scores.meets_goal(mask)][:count]
    if len(singles) < len(parts):
        return ending

    # Step 3: subsets of the other elements, less the supersets of any explanation.
    rest = [mask for mask in singles if not scores.meets_goal(mask)]
    explained: list[frozenset[int]] = []
    for positions in subsets_in_order([scores[mask] for mask in rest], explained):
        if len(causes) == count:
            break
        if scores.variants.out_of_time:
            return "time_limit"
        subset = NOTHING.union(*(rest[position] for position in positions))
        scores.measure([subset])
        if scores.meets_goal(subset):
            causes.append(Cause(subset, history[subset]))
            explained.append(frozenset(positions))
    return "count_reached" if len(causes) == count else "search_complete"


def subsets_in_order(
    scores: Sequence[float], explained: Sequence[frozenset[int]] = ()
) -> Iterator[tuple[int, ...]]:
    """Positions of two or more of the rising `scores`, by size and then by sum, made on demand.

    Supersets of what the caller adds to `explained` are left out. Each size extends only the
    subsets that were given out, so the work grows with their number and never with 2^n.
    """

    def extensions(subset: tuple[int, ...]) -> Iterator[tuple[float, tuple[int, ...]]]:
        lacking = (known.difference(subset) for known in explained)
        barred = {at for rest in lacking if len(rest) == 1 for at in rest}
        for last in range(subset[-1] + 1, len(scores)):
            if last not in barred:
                yield math.fsum(scores[at] for at in (*subset, last)), (*subset, last)

    smaller: list[tuple[int, ...]] = [(at,) for at in range(len(scores))]
    while smaller:
        given, known = [], len(explained)
        for _, subset in heapq.merge(*map(extensions, smaller)):
            given.append(subset)
            yield subset
        new = set(explained[known:])
        smaller = [subset for subset in given if frozenset(subset) not in new]
