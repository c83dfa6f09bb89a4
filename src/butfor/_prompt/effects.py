"""Each part's effect, from a logged answer's likelihood or from samples. None is guaranteed."""

import math
from collections.abc import Sequence
from contextlib import suppress

from butfor._core.deadlines import TimeLimitError
from butfor._core.results import PartEffect
from butfor._prompt.results import FinishedSearch
from butfor._prompt.sampling.sampler import scores_of
from butfor._prompt.sampling.variants import Variants
from butfor._prompt.search.ranking import Ranking
from butfor._prompt.statistics.scale import Scale
from butfor._prompt.text.masking import NOTHING, Masker
from butfor._prompt.text.prompt import Part

_IF_STEADY, _ENOUGH_TO_BE_STEADY = 2, 8
"""Samples of each part, where the original and each variant have always scored the same."""


def effects_of(search: FinishedSearch, num_samples: int, *, every: bool) -> list[PartEffect]:
    """Those that a ranking gave on the way, or with `every`, those of all the parts."""
    variants, parts = search.variants, search.parts.top
    if (ranking := search.aids.ranking) is None:
        return _sampled_effects(variants, parts, search.scale, num_samples) if every else []
    with suppress(TimeLimitError):
        ranking.rank(parts if every else (), every=True)
    return likelihood_effects(ranking, variants.masker)


def likelihood_effects(ranking: Ranking, masker: Masker) -> list[PartEffect]:
    ranked = sorted(ranking.effects().items(), key=lambda pair: (pair[1], pair[0]))
    return [
        PartEffect(masker.changes(frozenset({part}))[0], effect, "log_likelihood")
        for part, effect in ranked
    ]


def _sampled_effects(
    variants: Variants, parts: Sequence[Part], scale: Scale, num_samples: int
) -> list[PartEffect]:
    """Each part is masked alone, for as long as the budget lasts. The search's samples count."""
    history, masks = variants.history, [frozenset({part}) for part in parts]
    original = scale.estimate(history[NOTHING])
    if math.isnan(original):
        return []
    is_steady = len(history[NOTHING]) >= _ENOUGH_TO_BE_STEADY and all(
        len({sample.score for sample in samples}) < 2 for samples in history.values()
    )
    each = _IF_STEADY if is_steady and scale.is_guaranteed else num_samples
    wanted, left = {}, variants.sampler.left
    for mask in masks:
        if 0 < (count := each - len(history.get(mask, ()))) <= left:
            wanted[mask], left = count, left - count
    with suppress(TimeLimitError):
        if wanted and not variants.out_of_time:
            variants.draw(wanted)
    effects = [
        PartEffect(
            variants.masker.changes(mask)[0], scale.estimate(drawn) - original, "trait", count
        )
        for mask in masks
        if len(drawn := history.get(mask, [])) >= each and (count := len(scores_of(drawn)))
    ]
    return sorted(effects, key=lambda one: -one.effect if scale.criterion.raises else one.effect)
