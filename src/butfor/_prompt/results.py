"""A search's outcome as a result: evidence for each claim, a reason, and the caveats."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from butfor._core.results import Counterfactual, Evidence, Result, Status
from butfor._prompt.sampling.sampler import Sample, scores_of
from butfor._prompt.sampling.variants import Finding, Outcome, Variants
from butfor._prompt.search.sequential import MOST_PARTS_CHECKED
from butfor._prompt.statistics.scale import Scale, at_worst
from butfor._prompt.text.masking import NOTHING

_OUTPUTS_KEPT = 5
_SCORES_KEPT = 500
_ENOUGH_TO_NOTICE_REPEATS = 8


class Answer:
    """`alpha` is None for PCE-1, whose samples both choose and judge, and so give no interval."""

    def __init__(
        self, variants: Variants, scale: Scale, outcome: Outcome, alpha: float | None
    ) -> None:
        self._variants, self._scale, self._outcome, self._alpha = variants, scale, outcome, alpha
        self._trait = scale.trait
        self._original = self._evidence(variants.history[NOTHING])

    def result(self, settings: dict[str, Any], seed: int, notes: Sequence[str]) -> Result:
        findings, ending = self._outcome.findings, self._outcome.ending
        answers = [self._counterfactual(finding) for finding in findings]
        if self._alpha is not None:
            answers.sort(key=lambda answer: (len(answer.changes), self._lower_is_better(answer)))
        status: Status = "nothing_to_explain" if ending == "trait_absent" else "none_found"
        score = self._original.estimate if self._original else None
        target = self._trait._target(math.nan if score is None else score)
        return Result(
            kind="prompt",
            status="found" if answers else status,
            original=self._variants.masker.prompt.original,
            counterfactuals=tuple(answers),
            reason=None if answers else self._reason(),
            closest_miss=None if answers else self._closest_miss(),
            target=None if math.isnan(target) else target,
            score=score,
            evidence=self._original,
            # To a program, a trait too near its threshold to decide is a budget that ran out.
            ending="budget_spent" if ending == "trait_undecided" else ending,
            notes=(*self._notes(), *notes),
            settings=settings,
            seed=seed,
            usage=self._variants.sampler.usage(),
        )

    def _lower_is_better(self, answer: Counterfactual) -> float:
        return -answer.score if self._trait._raises else answer.score

    def _counterfactual(self, finding: Finding) -> Counterfactual:
        masker, evidence = self._variants.masker, self._evidence(finding.samples)
        return Counterfactual(
            input=masker.render(finding.mask),
            changes=masker.changes(finding.mask, finding.needed),
            score=evidence.estimate if evidence else math.nan,
            evidence=evidence,
        )

    def _evidence(self, samples: Sequence[Sample]) -> Evidence | None:
        scores = scores_of(samples)
        if not scores:
            return None
        ranked = sorted((s for s in samples if s.score is not None), key=lambda s: s.score or 0)
        spread = np.linspace(0, len(ranked) - 1, min(len(ranked), _SCORES_KEPT)).round()
        kept = [ranked[int(rank)] for rank in spread]
        shown = sorted(set(np.linspace(0, len(kept) - 1, _OUTPUTS_KEPT).round().astype(int)))
        kept = [kept[at] for at in shown] + [s for at, s in enumerate(kept) if at not in shown]
        interval = None if self._alpha is None else self._scale.interval(samples, self._alpha)
        low, high = interval or (None, None)
        return Evidence(
            estimate=self._scale.estimate(samples),
            samples=len(scores),
            low=low,
            high=high,
            scores=tuple(scores_of(kept)),
            outputs=tuple(str(sample.output.content) for sample in kept[: len(shown)]),
            unscored=len(samples) - len(scores),
        )

    def _closest_miss(self) -> Counterfactual | None:
        """The small variant that did best, allowing for how few samples it may have had."""

        def cautious_mean(samples: list[Sample]) -> float:
            values = at_worst(self._scale.values(samples))
            return float(values.mean() + 1 / math.sqrt(len(values)))

        tried = [
            Finding(mask, samples)
            for mask, samples in self._variants.history.items()
            if 0 < len(mask) <= MOST_PARTS_CHECKED and scores_of(samples)
        ]
        best = min(tried, key=lambda finding: cautious_mean(finding.samples), default=None)
        if best is None:
            return None
        miss = self._counterfactual(best)
        assert miss.evidence is not None
        # The samples that singled it out flatter it, so an interval from them would mislead.
        return replace(miss, evidence=replace(miss.evidence, low=None, high=None))

    def _reason(self) -> str:
        budget, ending = self._variants.sampler.budget, self._outcome.ending
        original = self._variants.history[NOTHING]
        raises, relative = self._trait._raises, self._trait._relative is not None
        if ending == "trait_absent" and relative:
            return f"The trait is not present: none of {len(original):,} outputs showed it."
        change = "raise the trait enough" if raises else "remove it"
        start = "No part" if raises else "The trait is present, but no part"
        return {
            "trait_absent": "The trait is already present: the prompt reaches the threshold."
            if raises
            else "The trait is not present: the prompt scores below the threshold.",
            "trait_undecided": f"The sample budget of {budget:,} is too small to tell whether the "
            "trait is present, so near the threshold; move the threshold, use a relative goal or "
            "raise max_samples.",
            "no_cause": f"{start} of the prompt was found to {change} when masked; it may come "
            "from the model itself, or from text that is locked.",
            "no_output": f"The model gave nothing to score for the prompt ({_gaps(original)}); "
            "if its outputs are empty, allow it more tokens.",
            "budget_spent": f"The search stopped early: a budget of {budget:,} samples was too "
            "small to confirm an explanation; raise max_samples or use a coarser unit.",
            "time_limit": "The search stopped early, at its time limit.",
        }[ending]

    def _notes(self) -> Iterator[str]:
        findings, ending = self._outcome.findings, self._outcome.ending
        if findings and self._alpha is None:
            yield "PCE-1 gives no statistical guarantee: an explanation can be sampling noise."
        elif self._alpha is not None and not self._scale.is_guaranteed:
            yield (
                "There is no guarantee for this aggregate, which depends on the number of samples. "
                f"The search asked whether most sets of {self._scale.block} outputs meet the goal."
            )
        if findings and ending in ("budget_spent", "time_limit"):
            limit = "sample budget" if ending == "budget_spent" else "time limit"
            yield f"The search stopped early at its {limit}, so other or smaller answers may exist."
        if any(len(finding.mask) > MOST_PARTS_CHECKED for finding in findings):
            yield "No small set of parts was found to explain the trait, so a large one is given."
        drawn = [sample for samples in self._variants.history.values() for sample in samples]
        if ending != "no_output" and len(scores_of(drawn)) < len(drawn):
            yield f"Outputs with nothing to score count against an explanation: {_gaps(drawn)}."

    def has_repeats(self) -> bool:
        """Whether a claim rests on outputs that are all the same."""
        groups = [self._variants.history[NOTHING], *(f.samples for f in self._outcome.findings)]
        texts = [[str(s.output.content) for s in group if s.score is not None] for group in groups]
        return any(len(t) >= _ENOUGH_TO_NOTICE_REPEATS and len(set(t)) == 1 for t in texts)


def _gaps(samples: Sequence[Sample]) -> str:
    counts = Counter(sample.output.gap for sample in samples if sample.output.gap)
    return ", ".join(f"{n:,} {gap}" for gap, n in counts.most_common()) + f" of {len(samples):,}"
