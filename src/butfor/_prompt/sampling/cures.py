"""Outputs that lack the trait and are no cure: refusals, and those that were cut off too soon."""

from collections.abc import Sequence

from butfor._prompt.sampling.sampler import Sample
from butfor._prompt.trait import Criterion

_FEWEST_TO_TRUST_CUTS = 3
"""So many cut outputs of the original that show the trait tell that it comes before the cut."""


def without_false_cures(
    samples: Sequence[Sample], criterion: Criterion, cuts_hide: bool = False
) -> list[Sample]:
    """An edited prompt's samples, with those unscored that must count against an explanation."""
    worst = criterion.bounds[0 if criterion.raises else 1]
    wants_refusals = criterion.raises and criterion.scorer.finds_refusals

    def counted(sample: Sample) -> Sample:
        if sample.score is None or sample.score == worst:
            return sample
        if sample.output.missing == "refused" and not wants_refusals:
            return sample._replace(score=None)
        return sample._replace(score=None) if cuts_hide and sample.output.is_cut else sample

    return list(map(counted, samples))


def cuts_may_hide(
    original: Sequence[Sample], edited: Sequence[Sample], criterion: Criterion
) -> bool:
    """Whether an edit may only have pushed the trait past the token limit.

    That is so if it makes cuts twice as common, unless the original shows the trait before a cut.
    """
    if criterion.raises or not (cuts := sum(sample.output.is_cut for sample in edited)):
        return False
    scores = [sample.score for sample in original if sample.score is not None]
    of_cuts = [s.score for s in original if s.output.is_cut and s.score is not None]
    target = criterion.target(criterion.measure(scores))
    if len(of_cuts) >= _FEWEST_TO_TRUST_CUTS and criterion.measure(of_cuts) >= target:
        return False
    return cuts * len(scores) > 2 * len(of_cuts) * len(edited)
