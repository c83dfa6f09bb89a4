"""Parts ranked by how much less likely a logged answer is without them. Nothing is sampled."""

import math
from collections.abc import Iterator, Sequence

from butfor._models.local.generator import LocalBackend
from butfor._prompt.search.bisect import passages
from butfor._prompt.text.masking import NOTHING, Mask, Masker
from butfor._prompt.text.prompt import Part

_EACH_ALONE = 31
"""Up to so many parts are each masked alone. Among more, whole passages are ruled out first."""
_PASSAGES, _PASSAGES_OPENED = 8, 3
"""A long prompt is cut into so many passages, and for each level of cuts so many are opened."""
_TELLING = math.log(2)
"""A part is worth a test if the answer is at most half as likely without it."""
_MOST_GUESSES = 3
"""The answer's wording rests on many parts that do not cause its trait, so tests are rationed."""


class Ranking:
    def __init__(self, generator: LocalBackend, masker: Masker, answer: str) -> None:
        self._generator, self._masker, self._answer = generator, masker, answer
        self._log_likelihoods: dict[Mask, float] = {}
        self.tokens = 0

    @property
    def passes(self) -> int:
        return len(self._log_likelihoods)

    def effects(self) -> dict[Part, float]:
        """For each part that was masked alone, the change in the answer's log-likelihood."""
        singles = (mask for mask in self._log_likelihoods if len(mask) == 1)
        return {min(mask): -self._drop(mask) for mask in singles}

    def rank(self, pool: Sequence[Part], *, every: bool = False) -> list[Part]:
        """The parts that were masked alone, weightiest first. With `every`, that is all of them."""
        if every or len(pool) <= _EACH_ALONE:
            self._measure([frozenset({part}) for part in pool])
        elif not self._ranked(pool)[:1] or self._drop(frozenset(self._ranked(pool)[:1])) < _TELLING:
            self._narrow_down(pool)
        return self._ranked(pool)

    def guesses(self, pool: Sequence[Part]) -> Iterator[Mask]:
        """The weightiest parts alone, and then the first two together."""
        singles = [frozenset({part}) for part in self.rank(pool)[:_MOST_GUESSES]]
        telling = [mask for mask in singles if self._drop(mask) > _TELLING]
        yield from telling
        yield from [telling[0] | telling[1]] if len(telling) > 1 else ()

    def _ranked(self, pool: Sequence[Part]) -> list[Part]:
        effects = self.effects()
        return sorted((part for part in pool if part in effects), key=effects.__getitem__)

    def _narrow_down(self, pool: Sequence[Part]) -> None:
        level = [frozenset(pool)]
        while level:
            cuts = [cut for mask in level for cut in passages(sorted(mask), _PASSAGES)]
            self._measure(cuts)
            best, *others = sorted(cuts, key=self._drop, reverse=True)[:_PASSAGES_OPENED]
            # A passage that weighs far less than the best would only add passes.
            rivals = [cut for cut in others if self._drop(cut) > self._drop(best) / 2]
            level = [cut for cut in (best, *rivals) if len(cut) > 1]

    def _drop(self, mask: Mask) -> float:
        return self._log_likelihoods[NOTHING] - self._log_likelihoods[mask]

    def _measure(self, masks: Sequence[Mask]) -> None:
        # From the end backwards, each prompt starts as the one before it did.
        new = [mask for mask in (NOTHING, *reversed(masks)) if mask not in self._log_likelihoods]
        if not (masks and new):
            return
        prompts = list(map(self._masker.render, new))
        measured = self._generator.log_likelihoods(prompts, self._answer)
        for mask, (value, tokens) in zip(new, measured, strict=True):
            self._log_likelihoods[mask] = value
            self.tokens += tokens
