"""95% intervals for a fixed number of independent observations."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean, stdev

_Z = NormalDist().inv_cdf(0.975)


def share_interval(count: int, total: int) -> tuple[float, float]:
    """Wilson's interval, which stays honest for small counts and shares near 0 or 1."""
    if total == 0:
        return 0.0, 1.0
    centre = (count + _Z**2 / 2) / (total + _Z**2)
    half = _Z * math.sqrt(count * (total - count) / total + _Z**2 / 4) / (total + _Z**2)
    return (0.0 if count == 0 else centre - half), (1.0 if count == total else centre + half)


def mean_interval(values: Sequence[float]) -> tuple[float, float] | None:
    """Student's interval, or None for fewer than two values."""
    from scipy.special import stdtrit

    if len(values) < 2:
        return None
    half = float(stdtrit(len(values) - 1, 0.975)) * stdev(values) / math.sqrt(len(values))
    return fmean(values) - half, fmean(values) + half
