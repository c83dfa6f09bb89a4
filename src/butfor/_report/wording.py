"""Results in words, the same in the terminal and on a page."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

from butfor._core.logs.reading import conversation_of
from butfor._core.plain import is_missing
from butfor._core.results import Counterfactual, Evidence, FeatureChange, Result, TextChange
from butfor._report.diffs import Piece, phrases, texts_of
from butfor._report.figures import chance, figure, is_number, percent, stated
from butfor._report.terms import Terms

# Control codes, and the marks that reorder the text around them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

_MOST_EFFECTS = 8
_MOST_CLAUSES = 8
"""A text's changes past this many are counted, since nobody reads a longer sentence."""

STATUS = {
    "found": "explained",
    "none_found": "none found",
    "nothing_to_explain": "nothing to explain",
    "failed": "failed",
}


def printable(text: str, *, keep_lines: bool = False) -> str:
    """The text with its control codes spelled out, so that a terminal cannot act on them."""
    kept = "\n\t" if keep_lines else ""
    return _UNPRINTABLE.sub(lambda m: m[0] if m[0] in kept else ascii(m[0])[1:-1], text)


def value(item: Any) -> str:
    """A value of no particular column."""
    return "(missing)" if is_missing(item) else stated(item) if is_number(item) else str(item)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def verb(change: FeatureChange, terms: Terms) -> str:
    if terms.are_quantities(change.feature, change.before, change.after):
        return terms.verb(change.feature, "raise" if change.after > change.before else "lower")
    return terms.verb(change.feature, "change")


def is_regression(result: Result) -> bool:
    return result.kind == "tabular" and isinstance(result.target, list)


def cutoff(result: Result) -> float | None:
    """Files from before results kept their cut-off still have the user's threshold."""
    return result.settings.get("threshold") if result.cutoff is None else result.cutoff


def score(result: Result, number: float, beside: float | None = None) -> str:
    """A score, rounded neither onto or across the cut-off nor onto the score `beside` it."""
    if result.kind == "prompt":
        return _trait(number)
    others = [] if beside is None else [beside]
    if not is_regression(result):
        return chance(number, [cutoff(result) or 0.5, *others])
    marks = [mark for mark in (*result.target, *others) if mark != number]
    for digits in range(3, 18):
        shown = _rounded(number, digits)
        if all((shown - _rounded(mark, digits)) * (number - mark) > 0 for mark in marks):
            break
    return stated(shown)


def _rounded(number: float, digits: int) -> float:
    whole = len(f"{abs(number):.0f}")
    return float(f"{number:.{max(digits, whole)}g}")


def _trait(score: float) -> str:
    """Two decimals, or as many as show a small rate."""
    return f"{score:.{2 if abs(score) >= 0.1 or score == 0 else 3 if abs(score) >= 0.001 else 4}f}"


def headline(result: Result) -> str:
    """Where the original stands, and what was asked for."""
    if result.score is None:
        return ""
    now, terms = score(result, result.score), Terms.of(result)
    if result.kind == "prompt":
        goal = f" (threshold {figure(result.target)})" if is_number(result.target) else ""
        found = f" over {support(result.evidence)}" if result.evidence else ""
        return f"The trait scores {now}{found}{goal}."
    if is_regression(result):
        return f"The model predicts {now}; the target is {between(*result.target)}."
    standing = f"chance of {terms.outcome(result.target)} is {now}"
    if (least := cutoff(result)) is not None:
        side = "below" if result.score < least else "above" if result.score > least else "at"
        standing += f", {side} the cut-off of {least * 100:g}%"
        if terms.class_name(result.outcome) is None:
            return f"The {standing}."
    given = "neither label" if result.outcome is None else terms.outcome(result.outcome)
    return f"The model says {given}; the {standing}."


def why(result: Result) -> str:
    """The result's `reason`, with the target and the cut-off put as they are elsewhere."""
    if result.kind != "tabular" or result.target is None or is_regression(result):
        return result.reason or ""
    target = Terms.of(result).outcome(result.target)
    reason = (result.reason or "").replace(f'"{result.target}"', target)
    if (least := cutoff(result)) is None:
        return reason
    return reason.replace(f"a chance of {least:g} ", f"a chance of {least * 100:g}% ")


def measure(result: Result) -> str:
    """What the scores are."""
    if result.kind == "prompt":
        return "trait"
    if is_regression(result):
        return "prediction"
    return f"chance of {Terms.of(result).outcome(result.target)}"


def between(low: float, high: float) -> str:
    """A range, either end of which may be open."""
    if high == math.inf:
        return f"{value(low)} or more"
    return f"{value(high)} or less" if low == -math.inf else f"{value(low)} to {value(high)}"


def support(evidence: Evidence) -> str:
    """How far an estimate can be trusted."""
    words = plural(evidence.samples, "sample")
    if evidence.low is not None and evidence.high is not None:
        words += f", interval {_trait(evidence.low)} to {_trait(evidence.high)}"
    return words + (
        f", {evidence.unscored:,} refused, empty or cut off" if evidence.unscored else ""
    )


def effect(result: Result, counterfactual: Counterfactual) -> str:
    """What the change does to the score."""
    before, after = result.score, counterfactual.score
    old = None if before is None else score(result, before, after)
    new = score(result, after, before)
    if old == new and result.kind != "prompt":
        words = f"{measure(result)}: still {new}"
    else:
        words = f"{measure(result)}: {f'{old} to ' if old else ''}{new}"
    if counterfactual.effort is not None:
        words += f"; effort {stated(float(f'{counterfactual.effort:.2g}'))}"
    if counterfactual.survival is not None:
        words += f"; {survival(counterfactual.survival)} likely to outlast a retraining"
    if counterfactual.evidence:
        words += f"; {support(counterfactual.evidence)}"
    if counterfactual.fidelity is not None:
        words += f"; fidelity {percent(counterfactual.fidelity)}"
    if counterfactual.similar_case:
        words += f"; like row {counterfactual.similar_case.index}"
    return words


def survival(share: float) -> str:
    """An estimate, and so never certain."""
    return "over 99%" if share > 0.99 else "under 1%" if share < 0.01 else f"about {share:.0%}"


def move(change: FeatureChange, terms: Terms) -> list[Piece]:
    """One change of a row as an instruction, in pieces marked "", "name", "before" or "after"."""
    return _from_to(verb(change, terms), terms.label(change.feature), *terms.ends(change))


def _from_to(action: str, name: str, before: str, after: str) -> list[Piece]:
    old, new = (before, "before"), (after, "after")
    return [(f"{action} ", ""), (name, "name"), (" from ", ""), old, (" to ", ""), new]


def _text_clause(result: Result, change: TextChange) -> list[Piece]:
    old, new, mask = change.before.strip(), change.after.strip(), result.settings.get("mask")
    if change.whole and not old:
        return [("restore ", ""), (str(change.place), "after")]
    if change.whole:
        return [("remove ", ""), (str(change.place), "before")]
    if change.slot is not None and old and new:
        return _from_to("change", change.slot, change.before, change.after)
    before, after = (quoted(old), "before"), (quoted(new), "after")
    if not (old or new) and "baseline" in result.settings:
        pieces = [("restore the spacing", "")]
    elif not old:
        pieces = [("add ", ""), after]
    elif not new:
        pieces = [("remove ", ""), before]
    elif result.kind == "prompt" and change.after in (mask, f'"{mask}"'):
        pieces = [("mask ", ""), before]
    else:
        pieces = [("replace ", ""), before, (" with ", ""), after]
    if change.slot is not None:
        return [*pieces, (" in ", ""), (change.slot, "name")]
    place, message = change.place, change.message
    if place is None and message is not None:  # In a file from before changes had a place.
        roles = {turn.index: turn.role for turn in conversation_of(result.original).turns}
        place = f"message {message + 1} ({roles.get(message)})"
    if place and (not place.startswith("message ") or len(texts_of(result.original)) > 1):
        return [*pieces, (f" in {place}", "")]
    return pieces


def instruction(
    result: Result, counterfactual: Counterfactual, terms: Terms | None = None
) -> list[Piece]:
    """What there is to do, as one sentence. What only follows from it is left out."""
    terms = terms or Terms.of(result)
    changes: list[Any] = [change for change in counterfactual.changes if not change.derived]
    if result.kind == "decision" and result.settings.get("prefer") == "natural":
        changes = phrases(result.original, changes)
    parts = [
        move(change, terms) if isinstance(change, FeatureChange) else _text_clause(result, change)
        for change in changes
    ]
    if result.kind != "tabular" and len(parts) > _MOST_CLAUSES:
        parts[_MOST_CLAUSES - 1 :] = [[(f"{len(parts) - _MOST_CLAUSES + 1:,} more parts", "")]]
    pieces = joined(parts)
    return [(capitalized(pieces[0][0]), ""), *pieces[1:]] if pieces else [("No change", "")]


def joined(parts: Sequence[list[Piece]]) -> list[Piece]:
    pieces: list[Piece] = []
    for index, part in enumerate(parts):
        if index:
            pieces.append((" and " if index == len(parts) - 1 else ", ", ""))
        pieces += part
    return pieces


def listed(parts: Iterable[str], last: str = "and") -> str:
    *first, final = parts
    return f"{', '.join(first)} {last} {final}" if first else final


def unmarked(pieces: Iterable[Piece]) -> str:
    return "".join(text for text, _ in pieces)


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - most // 3]}…{text[-(most // 3) :]}"


def quoted(text: str, most: int = 120) -> str:
    return f'"{shortened(text, most)}"'


def typical_output(evidence: Evidence | None) -> str | None:
    """The kept output whose score is nearest the estimate."""
    if evidence is None or not evidence.outputs:
        return None
    scored = list(zip(evidence.scores, evidence.outputs, strict=False))
    if not scored:
        return evidence.outputs[0]
    return min(scored, key=lambda pair: abs(pair[0] - evidence.estimate))[1]


def part_effects(result: Result) -> list[str]:
    """A heading, and a line for each of the weightiest parts."""
    if not (effects := result.effects):
        return []
    what = "trait" if effects[0].measure == "trait" else "log-likelihood of the logged answer"
    lines = [f"Estimated effect of each edit alone on the {what}:"]
    for one in effects[:_MOST_EFFECTS]:
        lines.append(f"  {one.effect:+6.2f}  {unmarked(_text_clause(result, one.change))}")
    rest = len(effects) - _MOST_EFFECTS
    return lines + [f"  and {rest:,} more"] * (rest > 0)


def unproven(answer: Counterfactual) -> str:
    """A caveat for the parts of an explanation that may be needless, if there are any."""
    parts = [c.before for c in answer.changes if isinstance(c, TextChange) and c.needed is False]
    return f"Not shown to be needed: {', '.join(quoted(p, 40) for p in parts)}" if parts else ""


def guarantee(result: Result) -> str:
    """What the sequential search promises of the explanations that it found."""
    confidence = result.settings.get("confidence")
    answers = [answer.evidence for answer in result.counterfactuals]
    if not (confidence and answers and all(e and e.low is not None for e in answers)):
        return ""
    confirmed = result.settings.get("method") == "auto"
    return (
        f"Confirmed on fresh samples, with {confidence * 100:g}% confidence." if confirmed else ""
    )
