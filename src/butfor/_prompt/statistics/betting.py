"""Tests and intervals for the mean of values in [0, 1] that stay valid at any stopping time.

A gambler bets a fixed share of their wealth that the next value falls below `level`. If the true
mean is at least `level`, the wealth is a nonnegative supermartingale, and so is a fixed mixture of
many shares. By Ville's inequality it ever reaches 1 / alpha with probability at most alpha.
"""

import math
from bisect import bisect_left
from typing import Annotated

import numpy as np
from annotated_types import Interval
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Confidence = Annotated[float, Interval(ge=0.5, lt=1)]

# Small shares suit a mean near the level or a level near 1, and large ones a clear difference.
_SHARES = np.array([0.003, 0.008, 0.02, 0.04, 0.08, 0.14, 0.22, 0.32, 0.44, 0.56, 0.7, 0.84, 0.99])
_WEIGHTS = np.array([1, 1, 2, 3, 2, 3, 4, 6, 6, 5, 3, 2, 4]) / 42
"""How the wealth starts out. At a level of a half, eight zeros in a row multiply it by over 40."""
_BISECTIONS = 24
"""They find a bound to seven decimal places, far finer than any interval is wide."""


def log_wealth(values: Floats, level: float) -> float:
    """The log of the e-value against "the mean is at least `level`", for a level in (0, 1)."""
    distinct, counts = np.unique(values, return_counts=True)
    growth = np.log1p(np.outer(_SHARES, (level - distinct) / (1 - level))) @ counts
    return float(growth.max() + np.log(np.exp(growth - growth.max()) @ _WEIGHTS))


def shows_mean_below(values: Floats, level: float, alpha: float) -> bool:
    return log_wealth(values, level) >= -math.log(alpha)


def values_needed(values: Floats, like: float, level: float, alpha: float, most: int) -> int:
    """How many more values of `like` would show the mean below `level`, or else `most`."""

    def suffice(count: int) -> bool:
        return shows_mean_below(np.append(values, np.full(count, like)), level, alpha)

    return bisect_left(range(most), True, lo=1, key=suffice)


def upper_bound(values: Floats, alpha: float) -> float:
    """The least level that the mean is shown to be below. Wealth rises with the level."""
    low, high = float(values.mean()), 1.0
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        if middle < 1 and shows_mean_below(values, middle, alpha):
            high = middle
        else:
            low = middle
    return high


def interval(values: Floats, alpha: float) -> tuple[float, float]:
    """Holds the true mean with probability 1 - alpha, however the number of values was chosen."""
    return 1 - upper_bound(1 - values, alpha / 2), upper_bound(values, alpha / 2)


class ErrorBudget:
    """Shares one error rate among any number of tests, each chosen in the light of those before.

    A test that passes gets its stake back: if its claim was false, the run has its error already.
    Up to the first error, then, each false claim is tested at another term of
    alpha * (1/2 + 1/6 + 1/12 + ...), which sums to alpha.
    """

    def __init__(self, alpha: float) -> None:
        self.alpha, self._failures = alpha, 0

    @property
    def stake(self) -> float:
        return self.alpha / ((self._failures + 1) * (self._failures + 2))

    def settle(self, passed: bool) -> None:
        self._failures += not passed
