"""PCE-1: Algorithm 1 of "Prompt-Counterfactual Explanations for Generative AI System Behavior"."""

import heapq
import math
from collections.abc import Iterator, Sequence

from butfor._core.deadlines import TimeLimitError
from butfor._prompt.sampling.sampler import BudgetSpentError, scores_of
from butfor._prompt.sampling.variants import OldSamplesError, Variants
from butfor._prompt.search.causes import Cause, Ending
from butfor._prompt.text.masking import NOTHING, Mask
from butfor._prompt.text.prompt import Part
from butfor._prompt.trait import Criterion

_SINGLES_AT_ONCE = 16
"""Single parts are drawn together for speed, but not so many that a long prompt fills memory."""


def pce1(
    variants: Variants, parts: Sequence[Part], criterion: Criterion, num_samples: int, count: int
) -> tuple[list[Cause], Ending]:
    causes: list[Cause] = []
    scores = _Aggregates(variants, criterion, num_samples)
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

    def __init__(self, variants: Variants, criterion: Criterion, num_samples: int) -> None:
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

    def __getitem__(self, mask: Mask) -> float:
        return -self._aggregates[mask] if self._criterion.raises else self._aggregates[mask]

    def meets_goal(self, mask: Mask) -> bool:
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
    for positions in subsets_in_order([scores[mask] for mask in rest]):
        if len(causes) == count:
            break
        if scores.variants.out_of_time:
            return "time_limit"
        subset = NOTHING.union(*(rest[position] for position in positions))
        if any(cause.mask < subset for cause in causes):
            continue
        scores.measure([subset])
        if scores.meets_goal(subset):
            causes.append(Cause(subset, history[subset]))
    return "count_reached" if len(causes) == count else "search_complete"


def subsets_in_order(scores: Sequence[float]) -> Iterator[tuple[int, ...]]:
    """Positions of two or more of the rising `scores`, by size and then by sum, made on demand.

    A subset's successors each move one position up by one, so none has a lower sum than it.
    """
    for size in range(2, len(scores) + 1):
        first = tuple(range(size))
        heap, seen = [(math.fsum(scores[:size]), first)], {first}
        while heap:
            _, subset = heapq.heappop(heap)
            yield subset
            for slot, limit in enumerate((*subset[1:], len(scores))):
                moved = (*subset[:slot], subset[slot] + 1, *subset[slot + 1 :])
                if moved[slot] < limit and moved not in seen:
                    seen.add(moved)
                    heapq.heappush(heap, (math.fsum(scores[at] for at in moved), moved))
