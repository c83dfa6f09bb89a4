"""Whether a result of a stopped run still holds, on a few new samples of each of its prompts."""

import math
from typing import Any

import numpy as np

from butfor._core.results import Evidence, Result
from butfor._prompt.sampling.change import differ
from butfor._prompt.sampling.cures import without_false_cures
from butfor._prompt.sampling.sampler import Sample, Sampler
from butfor._prompt.statistics.betting import shows_mean_below
from butfor._prompt.statistics.scale import Scale, at_worst, scored

_ROUNDS = (8, 8, 16, 32, 64, 128)
"""Values to draw of one prompt. A clear result needs only the first round."""
_ALPHA = 1e-4
"""The most chance, for one prompt, of refusing a result that holds. A run has many prompts."""
_ALPHA_OF_A_CHANGE = 1e-3
"""The scores must also differ from the stored ones, since a result can be wrong by chance."""
_NO_SIGN_OF_A_CHANGE = 0.2
"""With as many new samples as stored ones and a p-value above this, more would be wasted."""
_TINY = 0.001
"""Keeps a level off 0 and 1, where no bet can be made."""


def most_samples(result: Result, scale: Scale) -> int:
    return (1 + len(result.counterfactuals)) * sum(_ROUNDS) * scale.block


def change_since(result: Result, sampler: Sampler, scale: Scale) -> str | None:
    """What shows that the model or the scorer has changed, or None."""
    level, criterion = _level(result, scale), scale.criterion
    claims = [("its answer", answer.input, answer.evidence) for answer in result.counterfactuals]
    for what, prompt, evidence in [*claims, ("the prompt", result.original, result.evidence)]:
        if evidence is None:  # The model gave nothing to score.
            continue
        is_answer = what == "its answer"
        is_above = result.target is not None and evidence.estimate >= result.target
        met_goal = is_answer or result.ending == "trait_absent"
        if not (met_goal or result.counterfactuals):
            met_goal = is_above == criterion.raises
        samples = _refutation(
            prompt, evidence, level, sampler, scale, met_goal=met_goal, is_edited=is_answer
        )
        if samples:
            now = scale.estimate(samples)
            shown = "gives nothing to score" if math.isnan(now) else f"scores {now:.2f}"
            return f"model or scorer: {what} scored {evidence.estimate:.2f}, and now {shown}"
    return None


def _level(result: Result, scale: Scale) -> float:
    """A variant meets the goal below this. A relative goal keeps the target that it had."""
    if scale.criterion.relative is None or result.target is None:
        level = scale.threshold_level
    else:
        low, high = scale.criterion.range
        level = scale.mirrored((result.target - low) / (high - low))
    return float(np.clip(level, _TINY, 1 - _TINY))


def _refutation(
    prompt: Any,
    stored: Evidence,
    level: float,
    sampler: Sampler,
    scale: Scale,
    *,
    met_goal: bool,
    is_edited: bool,
) -> list[Sample]:
    """New samples that show the prompt on the other side of the level than it was, if any do."""
    unscored = round(stored.unscored * len(stored.scores) / stored.samples)
    before: list[float | None] = [*stored.scores, *[None] * unscored]
    samples: list[Sample] = []
    for size in _ROUNDS:
        (drawn,) = sampler.draw([(prompt, size * scale.block)])
        samples += without_false_cures(drawn, scale.criterion) if is_edited else drawn
        values = scale.values(samples)
        # Turned so that the stored result says that their mean is above `bound`.
        if met_goal:
            values, bound = 1 - at_worst(values), 1 - level
        else:
            values, bound = scored(values) if len(scored(values)) else np.zeros(len(values)), level
        if values.mean() - bound >= min(_error(len(values), bound), (1 - bound) / 2):
            break
        now = [sample.score for sample in samples]
        if len(now) >= stored.samples and not differ(before, now, _NO_SIGN_OF_A_CHANGE):
            break
        if shows_mean_below(values, bound, _ALPHA) and differ(before, now, _ALPHA_OF_A_CHANGE):
            return samples
    return []


def _error(count: int, mean: float) -> float:
    return math.sqrt(mean * (1 - mean) / count)
