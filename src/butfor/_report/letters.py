"""What a letter tells one person: the decision, its reasons, and what would change it.

A letter is built from the person's own row and answers alone. Notes, settings and similar cases
speak of the data and of other people, so no template can reach them.
"""

import math
from dataclasses import replace
from typing import Any

from butfor._core.errors import InputError
from butfor._core.expressions import Expression
from butfor._core.glossary import Glossary, key_of
from butfor._core.results import Counterfactual, FeatureChange, Reason, Result
from butfor._report import advice, wording
from butfor._report.terms import Terms, identifier
from butfor._report.wording import capitalized

_LINES_A_PAGE = 31
_LINE_LENGTH = 95
"""The room for reasons and options on the smaller of A4 and US Letter, in the built-in layout."""

_PROSPECTS = {
    "enough": "A change to this alone could be enough.",
    "not_enough": "We found no change to this alone that would be enough.",
    "derived": "This changes only along with your other details.",
    "fixed": "We do not ask you to change this.",
}


def letter_fields(result: Result) -> dict[str, Any]:
    """A template's variables: texts, flags, and lists and dicts of them."""
    if result.kind != "tabular":
        raise InputError(f"A letter is about a row of a table, and this explains a {result.kind}.")
    if result.status == "failed":
        raise InputError(f"This row has no decision to write about. {result.reason}")
    terms, cutoff = Terms.of(result, spaced=True), wording.cutoff(result)
    column = result.settings.get("id")
    reasons = [_reason(result, reason, terms) for reason in result.reasons]
    options = _options(result, terms)
    shown = replace(result, counterfactuals=result.counterfactuals[: _fitting(reasons, options)])
    return {
        "id": "" if result.id is None else identifier(result.id),
        "id_label": "Reference" if column is None else capitalized(terms.label(column)),
        "accepted": result.status == "nothing_to_explain",
        "decision": _decision(result, terms),
        "standing": _standing(result, terms),
        "score": "" if result.score is None else wording.score(result, result.score),
        "cutoff": "" if cutoff is None else f"{cutoff * 100:g}%",
        "reasons": reasons,
        "options": _options(shown, terms),
        "options_found": len(options),
        "impossible": result.proof is not None and result.proof.kind == "impossible",
        "row": {key_of(name): terms.value(name, cell) for name, cell in result.original.items()},
    }


def _decision(result: Result, terms: Terms) -> str:
    if name := Glossary.of(result).classes.get(key_of(result.outcome)):
        return capitalized(name)
    if result.settings.get("target") == "opposite":  # Either class may be the welcome one.
        return capitalized(terms.class_name(result.outcome) or terms.outcome(result.outcome))
    return "Accepted" if result.status == "nothing_to_explain" else "Not accepted"


def _standing(result: Result, terms: Terms) -> str:
    if result.score is None:
        return ""
    score = wording.score(result, result.score)
    if wording.is_regression(result):
        return f"Your score is {score}, and it needs to be {wording.between(*result.target)}."
    if (cutoff := wording.cutoff(result)) is not None:
        least = "more than" if result.settings.get("threshold") is None else "at least"
        aim = f" for {terms.outcome(result.target)}" if terms.class_name(result.target) else ""
        return f"Your score is {score}, and {least} {cutoff * 100:g}% is needed{aim}."
    if (name := terms.class_name(result.outcome)) and capitalized(name) != _decision(result, terms):
        return f"Our model's result is {terms.outcome(result.outcome)}."
    return ""


def _reason(result: Result, reason: Reason, terms: Terms) -> dict[str, str]:
    label, value = terms.label(reason.feature), terms.value(reason.feature, reason.value)
    # The side comes first, which reads well with any label: "your debts", "the loan amount".
    side = {"higher": "too low: ", "lower": "too high: ", None: ""}[reason.better]
    text = reason.text.removesuffix(".") if reason.text else capitalized(side + label)
    return {
        "code": reason.code or "",
        "text": text,
        "label": label,
        "value": value,
        "detail": f"{label}: {value}" if reason.text else value,
        "prospect": _prospect(result, reason, terms),
    }


def _prospect(result: Result, reason: Reason, terms: Terms) -> str:
    if reason.prospect == "derived" and (sources := _sources(result, reason.feature)):
        return f"This changes along with {wording.listed(map(terms.label, sources))}."
    return _PROSPECTS[reason.prospect]


def _sources(result: Result, column: Any) -> list[str]:
    """The columns that its saved formula reads. Of a function, only the name is saved."""
    saved = result.settings.get("constraints") or ()
    formulas = [rules.get("derived", {}).get(column) for rules in saved if isinstance(rules, dict)]
    formula = next(filter(None, reversed(formulas)), None)
    try:
        names = Expression(formula, old=True).current_names if isinstance(formula, str) else []
    except InputError:
        return []
    return [name for name in dict.fromkeys(names) if name != column and name in result.original]


def _options(result: Result, terms: Terms) -> list[dict[str, Any]]:
    """Several options can shorten to the same minimum, which only the first then gives."""
    options, given = [], list[dict[str, FeatureChange]]()
    for answer in result.counterfactuals:
        least = advice.actions(answer.minimum)
        options.append(_option(result, answer, terms, least not in given))
        given += [least, advice.actions(answer.changes)]
    return options


def _option(
    result: Result, answer: Counterfactual, terms: Terms, with_minimum: bool
) -> dict[str, Any]:
    score, remarks = wording.score(result, answer.score, result.score), []
    if wording.is_regression(result) or wording.cutoff(result) is not None:
        remarks.append(f"Your score would be {score}.")
    remarks += advice.about(result, answer, terms)
    if least := advice.minimum(answer, terms) if with_minimum else "":
        remarks.append(f"With today's model, it would be just enough to {least}.")
    return {
        "text": wording.unmarked(wording.instruction(result, answer, terms)),
        "score": score,
        "remarks": remarks,
        "minimum": least,
        # The built-in letter leaves it out: it foresees only refits on much the same rows.
        "survival": "" if answer.survival is None else wording.survival(answer.survival),
        "changes": [_change(c, terms) for c in answer.changes if isinstance(c, FeatureChange)],
    }


def _change(change: FeatureChange, terms: Terms) -> dict[str, Any]:
    before, after = terms.ends(change)
    label = terms.label(change.feature)
    return {"label": label, "before": before, "after": after, "derived": change.derived}


def _fitting(reasons: list[dict[str, str]], options: list[dict[str, Any]]) -> int:
    """How many of the options fit on the page. The first is always given."""
    used = sum(_lines(f"{r['text']} ({r['detail']}) {r['code']}", r["prospect"]) for r in reasons)
    for count, option in enumerate(options):
        used += _lines(option["text"], " ".join(option["remarks"]))
        if count and used > _LINES_A_PAGE:
            return count
    return len(options)


def _lines(*paragraphs: str) -> float:
    """With half a line of space after them."""
    return sum(math.ceil(len(text) / _LINE_LENGTH) for text in paragraphs) + 0.5
