"""Whether a result of a stopped run is still what the model decides."""

from collections.abc import Iterable

from butfor._batch import Stored
from butfor._core.results import Counterfactual
from butfor._decision.deciders.base import Decider, Decision
from butfor._decision.pairs import joined
from butfor._decision.search.evaluator import Evaluator
from butfor._decision.templates.form import Form
from butfor._decision.templates.parsing import find_fields

_TRIES = 8
"""A text must get another decision this often in a row: no hosted model is quite repeatable."""
_SAME_SCORE = 0.05
"""Half precision on another machine, or a server's batching, moves a probability by less."""


def near_misses(evaluator: Evaluator, answers: Iterable[Counterfactual]) -> list[str]:
    """For each answer, the largest smaller edit of the same slots that did not flip the decision.

    If a cut-off is lowered the answers still hold, and only these show that the model has changed.
    """
    misses = []
    for answer in answers:
        if (found := evaluator.tried.get(answer.input)) is None:
            continue
        smaller = [
            edit
            for text, edit in evaluator.tried.items()
            if edit.slots.keys() == found.slots.keys()
            and not (evaluator.flips(text) or evaluator.decisions[text].error)
            and evaluator.size(edit) < evaluator.size(found)
        ]
        misses += [max(smaller, key=evaluator.size).text] if smaller else []
    return misses


def change_since(stored: Stored, form: Form, decider: Decider) -> str | None:
    """What shows that the model or a rule of the template has changed, or None."""
    result, names = stored.result, decider.task.names
    if not (form.is_free or all(_fits(answer.input, form) for answer in result.counterfactuals)):
        return "template: its answer now breaks a rule"
    if result.target is None:  # Its time ran out before the model had decided anything.
        return None
    target = decider.task.find(result.target)
    assert target is not None

    def label(decision: Decision) -> str | None:
        return None if decision.outcome is None else names[decision.outcome]

    first = {form.text: decider.begin(form.text)}
    judged = [("the input", form.text, result.outcome, result.score)]
    judged += [("its answer", joined(c.input), c.outcome, c.score) for c in result.counterfactuals]
    misses = list(stored.near_misses)
    if (miss := result.closest_miss) and miss.outcome != result.target:  # Else it broke a rule.
        misses.append(joined(miss.input))
    for what, text, outcome, score in judged:
        was, scores = None if outcome is None else str(outcome), set()
        for _ in range(_TRIES):
            now = first.pop(text, None) or decider.verify(text)
            scores.add(now.probabilities[target])
            varies = len(scores) > 1
            if label(now) == was and (varies or abs(min(scores) - (score or 0)) <= _SAME_SCORE):
                break
        else:
            if label(now) != was:
                return f"model: {what} got {was!r}, and now gets {label(now)!r}"
            return f"model: {what} scored {score:.2f}, and now scores {min(scores):.2f}"
    for text in misses:
        if all(decider.verify(text).outcome == target for _ in range(_TRIES)):
            return f"model: an edit that fell short now gets {names[target]!r}"
    return None


def _fits(text: str, form: Form) -> bool:
    """Whether the same changes pass the checks today, and give the same derived slots."""
    slots = {f.name: f.text for f in find_fields(form.template, text) if f.name in form.editable}
    return (edit := form.edit(slots)) is not None and edit.text == text
