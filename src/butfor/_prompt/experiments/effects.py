"""The difference between two groups of prompts, with its interval."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from butfor._core.errors import InputError
from butfor._core.results import Usage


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
    """`difference` is the mean of `treated` less that of `control`, between `low` and `high`."""

    treated: Group
    control: Group
    difference: float
    low: float
    high: float
    confidence: float
    original: Group | None
    """For an edit, the prompts before either kind of edit."""
    usage: Usage

    def __str__(self) -> str:
        groups = [group for group in (self.original, self.treated, self.control) if group]
        lines = [f"{g.name}: {g.mean:.3f} over {len(g.prompts):,} prompts" for g in groups]
        verdict = ", so no effect was shown" if self.low <= 0 <= self.high else ""
        interval = f"{self.confidence * 100:g}% interval {self.low:+.3f} to {self.high:+.3f}"
        return "\n".join([*lines, f"Difference: {self.difference:+.3f} ({interval}){verdict}"])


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
    if variances.sum() < 1e-20:
        # No prompt differed from the rest. That bounds the share that would; it is not certainty.
        half = span * (1 - (1 - confidence) ** (1 / fewest))
    else:
        freedom = variances.sum() ** 2 / (variances**2 / [len(side) - 1 for side in sides]).sum()
        half = float(stats.t.ppf((1 + confidence) / 2, freedom)) * math.sqrt(variances.sum())
    return mean, mean - half, mean + half
