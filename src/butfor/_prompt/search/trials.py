"""What the sequential search knows of each variant, and its quick, fallible estimates.

Nothing here carries a guarantee. It only decides where the next samples go.
"""

import math
from collections.abc import Iterable, Mapping
from functools import cached_property

import numpy as np

from butfor._core.deadlines import TimeLimitError
from butfor._prompt.sampling.sampler import BudgetSpentError
from butfor._prompt.sampling.variants import Variants
from butfor._prompt.statistics.betting import Floats
from butfor._prompt.statistics.scale import Scale, at_worst, scored
from butfor._prompt.text.masking import NOTHING, Mask

LIKELY, CLEAR = 1.0, 2.0
"""Standard errors below the level: enough to be worth a test, and enough to build on untested."""
_HOPELESS = -1.5
"""So far above the level, more samples would seldom change the estimate's side."""
_IF_UNDECIDED = {LIKELY: -0.5, CLEAR: 1.5}
"""The margin that will do once sampling stops. A doubtful candidate is left to its test."""
STEPS_A_LOOK = 2
"""Between two looks at one variant's mean: one step alone seldom changes the picture."""
_STEPS_TO_CONFIRM = 12
"""About what a clear explanation's test takes, so more would be ill spent on a mere estimate."""
_COST_OF_RELATIVE = 3
"""A relative goal's test also samples the original, whose noise adds to the variant's."""
_SMALLEST_STEP = 4
"""Fewer values say next to nothing of a yes-or-no trait."""
_RARE_VALUES_A_STEP, _MOST_FOR_RARITY = 0.8, 64
"""A step should expect to meet the rarer of 0 and 1 about once, if the budget allows many steps."""
_STEPS_TO_TELL, _MOST_FOR_NEARNESS = 3, 12
"""In so many steps the standard error should shrink to the original's distance from the level."""
_SMALLEST_ROUND, _LARGEST_ROUND, _ROUND_GROWTH = 8, 128, 6
"""A test's rounds fill a batch, and grow by a sixth, so that the last overshoots by little."""
_SMALLEST_ASYNC_ROUND = 16
"""An async function's round takes as long whatever its size, so a few spare samples save time."""
_ROUNDS_TO_SPARE = 16
"""Near the end of the budget, samples count for more than time."""
_CHANCE_OF_A_TELLING_RUN = 1 / 250
"""A variant at the level shows the trait so many times in a row with no more than this chance."""
_HIGHEST_LEVEL_FOR_ONE_LOOK = 0.9
"""Above it, a variant that meets the goal can still show the trait nearly every time."""
_RARE_STRAYS = 1 / 20
"""A server at temperature 0 still varies now and then."""
_TINY = 0.001
"""Keeps a level off 1 and a distance off 0, since both are divided by."""


class Trials:
    """A variant meets the goal where the true mean of its values is below `level`."""

    def __init__(self, variants: Variants, scale: Scale) -> None:
        self.variants, self.scale = variants, scale
        self.seen: dict[Mask, Floats] = {}
        """All values so far. An output that could not be scored counts as showing the trait."""
        self.cut_short = False
        """Whether a stage was left out for lack of samples."""

    @property
    def left(self) -> int:
        return self.variants.sampler.left // self.scale.block

    def affords(self, count: int) -> bool:
        self.cut_short |= self.left < count
        return self.left >= count

    def draw(self, counts: Mapping[Mask, int], *, sure: bool = False) -> dict[Mask, Floats]:
        """Fresh values for each variant, with NaN where an output could not be scored."""
        if self.variants.out_of_time:
            raise TimeLimitError
        sizes = {mask: n * self.scale.block for mask, n in counts.items()}
        samples = self.variants.draw(sizes, sure=sure)
        fresh = {mask: self.scale.values(drawn) for mask, drawn in samples.items()}
        for mask, values in fresh.items():
            kept = at_worst(values) if mask else scored(values)
            self.seen[mask] = np.append(self.of(mask), kept)
        return fresh

    def of(self, mask: Mask) -> Floats:
        return self.seen.get(mask, np.empty(0))

    def top_up(self, mask: Mask, count: int) -> Floats:
        """At least `count` values of a variant."""
        self.top_up_each([mask], count)
        return self.of(mask)

    def top_up_each(self, masks: Iterable[Mask], count: int) -> None:
        if missing := {mask: n for mask in masks if (n := count - len(self.of(mask))) > 0}:
            self.draw(missing)

    @property
    def seems_repeatable(self) -> bool:
        """Whether each variant's values agree, but for a rare stray one."""
        if self.level > _HIGHEST_LEVEL_FOR_ONE_LOOK:
            return False
        counts = [(self.strays(mask), len(v)) for mask, v in self.seen.items() if len(v) > 1]
        counts.append((sum(strays for strays, _ in counts), sum(total for _, total in counts)))
        return all(strays <= 1 + total * _RARE_STRAYS for strays, total in counts)

    def strays(self, mask: Mask) -> int:
        """How many values lie over half as far from the variant's median as the level does."""
        values = np.sort(self.of(mask))
        median = values[len(values) // 2]
        return int((np.abs(values - median) > abs(median - self.level) / 2).sum())

    @property
    def telling_run(self) -> int:
        """So many values that all show the trait leave little doubt that a variant fails."""
        return math.ceil(math.log(_CHANCE_OF_A_TELLING_RUN) / math.log(self.level))

    @property
    def original(self) -> float:
        """The original's mean, kept off 0 and 1."""
        return smoothed_mean(self.of(NOTHING))

    @property
    def level(self) -> float:
        relative, mirrored = self.scale.criterion.relative, self.scale.mirrored
        if relative is None:
            return self.scale.threshold_level
        return mirrored(min(relative * mirrored(self.original), 1 - _TINY))

    @cached_property
    def step(self) -> int:
        """How many values it takes to learn anything about a variant, once the original is known.

        It takes more where the trait is rare, or where the original is near the level.
        """
        middle, distance = (self.original + self.level) / 2, max(self.original - self.level, _TINY)
        rarity = min(_RARE_VALUES_A_STEP / (middle * (1 - middle)), _MOST_FOR_RARITY)
        nearness = self.variance(self.of(NOTHING)) / distance**2 / _STEPS_TO_TELL
        return round(max(_SMALLEST_STEP, rarity, min(nearness, _MOST_FOR_NEARNESS)))

    @property
    def reserve(self) -> int:
        """About what it takes to confirm a clear explanation."""
        cost = 1 if self.scale.criterion.relative is None else _COST_OF_RELATIVE
        return _STEPS_TO_CONFIRM * self.step * cost

    def variance(self, values: Floats) -> float:
        """Of one value if the mean were at the level. Graded scores vary less than yes or no."""
        binary = self.level * (1 - self.level)
        mean = values.mean()
        spread = (len(values) * values.var() + binary) / (len(values) * mean * (1 - mean) + binary)
        return float(spread * binary)

    def margin(self, mask: Mask) -> float:
        """How many standard errors the variant's mean lies below the level."""
        values = self.of(mask)
        return float((self.level - values.mean()) / math.sqrt(self.variance(values) / len(values)))

    def seems_to_work(self, mask: Mask, margin: float = LIKELY) -> bool:
        """Sample until the variant is `margin` standard errors below the level, or well above."""
        look = STEPS_A_LOOK * self.step
        count = len(self.top_up(mask, look))
        while _HOPELESS < (observed := self.margin(mask)) < margin:
            if count >= _STEPS_TO_CONFIRM * self.step or self.left < self.reserve + look:
                return observed >= _IF_UNDECIDED[margin]
            count = len(self.top_up(mask, count + look))
        return observed >= margin

    @property
    def least_round(self) -> int:
        """The fewest values that are worth waiting for. It never depends on `concurrency`."""
        if not self.variants.sampler.is_async or self.seems_repeatable:
            return 1
        return min(_SMALLEST_ASYNC_ROUND, self.left // _ROUNDS_TO_SPARE)

    def round_size(self, drawn: int, *, each: int = 1) -> int:
        """The size of a test's next round, which grows so that a long test takes few rounds."""
        if self.left < each:
            raise BudgetSpentError
        return min(max(_SMALLEST_ROUND, drawn // _ROUND_GROWTH), _LARGEST_ROUND, self.left // each)


def smoothed_mean(values: Floats) -> float:
    return float((values.sum() + 0.5) / (len(values) + 1))
