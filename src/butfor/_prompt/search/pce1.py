"""PCE-1: Algorithm 1 of "Prompt-Counterfactual Explanations for Generative AI System Behavior"."""

import heapq
import math
from collections.abc import Iterator, Sequence

from butfor._prompt.sampling.sampler import BudgetSpentError, scores_of
from butfor._prompt.sampling.variants import Ending, Finding, Outcome, Variants
from butfor._prompt.text.masking import NOTHING, Mask
from butfor._prompt.text.prompt import Part
from butfor._prompt.trait import Trait

# Single parts are drawn together for speed, but not so many that a long prompt fills the memory.
_SINGLES_AT_ONCE = 16


def pce1(
    variants: Variants, parts: Sequence[Part], trait: Trait, num_samples: int, count: int
) -> Outcome:
    findings: list[Finding] = []
    try:
        ending = _algorithm_1(_Scores(variants, trait, num_samples), parts, count, findings)
    except BudgetSpentError:
        ending = "budget_spent"
    return Outcome(findings, "no_cause" if ending == "search_complete" and not findings else ending)


class _Scores:
    """f_Cm of each variant, signed so that lower is nearer the goal."""

    def __init__(self, variants: Variants, trait: Trait, num_samples: int) -> None:
        self.variants, self._trait, self._num_samples = variants, trait, num_samples
        self._aggregates: dict[Mask, float] = {}

    @property
    def affordable(self) -> int:
        return self.variants.sampler.left // self._num_samples

    def measure(self, masks: Sequence[Mask]) -> None:
        for mask, samples in self.variants.draw(dict.fromkeys(masks, self._num_samples)).items():
            scores = scores_of(samples)
            # An output with nothing to score counts against a masked variant.
            worst = self._trait._bounds[0 if self._trait._raises else 1]
            unscored = len(samples) - len(scores) if mask else 0
            self._aggregates[mask] = self._trait._measure(scores + [worst] * unscored)

    def __getitem__(self, mask: Mask) -> float:
        return -self._aggregates[mask] if self._trait._raises else self._aggregates[mask]

    def meets_goal(self, mask: Mask) -> bool:
        target = self._trait._target(self._aggregates[NOTHING])
        if self._trait._relative is not None and target == self._aggregates[NOTHING]:
            # The original is at its lower bound, where any multiple of it is the same number.
            return self._aggregates[mask] > target if self._trait._raises else True
        return self._trait._meets_goal(self._aggregates[mask], target)


def _algorithm_1(
    scores: _Scores, parts: Sequence[Part], count: int, findings: list[Finding]
) -> Ending:
    # Step 1: score the prompt, and then the prompt with each element masked.
    scores.measure([NOTHING])
    if math.isnan(scores[NOTHING]):
        return "no_output"
    if scores.meets_goal(NOTHING):
        return "trait_absent"
    singles = [frozenset({part}) for part in parts[: scores.affordable]]
    for start in range(0, len(singles), _SINGLES_AT_ONCE):
        scores.measure(singles[start : start + _SINGLES_AT_ONCE])

    # Step 2: elements that cross the threshold alone, lowest score first.
    singles.sort(key=scores.__getitem__)
    history = scores.variants.history
    findings += [Finding(mask, history[mask]) for mask in singles if scores.meets_goal(mask)][
        :count
    ]
    if len(singles) < len(parts):
        return "budget_spent"

    # Step 3: subsets of the other elements, less the supersets of any explanation.
    rest = [mask for mask in singles if not scores.meets_goal(mask)]
    for positions in subsets_in_order([scores[mask] for mask in rest]):
        if len(findings) == count:
            break
        if scores.variants.out_of_time:
            return "time_limit"
        subset = NOTHING.union(*(rest[position] for position in positions))
        if any(finding.mask < subset for finding in findings):
            continue
        scores.measure([subset])
        if scores.meets_goal(subset):
            findings.append(Finding(subset, history[subset]))
    return "count_reached" if len(findings) == count else "search_complete"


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
