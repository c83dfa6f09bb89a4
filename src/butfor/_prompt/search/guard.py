"""What an explanation's outputs must still do, such as answer the question."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from butfor._core.deadlines import check_time
from butfor._core.errors import InputError
from butfor._core.seeds import fingerprint
from butfor._prompt.sampling.sampler import Sample, Sampler
from butfor._prompt.statistics.betting import Floats
from butfor._prompt.statistics.scale import Scale, at_worst
from butfor._prompt.trait import Criterion, Trait, criterion_of


def guard_criterion(guard: Any) -> Criterion:
    """The user's `guard`, as a trait that an explanation must keep at its threshold."""
    criterion = criterion_of(guard if isinstance(guard, Trait) else Trait(guard))
    kept = replace(criterion, raises=True)
    scale = Scale(kept, 1)
    if criterion.raises or criterion.relative is not None or not scale.is_guaranteed:
        raise InputError("A guard is a mean, a rate or a quantile with a threshold, and no goal.")
    if scale.threshold_level == 0:
        raise InputError(
            f"No number of samples shows that a guard is exactly {criterion.threshold:g}, its "
            "upper bound. Use a lower threshold."
        )
    return kept


class Guard:
    """It is scored only on the samples that confirm a candidate, since it is often a paid judge.

    Its scorer sees the original prompt: a variant may have lost the question.
    """

    def __init__(self, criterion: Criterion, original: Any, sampler: Sampler) -> None:
        self._criterion, self._original, self._scale = criterion, original, Scale(criterion, 1)
        self.level = self._scale.threshold_level
        self._kept, self._name = sampler.ratings_by(criterion.scorer), fingerprint(original)
        criterion.scorer.check()

    def values(self, samples: Sequence[Sample]) -> Floats:
        """Their mean is below `level` where the guard holds. A missing output fails it."""
        outputs = [sample.output for sample in samples]
        keys = [f"guard:{self._name}:{fingerprint(str(output.content))}" for output in outputs]
        scores = self._kept.read(keys, sure=True)
        if wanted := [at for at, one in enumerate(outputs) if not one.missing and at not in scores]:
            check_time()
            given = self._criterion.scorer.score(
                [outputs[at] for at in wanted], [self._original] * len(wanted)
            )
            contents = (outputs[at].content for at in wanted)
            checked = map(self._criterion.checked_score, given, contents)
            self._kept.write(keys, arrived := dict(zip(wanted, checked, strict=True)))
            scores |= arrived
        judged = [Sample(o, None if o.missing else scores[at]) for at, o in enumerate(outputs)]
        return at_worst(self._scale.values(judged))
