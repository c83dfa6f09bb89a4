"""95% intervals for a fixed number of independent observations.

They are written out because importing `scipy.stats` takes a third of a page's time to open.
"""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean

_Z = NormalDist().inv_cdf(0.975)


def share_interval(count: int, total: int) -> tuple[float, float]:
    """Wilson's interval, which stays honest for small counts and shares near 0 or 1."""
    if not total:
        return 0.0, 1.0
    middle, half = count + _Z**2 / 2, _Z * math.sqrt(count * (total - count) / total + _Z**2 / 4)
    low, high = ((middle + side * half) / (total + _Z**2) for side in (-1, 1))
    return float(low) if count else 0.0, float(high) if count < total else 1.0


def mean_interval(values: Sequence[float]) -> tuple[float, float] | None:
    """Student's interval, or None for fewer than two values."""
    from scipy.special import stdtrit

    if (size := len(values)) < 2:
        return None
    middle = fmean(values)
    error = math.sqrt(math.fsum((value - middle) ** 2 for value in values) / (size - 1) / size)
    half = float(stdtrit(size - 1, 0.975)) * error
    return middle - half, middle + half
