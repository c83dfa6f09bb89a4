"""Every aggregate and goal as one question: is the mean of values in [0, 1] below a level?"""

import math
from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from butfor._prompt.sampling.sampler import Sample, scores_of
from butfor._prompt.statistics import betting
from butfor._prompt.statistics.betting import Floats
from butfor._prompt.trait import Criterion


class Scale:
    """A mean is rescaled, and a rate counts the scores that reach its cut-off.

    A quantile q is below the threshold if a share of less than 1 - q of the scores reach it.
    Any other aggregate is taken over blocks of `num_samples` outputs, and the question becomes
    whether most blocks are below the threshold. For a goal of raising, the values are mirrored.
    """

    def __init__(self, criterion: Criterion, num_samples: int) -> None:
        self.criterion = criterion
        self._is_average = criterion.aggregate in ("mean", "rate")
        self.is_guaranteed = self._is_average or criterion.quantile is not None
        self.block = 1 if self.is_guaranteed else num_samples

    def mirrored(self, share: float) -> float:
        return 1 - share if self.criterion.raises else share

    @property
    def threshold_level(self) -> float:
        """The level for a goal that is not relative."""
        if not self._is_average:
            return self.mirrored(1 - (self.criterion.quantile or 0.5))
        low, high = self.criterion.range
        return self.mirrored((self.criterion.threshold - low) / (high - low))

    def values(self, samples: Sequence[Sample]) -> Floats:
        """One value for each block of samples, or NaN where an output could not be scored."""
        aggregates = self._aggregates(samples)
        if self.criterion.aggregate == "mean":
            low, high = self.criterion.bounds
            values = (aggregates - low) / (high - low)
        else:
            cutoff = self.criterion.cutoff if self._is_average else self.criterion.threshold
            values = np.where(np.isnan(aggregates), np.nan, aggregates >= cutoff)
        return 1 - values if self.criterion.raises else values

    def _aggregates(self, samples: Sequence[Sample]) -> Floats:
        if self.is_guaranteed:
            return np.array([sample.score for sample in samples], dtype=float)
        starts = range(0, len(samples), self.block)
        blocks = [scores_of(samples[start : start + self.block]) for start in starts]
        return np.array(
            [self.criterion.measure(b) if len(b) == self.block else np.nan for b in blocks]
        )

    def estimate(self, samples: Sequence[Sample]) -> float:
        """The aggregate of the scores; where that depends on their number, of a typical block."""
        whole = () if self.is_guaranteed else scored(self._aggregates(samples))
        return float(np.median(whole)) if len(whole) else self.criterion.measure(scores_of(samples))

    def interval(self, samples: Sequence[Sample], alpha: float) -> tuple[float, float] | None:
        """For the true aggregate of the outputs that can be scored."""
        scores = sorted(scores_of(samples))
        if not (scores and self.is_guaranteed):
            return None
        low, high = self.criterion.range
        if (quantile := self.criterion.quantile) is not None:
            ends = [low, *scores, high]
            lowest = _rank_above(len(scores), 1 - quantile, alpha / 2)
            return ends[-1 - lowest], ends[_rank_above(len(scores), quantile, alpha / 2)]
        bounds = sorted(map(self.mirrored, betting.interval(scored(self.values(samples)), alpha)))
        return low + bounds[0] * (high - low), low + bounds[1] * (high - low)


def scored(values: Floats) -> Floats:
    return values[~np.isnan(values)]


def at_worst(values: Floats) -> Floats:
    """With each output that could not be scored counted as failing the goal."""
    return np.fmin(values, 1.0)


def _rank_above(count: int, quantile: float, alpha: float) -> int:
    """The least rank, from 1, whose score is shown to be at or above the true quantile."""

    def suffices(rank: int) -> bool:
        above = (np.arange(count) >= rank).astype(float)
        return betting.shows_mean_below(above, 1 - quantile, alpha)

    return bisect_left(range(count + 1), True, lo=math.floor(count * quantile), key=suffices)
