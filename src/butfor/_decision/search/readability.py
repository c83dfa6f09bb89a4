"""Saying so when the smallest edit is not one that a person would write."""

from collections.abc import Iterator, Sequence

from butfor._core.results import Counterfactual, TextChange
from butfor._core.words import word_spans
from butfor._decision.search.english import (
    INTENSIFIERS,
    JUDGEMENTS,
    NEGATORS,
    is_adjective,
    opposites,
)
from butfor._decision.search.evaluator import Evaluator
from butfor._decision.search.words import atomic_changes

_ARTICLES = ("a", "an")


def awkward_notes(
    evaluator: Evaluator, answers: Sequence[Counterfactual], given_words: Sequence[str]
) -> Iterator[str]:
    """Any but the plainest change counts, except one word that a fluency model finds natural."""
    form = evaluator.form
    for number, answer in enumerate(answers, 1):
        edit = evaluator.tried.get(answer.input)
        odd = [
            change
            for name in form.texts
            if edit and name in edit.slots
            for change in atomic_changes(form, name, edit.slots[name])
            if not _is_plain(form.editable[name].text[: change.start], change, given_words)
        ]
        # A model that reads "The year was nice" for "The room was dirty" finds it fluent too.
        if odd and (answer.distance != 1 or evaluator.awkward.get(answer.input, True)):
            yield (
                f"Answer {number} may read badly: its words were chosen for their effect on the "
                "model, not for their sense. Such a flip exposes the model. For an edit that a "
                'person might write, use prefer="natural".'
            )


def _is_plain(lead: str, change: TextChange, given_words: Sequence[str]) -> bool:
    """An opposite, a negation more or less, one adjective for another, or the user's own word."""
    old, new = _words(change.before), _words(change.after)
    new = [word for word in new if word not in INTENSIFIERS]
    if not (old and new):
        return NEGATORS.issuperset(old + new)
    if " ".join(new) in (word.lower() for word in given_words):
        return True
    if len(old) > 1 or len(new) > 1:
        return False
    return new[0] in opposites(old[0]) or (new[0] in JUDGEMENTS and is_adjective(lead, old[0]))


def _words(text: str) -> list[str]:
    words = (text[start:end].lower() for start, end in word_spans(text))
    return [word for word in words if word not in _ARTICLES]
