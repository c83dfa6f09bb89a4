"""Which words to change, by the gradient, and what to put there, by the model's own vocabulary."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest

import torch
from torch import Tensor

from butfor._decision.deciders.causal.model import CausalModel
from butfor._decision.deciders.causal.vocabulary import shape_of
from butfor._decision.gradient.embeddings import TINY, EmbeddingTable
from butfor._decision.gradient.positions import Positions
from butfor._decision.search.english import JUDGEMENTS, NEGATORS
from butfor._decision.search.words import (
    deleted,
    inserted,
    intensified,
    judgements,
    replaced,
    reversals,
    words_in,
)
from butfor._decision.templates.form import Edit, Form
from butfor._decision.templates.slots import tokens_within

_POOL = 200
"""Candidates come from this many words that suit the place and resemble the word they replace."""
_LIKENESS = 20.0
"""What a cosine of 1 with the old word is worth, in log-probability."""
_WIDTHS = ((4, 3, 2), (8, 6, 4, 3), (14, 10, 8, 6, 4, 4))
"""For each round, how many replacements are tried for the weightiest word, the next, and so on."""
_REVERSALS, _MORE_PLACES, _INSERTIONS = 6, 2, 2
"""A round also tries so many reversals, and deletes or inserts at so many more places than the
last, with so many words each. They seldom read as well as a replacement, so they get few calls."""
_FIT_WEIGHT, _LEAD_WEIGHT = 0.5, 2
"""In standard deviations. The pool already suits the place, so the effect counts for more."""
_LEAST_SPREAD = 1e-9
"""Keeps equal values at zero when they are standardised."""


class WordChooser:
    def __init__(self, model: CausalModel, labels: Sequence[list[int]], target: int) -> None:
        self.vocabulary = model.vocabulary
        embeddings = EmbeddingTable(model)
        table = self._table = embeddings.rows
        # All embeddings share a large common part, which would swamp their cosines.
        self._centre = table.mean(0)
        squares = embeddings.norms.square() - 2 * table @ self._centre
        self._lengths = (squares + self._centre.square().sum()).clamp(min=TINY).sqrt()
        cosines = [self._cosines(model.embed(label).mean(0)) for label in labels]
        rivals = torch.stack(cosines[:target] + cosines[target + 1 :]).mean(0)
        self._affinity = cosines[target] - rivals
        """How much more like the target's name each token is than like the other labels'."""

    def choose(
        self, old: Sequence[int], expected: Tensor, gradient: Tensor, allowed: Tensor, count: int
    ) -> list[str]:
        """Words for one place, alternately by the gradient and by likeness to the target's name."""
        fit = expected[: self.vocabulary.size].nan_to_num(0.0, 0.0, 0.0).log_softmax(-1)
        if old:
            fit = fit + _LIKENESS * self._cosines(self._table[list(old)].mean(0))
        fit, pool = fit.masked_fill(~allowed, -torch.inf).topk(min(_POOL, len(fit)))
        fit, pool = fit[fit.isfinite()], pool[fit.isfinite()]
        if not len(pool):
            return []
        gain, affinity = _standard(-self._table[pool] @ gradient), _standard(self._affinity[pool])
        mixes = (gain + _LEAD_WEIGHT * affinity, _LEAD_WEIGHT * gain)
        orders = [(_FIT_WEIGHT * _standard(fit) + mix).argsort(descending=True) for mix in mixes]
        tokens = chain.from_iterable(zip(*(pool[order].tolist() for order in orders), strict=True))
        return list(dict.fromkeys(self.vocabulary.surfaces[t].strip() for t in tokens))[:count]

    def _cosines(self, vector: Tensor) -> Tensor:
        direction = torch.nn.functional.normalize(vector - self._centre, dim=0)
        cosines: Tensor = (self._table @ direction - self._centre @ direction) / self._lengths
        return cosines


class Suggestions:
    """Word edits of one text, in rounds that widen."""

    def __init__(
        self,
        chooser: WordChooser,
        form: Form,
        edit: Edit,
        positions: Positions,
        gradient: Tensor,
        expected: Tensor,
    ) -> None:
        self._chooser, self._form, self._edit = chooser, form, edit
        self._positions, self._gradient, self._expected = positions, gradient, expected
        self._words = words_in(form, edit)
        starts = {field.name: field.start for field in reversed(form.fields_in(edit))}
        offsets = [(place.start, place.end) for place in positions.places]
        self._places = [
            tokens_within(offsets, starts[word.slot] + word.start, starts[word.slot] + word.end)
            for word in self._words
        ]
        norms = gradient.norm(dim=-1).tolist()
        weights = [max((norms[i] for i in places), default=0) for places in self._places]
        self._ranked = sorted(range(len(self._words)), key=lambda index: -weights[index])

    def rounds(self, extra: Sequence[str]) -> Iterator[list[Edit | None]]:
        """Plain reversals come first. Later rounds also insert and delete."""
        form, edit, words = self._form, self._edit, self._words
        # A negation's own gradient is small, however much it matters.
        order = sorted(self._ranked, key=lambda index: words[index].text.lower() not in NEGATORS)
        turned = zip_longest(*(reversals(form, edit, words, index) for index in order))
        plain = filter(None, chain.from_iterable(turned))
        options = {index: self._replacements(index) for index in self._ranked[: len(_WIDTHS[-1])]}
        judged = judgements(form, edit, (words[index] for index in self._ranked))
        yield list(intensified(form, edit, words))
        for number, widths in enumerate(_WIDTHS):
            edits: list[Edit | None] = list(islice(plain, _REVERSALS))
            edits += islice(judged, len(JUDGEMENTS) if number else 0)
            for index, width in zip(self._ranked, widths, strict=False):
                new_words = [*extra, *options[index][:width]]
                edits += [replaced(form, edit, words[index], new) for new in new_words]
            for index in self._ranked[: _MORE_PLACES * number]:
                edits.append(deleted(form, edit, words[index]))
                edits += [inserted(form, edit, words[index], new) for new in self._additions(index)]
            yield edits

    def _replacements(self, index: int) -> list[str]:
        if not (places := self._places[index]):
            return []
        old = [self._positions.original[place] for place in places]
        allowed = self._like(old[0])
        allowed[old[0]] = False
        slope = self._gradient[places].sum(0)
        return self._chooser.choose(old, self._expected[places[0]], slope, allowed, _WIDTHS[-1][0])

    def _additions(self, index: int) -> list[str]:
        if not (places := self._places[index]):
            return []
        allowed, slope = self._like(self._positions.original[places[0]]), self._gradient[places[0]]
        return self._chooser.choose([], self._expected[places[0]], slope, allowed, _INSERTIONS)

    def _like(self, token: int) -> Tensor:
        vocabulary = self._chooser.vocabulary
        same_shape = vocabulary.by_shape[shape_of(vocabulary.surfaces[token])]
        return same_shape & vocabulary.words & self._positions.writable


def _standard(values: Tensor) -> Tensor:
    return ((values - values.mean()) / (values.std(correction=0) + _LEAST_SPREAD)).nan_to_num(0.0)
