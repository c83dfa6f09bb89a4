"""The editable tokens of one text, and the way from new tokens back to text."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from butfor._core.words import word_spans
from butfor._decision.deciders.causal.model import CausalModel
from butfor._decision.deciders.causal.prompting import Query
from butfor._decision.deciders.causal.vocabulary import shape_of
from butfor._decision.templates.form import Edit, Form
from butfor._decision.templates.parsing import Field
from butfor._decision.templates.slots import tokens_within


class Place(NamedTuple):
    """One editable token. Its span is in the input's characters, and may reach outside them."""

    position: int
    start: int
    end: int
    field: Field
    joint: str
    """What the decoder puts before the token, and the text lacks."""


class Positions:
    def __init__(self, model: CausalModel, form: Form, edit: Edit) -> None:
        self.text, self._form, self._vocabulary = edit.text, form, model.vocabulary
        self._encoded = encoded = model.prompting.encode(edit.text)
        self.ids = encoded.ids
        self._query = model.prompting.query(edit.text)
        found: dict[int, Place] = {}
        for field in form.fields_in(edit):
            for position in tokens_within(encoded.offsets, field.start, field.end):
                if position not in found and (place := self._place(position, field)):
                    found[position] = place
        self.places = [found[position] for position in sorted(found)]
        self.positions = [place.position for place in self.places]
        self.original = [self.ids[position] for position in self.positions]
        # A tokenizer made of added tokens has no other way to write its inputs.
        has_added = not self._vocabulary.added.isdisjoint(self.original)
        self.writable = self._vocabulary.writable(added=has_added)

    def with_tokens(self, tokens: Sequence[int]) -> list[int]:
        ids = list(self.ids)
        for position, token in zip(self.positions, tokens, strict=True):
            ids[position] = token
        return ids

    def query(self, tokens: Sequence[int]) -> Query:
        return self._query._replace(context=self.with_tokens(tokens)[: len(self._query.context)])

    def to_text(self, tokens: Sequence[int]) -> str | None:
        """The input with these tokens spliced in, or None if they would alter the fixed prompt."""
        whole, origin = self._encoded.text, self._encoded.origin
        pieces, done = [], 0
        for place, old, new in zip(self.places, self.original, tokens, strict=True):
            if new != old:
                pieces += [whole[done : origin + place.start], self._written(place, new)]
                done = origin + place.end
        edited = "".join([*pieces, whole[done:]])
        start, end = len(self.text) - len(self.text.lstrip()), len(self.text.rstrip())
        before, behind = whole[: origin + start], whole[origin + end :]
        if not edited.startswith(before) or not edited[len(before) :].endswith(behind):
            return None
        return self.text[:start] + edited[len(before) : len(edited) - len(behind)] + self.text[end:]

    def allowed(self, *, grammar: bool) -> Tensor:
        """For each place, the tokens that may stand there. `grammar` holds them to the slot."""
        rows = [
            self._grammar(place) if grammar else self._keeping_prompt(place)
            for place in self.places
        ]
        mask = (torch.stack(rows) if rows else self.writable[None][:0]) & self.writable
        mask[range(len(rows)), self.original] = True
        return mask

    def _place(self, position: int, field: Field) -> Place | None:
        token, (start, end) = self.ids[position], self._encoded.offsets[position]
        if token >= self._vocabulary.size or token in self._vocabulary.special:
            return None
        surface, covered = self._vocabulary.surfaces[token], self._span(start, end)
        if "\ufffd" in surface or position >= len(self._query.context):
            return None
        joint = surface[: len(surface) - len(surface.lstrip())]
        joint = joint[: max(len(joint) - (len(covered) - len(covered.lstrip())), 0)]
        after_previous = self._encoded.offsets[position - 1][1] if position else start
        if joint and self._span(max(start - len(joint), after_previous), start) == joint:
            return Place(position, start - len(joint), end, field, "")  # Offsets were trimmed.
        return Place(position, start, end, field, joint)

    def _span(self, start: int, end: int) -> str:
        origin = self._encoded.origin
        return self._encoded.text[max(origin + start, 0) : origin + end]

    def _written(self, place: Place, token: int) -> str:
        return self._vocabulary.surfaces[token].removeprefix(place.joint)

    def _keeping_prompt(self, place: Place) -> Tensor:
        lead, trail = self._span(place.start, 0), self._span(len(self.text), place.end)
        if not lead and not trail:
            return self.writable
        written = (self._written(place, token) for token in range(self._vocabulary.size))
        return self._vocabulary.mask(
            [i for i, text in enumerate(written) if text.startswith(lead) and text.endswith(trail)]
        )

    @cached_property
    def _within_words(self) -> set[int]:
        return {at for start, end in word_spans(self.text) for at in range(start + 1, end)}

    def _other_words(self, place: Place) -> Tensor:
        """A whole word may become another. A mark or a piece of a word stays."""
        vocabulary = self._vocabulary
        surface = vocabulary.surfaces[self.ids[place.position]]
        start = place.end - len(surface.strip())
        if not surface.strip().isalnum() or not {start, place.end}.isdisjoint(self._within_words):
            return vocabulary.mask([])
        return vocabulary.by_shape[shape_of(surface)] & vocabulary.words

    def _grammar(self, place: Place) -> Tensor:
        field, form, vocabulary = place.field, self._form, self._vocabulary
        if field.name in form.texts:
            return self._other_words(place)
        tokens = vocabulary.numeric if field.name in form.numbers else range(vocabulary.size)
        lead, trail = self._span(place.start, field.start), self._span(field.end, place.end)
        head, tail = self._span(field.start, place.start), self._span(place.end, field.end)
        fitting = []
        for token in tokens:
            text = self._written(place, token)
            if text.startswith(lead) and text[len(lead) :].endswith(trail):
                value = head + text[len(lead) : len(text) - len(trail)] + tail
                if form.accepts(field.name, value):
                    fitting.append(token)
        return vocabulary.mask(fitting)
