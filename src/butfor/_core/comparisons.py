"""The difference between two independent groups, with an interval that small groups can trust.

`alpha` is one comparison's share of the audit's error rate, so that all the intervals hold at once
(Bonferroni), and a gap is significant exactly if its interval leaves out 0.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from butfor._core.gaps import Gap

_MOST_CAPPED = 0.1
"""Of the efforts that were found. A ceiling at the very greatest would let one outlier decide
what everyone without recourse weighs, and drown every gap in variance."""

_BEYOND = 1.25
"""Having no recourse is worse than a hard one, also where all the efforts are equal."""


class Sample(NamedTuple):
    """Some measurements, by their number, mean and summed squared deviations."""

    size: int
    mean: float
    squares: float

    @classmethod
    def of(cls, values: ArrayLike) -> "Sample":
        numbers = np.asarray(values, dtype=float)
        mean = float(numbers.mean())
        return cls(len(numbers), mean, float(((numbers - mean) ** 2).sum()))


def ceiling_of(efforts: ArrayLike) -> float | None:
    """What a person without recourse, whose effort is infinite, counts as. Nobody counts more.

    It is blind to the groups. Where everyone has recourse it caps nobody, and where nobody has,
    there is none.
    """
    numbers = np.asarray(efforts, dtype=float)
    found = numbers[np.isfinite(numbers)]
    if not len(found):
        return None
    lacking = 1 - len(found) / len(numbers)
    if not lacking:
        return float(found.max())
    return _BEYOND * float(np.quantile(found, 1 - min(lacking, _MOST_CAPPED)))


def share_gap(
    groups: tuple[Any, Any],
    measure: str,
    first: tuple[int, int],
    second: tuple[int, int],
    alpha: float,
) -> Gap:
    """Two shares, each as (count, total), by Newcombe's sum of their own intervals.

    Those are Clopper and Pearson's: Wilson's would call one case in a group of two significant.
    """
    (one, one_low, one_high), (two, two_low, two_high) = (
        _exact_share(*share, alpha) for share in (first, second)
    )
    low = one - two - math.hypot(one - one_low, two_high - two)
    high = one - two + math.hypot(one_high - one, two - two_low)
    return Gap(groups, measure, one - two, low, high, low > 0 or high < 0)


def _exact_share(count: int, total: int, alpha: float) -> tuple[float, float, float]:
    from scipy.special import betaincinv

    low = betaincinv(count, total - count + 1, alpha / 2) if count else 0
    high = betaincinv(count + 1, total - count, 1 - alpha / 2) if count < total else 1
    return count / total, float(low), float(high)


def mean_gap(
    groups: tuple[Any, Any], measure: str, first: Sample, second: Sample, alpha: float, most: float
) -> Gap:
    """Two means of values from 0 to `most`, by Welch's interval.

    A few skewed or tied values often show too little spread. So no group is taken to vary less
    than the two do together, as they would if there were no gap.
    """
    from scipy.special import stdtrit

    difference, size = first.mean - second.mean, first.size + second.size
    between = difference**2 * first.size * second.size / size
    joint = (first.squares + second.squares + between) / (size - 1)
    freedoms = [max(each.size - 1, 1) for each in (first, second)]
    variances = [
        max(each.squares / freedom, joint) / each.size
        for each, freedom in zip((first, second), freedoms, strict=True)
    ]
    half = 1e-9 * most  # Equal values can still differ by the noise of arithmetic.
    if variance := sum(variances):
        freedom = 1 / sum((v / variance) ** 2 / f for v, f in zip(variances, freedoms, strict=True))
        half += float(stdtrit(freedom, 1 - alpha / 2)) * math.sqrt(variance)
    low, high = max(difference - half, -most), min(difference + half, most)
    return Gap(groups, measure, difference, low, high, low > 0 or high < 0)
