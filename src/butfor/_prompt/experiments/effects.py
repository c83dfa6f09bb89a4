"""The difference between two groups of prompts, with its interval."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from butfor._core.errors import InputError
from butfor._core.results import Usage

_NO_VARIANCE = 1e-20
"""Equal scores can differ by rounding, which leaves a variance far below this."""


@dataclass(frozen=True)
class Group:
    """Some prompts, and the trait's aggregate for each: NaN where no output could be scored."""

    name: str
    prompts: tuple[Any, ...]
    scores: tuple[float, ...]

    @property
    def mean(self) -> float:
        return float(np.nanmean(self.scores))


@dataclass(frozen=True)
class Effect:
    """How a trait differs between two groups of prompts, as measured by `PromptExperiment`.

    Each group has a `name`, its `prompts`, their `scores` and the `mean` of those.

    Attributes:
        treated: The prompts that were chosen or edited by the explanations.
        control: The prompts that they are compared with.
        difference: The mean of `treated` less that of `control`.
        low: The lower end of the difference's t interval, with the prompt as the unit of sampling.
        high: Its upper end. If the interval holds 0, no effect was shown.
        confidence: The interval's level.
        original: For an edit, the prompts before either kind of edit; otherwise None.
        usage: What the measurement cost.

    Example:
        >>> from butfor import PromptExperiment, Trait
        >>> length = Trait(len, threshold=5, bounds=(0, 20))
        >>> prompts = ["a b", "a b c", "a b c d"]
        >>> print(PromptExperiment(str, length).compare(lambda p: p.replace(" ", ""), prompts))
        The other model: 3.000 over 3 prompts
        This model: 5.000 over 3 prompts
        Difference: -2.000 (95% interval -4.484 to +0.484), so no effect was shown
    """

    treated: Group
    control: Group
    difference: float
    low: float
    high: float
    confidence: float
    original: Group | None
    usage: Usage

    def __str__(self) -> str:
        groups = [group for group in (self.original, self.treated, self.control) if group]
        lines = [f"{g.name}: {g.mean:.3f} over {len(g.prompts):,} prompts" for g in groups]
        caveat = ", so no effect was shown" if self.low <= 0 <= self.high else ""
        interval = f"{self.confidence * 100:g}% interval {self.low:+.3f} to {self.high:+.3f}"
        return "\n".join([*lines, f"Difference: {self.difference:+.3f} ({interval}){caveat}"])


def difference(
    treated: Group, control: Group, *, paired: bool, confidence: float, span: float
) -> tuple[float, float, float]:
    """The difference of the means and its t interval, with the prompt as the unit of sampling."""
    from scipy import stats

    first, second = np.array(treated.scores), np.array(control.scores)
    sides = [first - second] if paired else [first, -second]
    sides = [side[~np.isnan(side)] for side in sides]
    fewest = min(map(len, sides))
    if fewest < 2:
        raise InputError(f"An interval needs at least 2 prompts with a score, not {fewest}.")
    mean = float(sum(side.mean() for side in sides))
    variances = np.array([side.var(ddof=1) / len(side) for side in sides])
    if variances.sum() < _NO_VARIANCE:
        # No prompt differed from the rest. That bounds the share that would; it is not certainty.
        half = span * (1 - (1 - confidence) ** (1 / fewest))
    else:
        freedom = variances.sum() ** 2 / (variances**2 / [len(side) - 1 for side in sides]).sum()
        half = float(stats.t.ppf((1 + confidence) / 2, freedom)) * math.sqrt(variances.sum())
    return mean, mean - half, mean + half
