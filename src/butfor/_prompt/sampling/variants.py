"""The masked variants of one prompt, with every sample that a run has drawn of each."""

from collections import defaultdict
from collections.abc import Mapping

from butfor._prompt.sampling.sampler import Sample, Sampler
from butfor._prompt.text.masking import Mask, Masker


class Variants:
    def __init__(self, masker: Masker, sampler: Sampler, time_limit: float | None) -> None:
        self.masker, self.sampler, self._time_limit = masker, sampler, time_limit
        self.history: dict[Mask, list[Sample]] = defaultdict(list)

    @property
    def out_of_time(self) -> bool:
        return self._time_limit is not None and self.sampler.seconds >= self._time_limit

    def draw(self, counts: Mapping[Mask, int]) -> dict[Mask, list[Sample]]:
        """So many fresh samples of each variant."""
        orders = [(self.masker.render(mask), count) for mask, count in counts.items()]
        fresh = dict(zip(counts, self.sampler.draw(orders), strict=True))
        for mask, samples in fresh.items():
            self.history[mask] += samples
        return fresh
