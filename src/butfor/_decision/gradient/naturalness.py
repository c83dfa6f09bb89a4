"""How much an edit disturbs the text around it, in the eyes of the fluency model."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from butfor._decision.deciders.causal.fluency import Fluency
from butfor._decision.deciders.causal.prompting import Prompting
from butfor._decision.templates.form import Edit, Form

_NEW_WORD_WEIGHT = 0.5
"""A rare new word is less of a fault than old words that no longer follow."""

_Scored = tuple[list[int], list[float]]
"""The editable tokens of a text, and the log-probability of each."""


class Naturalness:
    def __init__(self, fluency: Fluency, prompting: Prompting, form: Form) -> None:
        self._fluency, self._prompting, self._form = fluency, prompting, form
        self._scores: dict[str, _Scored] = {}
        self.losses: dict[str, float] = {}
        """By text, in nats."""

    def read(self, edits: Sequence[Edit]) -> dict[str, float]:
        original = self._form.original
        unread = [edit for edit in (original, *edits) if edit.text not in self.losses]
        for edit, scores in zip(unread, self._scored(unread), strict=True):
            self._scores[edit.text] = scores
            self.losses[edit.text] = _loss(self._scores[original.text], scores)
        return self.losses

    def _scored(self, edits: Sequence[Edit]) -> list[_Scored]:
        rows, spans = [], []
        for edit in edits:
            encoded = self._prompting.encode(edit.text)
            places = encoded.within(self._form.spans(edit)) or [len(encoded.ids) - 1]
            rows.append(encoded.ids)
            # The token after the last editable one shows whether the text can end that way.
            spans.append(range(places[0], min(places[-1] + 2, len(encoded.ids))))
        found = self._fluency.log_probabilities(rows, spans)
        return [
            (row[span.start : span.stop], steps.tolist())
            for row, span, steps in zip(rows, spans, found, strict=True)
        ]


def _loss(before: _Scored, after: _Scored) -> float:
    """The log-probability lost, stretch by stretch.

    Gains offset nothing. A text's total would rise on swapping a rare word for a common one, or on
    deleting it, however badly that left the sentence.
    """
    (old_tokens, old), (new_tokens, new), loss = before, after, 0.0
    matcher = SequenceMatcher(None, old_tokens, new_tokens, autojunk=False)
    for tag, i, j, k, m in matcher.get_opcodes():
        if tag == "equal":
            loss += sum(max(a - b, 0) for a, b in zip(old[i:j], new[k:m], strict=True))
        else:
            loss += _NEW_WORD_WEIGHT * max(sum(old[i:j]) - sum(new[k:m]), 0)
    return loss
