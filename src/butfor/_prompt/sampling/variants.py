"""The masked variants of one prompt, with every sample that a run has drawn of each."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from butfor._prompt.sampling.change import differ
from butfor._prompt.sampling.cures import cuts_may_hide, without_false_cures
from butfor._prompt.sampling.sampler import Sample, Sampler
from butfor._prompt.text.masking import NOTHING, Mask, Masker

_OLD_IF_LESS_LIKELY = 0.01
"""The p-value at which cached samples are dropped. A false alarm costs only their saving."""


class OldSamplesError(Exception):
    """Fresh samples contradict the cached ones that guided the search: the model has changed."""


class Variants:
    def __init__(self, masker: Masker, sampler: Sampler, time_limit: float | None) -> None:
        self.masker, self.sampler, self._time_limit = masker, sampler, time_limit
        self.history: dict[Mask, list[Sample]] = defaultdict(list)
        self.unguarded: list[Mask] = []
        """Those that meet the goal, but for which the guard was not shown to hold."""
        sampler.faults.original = masker.render(NOTHING)

    @property
    def out_of_time(self) -> bool:
        return self._time_limit is not None and self.sampler.seconds >= self._time_limit

    def draw(self, counts: Mapping[Mask, int], *, sure: bool = False) -> dict[Mask, list[Sample]]:
        """So many new samples of each variant. Those that a claim rests on must be `sure`.

        The original's always are, since the result reports them all.
        """
        orders = [(self.masker.render(mask), count) for mask, count in counts.items()]
        drawn = self.sampler.draw(orders, sure=sure or NOTHING in counts)
        fresh = dict(zip(counts, drawn, strict=True))
        criterion = self.sampler.criterion
        for mask, samples in fresh.items():
            if mask:
                hide = cuts_may_hide(self.history[NOTHING], self.history[mask] + samples, criterion)
                fresh[mask] = without_false_cures(samples, criterion, hide)
            self.history[mask] += fresh[mask]
            if sure and self.sampler.maybe_old and _has_changed(self.history[mask]):
                raise OldSamplesError
        return fresh


def _has_changed(samples: Sequence[Sample]) -> bool:
    old = [sample.score for sample in samples if sample.may_be_old]
    return differ(old, [s.score for s in samples if not s.may_be_old], _OLD_IF_LESS_LIKELY)
