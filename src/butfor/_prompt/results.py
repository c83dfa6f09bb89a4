"""A search's outcome as a result: evidence for each claim, a reason, and the caveats."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from butfor._core.provenance import dated
from butfor._core.results import Counterfactual, Evidence, PartEffect, Result, Status, Usage
from butfor._models.replies import text_of
from butfor._models.requests import Output
from butfor._prompt.sampling.sampler import Sample, scores_of
from butfor._prompt.sampling.variants import Variants
from butfor._prompt.search.aids import Aids
from butfor._prompt.search.causes import Cause, Ending
from butfor._prompt.search.sequential import MOST_PARTS_CHECKED
from butfor._prompt.statistics.scale import Scale, at_worst
from butfor._prompt.text.masking import NOTHING
from butfor._prompt.text.parts import Parts

_OUTPUTS_KEPT, _SCORES_KEPT = 5, 500
"""Enough outputs to read and enough scores to plot, which keeps a results file small."""
_PARTS_QUOTED = 3
"""Enough to recognise an edit by."""
_ENOUGH_TO_NOTICE_REPEATS = 8
"""A model that samples can well give a few short outputs that are all alike."""


@dataclass(frozen=True)
class FinishedSearch:
    """`alpha` is None for PCE-1, whose samples both choose and test, and so give no interval."""

    variants: Variants
    scale: Scale
    alpha: float | None
    causes: list[Cause]
    ending: Ending
    parts: Parts
    aids: Aids
    count: int

    def result(
        self,
        settings: dict[str, Any],
        seed: int,
        notes: Sequence[str],
        effects: Sequence[PartEffect],
    ) -> Result:
        causes, criterion = sorted(self.causes, key=self._rank)[: self.count], self.scale.criterion
        answers = list(map(self._counterfactual, causes))
        status: Status = "nothing_to_explain" if self.ending == "trait_absent" else "none_found"
        original = self._evidence(self.variants.history[NOTHING])
        target = criterion.target(original.estimate if original else math.nan)
        return Result(
            kind="prompt",
            status="found" if answers else status,
            original=self.variants.masker.prompt.original,
            counterfactuals=tuple(answers),
            reason=None if answers else self._reason("baseline" in settings),
            closest_miss=None if answers else self._closest_miss(),
            target=None if math.isnan(target) else target,
            score=original.estimate if original else None,
            evidence=original,
            # To a program, a trait too near its threshold to decide is a budget that ran out.
            ending="budget_spent" if self.ending == "trait_undecided" else self.ending,
            notes=(*self._notes(), *self._about(causes), *notes),
            settings=settings,
            seed=seed,
            provenance=dated(),
            usage=self._usage(),
            effects=tuple(effects),
        )

    def _rank(self, cause: Cause) -> tuple[float, ...]:
        """PCE-1 keeps the paper's order, but for answers that change the question."""
        demerits = self.aids.changes_question(cause), self.aids.lacks_repair(cause)
        score = self.scale.estimate(cause.samples) * (-1 if self.scale.criterion.raises else 1)
        size = len(self.variants.masker.changes(cause.mask))
        return demerits if self.alpha is None else (*demerits, size, score)

    def _usage(self) -> Usage:
        usage, ranking = self.variants.sampler.usage(), self.aids.ranking
        passes, tokens = (ranking.passes, ranking.tokens) if ranking else (0, 0)
        return replace(usage, model_calls=usage.model_calls + passes, tokens=usage.tokens + tokens)

    def _about(self, causes: Sequence[Cause]) -> Iterator[str]:
        """The caveats of single answers, and of candidates that the guard ruled out."""
        for number, cause in enumerate(causes, 1):
            if self.aids.changes_question(cause):
                yield f"Answer {number} changes the user's question, so it may be no cure."
            if self.aids.lacks_repair(cause):
                yield f"No repair was confirmed for answer {number}, so it only masks its parts."
        if unguarded := self.variants.unguarded:
            changes = self.variants.masker.changes(unguarded[0])[:_PARTS_QUOTED]
            shown = ", ".join(f'"{(c.before or c.after).strip():.60}"' for c in changes)
            yield (
                f"The guard was not shown to hold for {len(unguarded):,} of the edits that meet "
                f"the goal, so they were left out. The first is of {shown}."
            )
        if self.aids.ranking and self.aids.ranking.passes:
            yield (
                "The likelihood of the logged answer guided the search, so a cause that does not "
                "bear on that answer may be missing."
            )

    def _baseline_reason(self) -> str:
        start = "No difference from the baseline was found to explain the trait."
        undone = self.variants.history.get(frozenset(self.parts.top), [])
        if not scores_of(undone):
            return start
        return (
            f"{start} With all that are not locked undone, it scores "
            f"{self.scale.estimate(undone):.2g} over {len(undone):,} samples."
        )

    def _counterfactual(self, cause: Cause, *, with_interval: bool = True) -> Counterfactual:
        masker, evidence = self.variants.masker, self._evidence(cause.samples, with_interval)
        return Counterfactual(
            input=masker.render(cause.mask),
            changes=masker.changes(cause.mask, cause.needed),
            score=evidence.estimate if evidence else math.nan,
            evidence=evidence,
        )

    def _evidence(self, samples: Sequence[Sample], with_interval: bool = True) -> Evidence | None:
        if not (scores := scores_of(samples)):
            return None
        ranked = sorted((s for s in samples if s.score is not None), key=lambda s: s.score or 0)
        spread = np.linspace(0, len(ranked) - 1, min(len(ranked), _SCORES_KEPT)).round()
        kept = [ranked[int(rank)] for rank in spread]
        shown = sorted(set(np.linspace(0, len(kept) - 1, _OUTPUTS_KEPT).round().astype(int)))
        kept = [kept[at] for at in shown] + [s for at, s in enumerate(kept) if at not in shown]
        alpha = self.alpha if with_interval else None
        low, high = (alpha and self.scale.interval(samples, alpha)) or (None, None)
        return Evidence(
            estimate=self.scale.estimate(samples),
            samples=len(scores),
            low=low,
            high=high,
            scores=tuple(scores_of(kept)),
            outputs=tuple(shown_output(sample.output) for sample in kept[: len(shown)]),
            unscored=len(samples) - len(scores),
        )

    def _closest_miss(self) -> Counterfactual | None:
        """The small variant that did best, allowing for how few samples it may have had."""

        def cautious_mean(samples: list[Sample]) -> float:
            values = at_worst(self.scale.values(samples))
            return float(values.mean() + 1 / math.sqrt(len(values)))

        tried = [
            Cause(mask, samples)
            for mask, samples in self.variants.history.items()
            if 0 < len(mask) <= MOST_PARTS_CHECKED and scores_of(samples)
        ]
        best = min(tried, key=lambda cause: cautious_mean(cause.samples), default=None)
        # The samples that singled it out flatter it, so an interval from them would mislead.
        return None if best is None else self._counterfactual(best, with_interval=False)

    def _reason(self, has_baseline: bool) -> str:
        budget, ending = self.variants.sampler.budget, self.ending
        original = self.variants.history[NOTHING]
        raises, relative = self.scale.criterion.raises, self.scale.criterion.relative is not None
        if ending == "trait_absent" and relative:
            return f"The trait is not present: none of {len(original):,} outputs showed it."
        if ending == "no_cause" and self.variants.unguarded:
            return "Some edits meet the goal, but the guard was shown to hold for none of them."
        if ending == "no_cause" and has_baseline:
            return self._baseline_reason()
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
            "no_output": f"The model gave nothing to score for the prompt ({_missing(original)}); "
            "if its outputs are empty, allow it more tokens.",
            "budget_spent": f"The search stopped early: a budget of {budget:,} samples was too "
            "small to confirm an explanation; raise max_samples or use a coarser unit.",
            "time_limit": "The search stopped early, at its time limit.",
        }[ending]

    def _notes(self) -> Iterator[str]:
        if self.causes and self.alpha is None:
            yield "PCE-1 gives no statistical guarantee: an explanation can be sampling noise."
        elif self.alpha is not None and not self.scale.is_guaranteed:
            yield (
                "There is no guarantee for this aggregate, which depends on the number of samples. "
                f"The search asked whether most sets of {self.scale.block} outputs meet the goal."
            )
        if self.causes and self.ending in ("budget_spent", "time_limit"):
            limit = "sample budget" if self.ending == "budget_spent" else "time limit"
            yield f"The search stopped early at its {limit}, so other or smaller answers may exist."
        if any(len(cause.mask) > MOST_PARTS_CHECKED for cause in self.causes):
            yield "No small set of parts was found to explain the trait, so a large one is given."
        drawn = [sample for samples in self.variants.history.values() for sample in samples]
        if self.ending != "no_output" and len(scores_of(drawn)) < len(drawn):
            yield f"Outputs with nothing to score count against an explanation: {_missing(drawn)}."
        if cut := sum(sample.output.is_cut for sample in drawn):
            yield (
                f"The token limit cut off {cut:,} of {len(drawn):,} outputs, so the result is "
                "about how outputs begin. To read them whole, allow the model more tokens."
            )
        if reasoned := self.variants.sampler.reasoned:
            yield f"The reasoning within <think> tags of {reasoned:,} outputs was not scored."

    def has_repeats(self) -> bool:
        """Whether a claim rests on outputs that are all the same, from a model not seen to vary.

        A tool call is often the same each time. A server that copies one output to all choices of
        a request varies between requests, and so in at most half of the neighbouring samples.
        """
        groups = [self.variants.history[NOTHING], *(c.samples for c in self.causes)]
        texts = [[str(s.output.content) for s in group if s.score is not None] for group in groups]
        shares = [
            sum(a != b for a, b in pairwise(t)) / len(t)
            for t in texts
            if len(t) >= _ENOUGH_TO_NOTICE_REPEATS
        ]
        return 0 in shares and max(shares) <= 0.5


def shown_output(output: Output) -> str:
    return f"({output.missing})" if output.content is None else text_of(output.content)


def _missing(samples: Sequence[Sample]) -> str:
    counts = Counter(s.output.missing or "cut off" for s in samples if s.score is None)
    return ", ".join(f"{n:,} {why}" for why, n in counts.most_common()) + f" of {len(samples):,}"
