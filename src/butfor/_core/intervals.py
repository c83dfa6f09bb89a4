"""95% intervals for a fixed number of independent observations."""

from collections.abc import Sequence
from functools import lru_cache


@lru_cache(4096)  # A summary ranks thousands of words by few different counts.
def share_interval(count: int, total: int) -> tuple[float, float]:
    """Wilson's interval, which stays honest for small counts and shares near 0 or 1."""
    from scipy import stats

    low, high = stats.binomtest(count, total).proportion_ci(method="wilson") if total else (0, 1)
    return float(low), float(high)


def mean_interval(values: Sequence[float]) -> tuple[float, float] | None:
    """Student's interval, or None for fewer than two values."""
    from scipy import stats

    if len(values) < 2:
        return None
    middle, half = stats.tmean(values), stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return float(middle - half), float(middle + half)
