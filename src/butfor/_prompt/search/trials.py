"""What the sequential search knows of each variant, and its quick, fallible verdicts.

Nothing here carries a guarantee. It only decides where the next samples go.
"""

import math
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from butfor._prompt.sampling.sampler import BudgetSpentError
from butfor._prompt.sampling.variants import Variants
from butfor._prompt.statistics.betting import Values
from butfor._prompt.statistics.scale import Scale, answered, at_worst
from butfor._prompt.text.masking import NOTHING, Mask

_NO_VALUES: Values = np.empty(0)


class TimeLimitError(Exception):
    """The run has used the seconds that it was given."""


class Trials:
    """A variant meets the goal where the true mean of its values is below `level`."""

    def __init__(self, variants: Variants, scale: Scale) -> None:
        self.variants, self.scale = variants, scale
        self.seen: dict[Mask, Values] = {}
        """All values so far. An output that could not be scored counts as showing the trait."""
        self.cut_short = False
        """Whether a stage was left out for lack of samples."""

    @property
    def left(self) -> int:
        return self.variants.sampler.left // self.scale.block

    def affords(self, count: int) -> bool:
        self.cut_short |= self.left < count
        return self.left >= count

    def draw(self, counts: Mapping[Mask, int]) -> dict[Mask, Values]:
        """Fresh values for each variant, with NaN where an output could not be scored."""
        if self.variants.out_of_time:
            raise TimeLimitError
        samples = self.variants.draw({mask: n * self.scale.block for mask, n in counts.items()})
        fresh = {mask: self.scale.values(drawn) for mask, drawn in samples.items()}
        for mask, values in fresh.items():
            kept = at_worst(values) if mask else answered(values)
            self.seen[mask] = np.append(self.of(mask), kept)
        return fresh

    def of(self, mask: Mask) -> Values:
        return self.seen.get(mask, _NO_VALUES)

    def top_up(self, mask: Mask, count: int) -> Values:
        """At least `count` values of a variant."""
        if (missing := count - len(self.of(mask))) > 0:
            self.draw({mask: missing})
        return self.of(mask)

    @property
    def original(self) -> float:
        """The original's mean, kept off 0 and 1."""
        return smoothed_mean(self.of(NOTHING))

    @property
    def level(self) -> float:
        relative = self.scale.trait._relative
        if relative is None:
            return self.scale.threshold_level
        return self.scale.mirrored(min(relative * self.scale.mirrored(self.original), 0.999))

    @cached_property
    def step(self) -> int:
        """How many values it takes to learn anything about a variant, once the original is known.

        It takes more where the trait is rare, or where the original is near the level.
        """
        middle, gap = (self.original + self.level) / 2, max(self.original - self.level, 0.001)
        for_rarity = min(0.8 / (middle * (1 - middle)), 64)
        for_nearness = min(self.variance(self.of(NOTHING)) / gap**2 / 3, 12)
        return round(max(4, for_rarity, for_nearness))

    @property
    def reserve(self) -> int:
        """About what it takes to confirm a clear explanation."""
        return 12 * self.step * (1 if self.scale.trait._relative is None else 3)

    def variance(self, values: Values) -> float:
        """Of one value if the mean were at the level. Graded scores vary less than yes or no."""
        binary = self.level * (1 - self.level)
        mean = values.mean()
        spread = (len(values) * values.var() + binary) / (len(values) * mean * (1 - mean) + binary)
        return float(spread * binary)

    def margin(self, mask: Mask) -> float:
        """How many standard errors the variant's mean lies below the level."""
        values = self.of(mask)
        return float((self.level - values.mean()) / math.sqrt(self.variance(values) / len(values)))

    def seems_to_work(self, mask: Mask, *, margin: float = 1.0) -> bool:
        """Sample until the variant is `margin` standard errors below the level, or well above."""
        count = 2 * self.step
        while True:
            self.top_up(mask, count)
            observed = self.margin(mask)
            if observed >= margin or observed <= -1.5:
                return observed >= margin
            if len(self.of(mask)) >= 12 * self.step or self.left < self.reserve + 2 * self.step:
                return observed >= 2 * margin - 2.5
            count = len(self.of(mask)) + 2 * self.step

    def batch(self, drawn: int, *, each: int = 1) -> int:
        """The size of a test's next round, which grows so that a long test takes few rounds."""
        if self.left < each:
            raise BudgetSpentError
        return min(max(16, drawn // 6), 128, self.left // each)


def smoothed_mean(values: Values) -> float:
    return float((values.sum() + 0.5) / (len(values) + 1))
