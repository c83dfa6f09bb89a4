"""Whether two sets of scores came from different models."""

from collections.abc import Sequence

_UNSCORED = 1e300
"""Stands for an output with nothing to score. The test reads only the order of the scores."""


def differ(before: Sequence[float | None], now: Sequence[float | None], alpha: float) -> bool:
    """By the Kolmogorov-Smirnov test, which suits any score and errs on the safe side with ties."""
    if not (before and now):
        return False
    from scipy.stats import ks_2samp  # It takes half a second to import.

    scores = ([_UNSCORED if s is None else s for s in group] for group in (before, now))
    return bool(ks_2samp(*scores).pvalue < alpha)
