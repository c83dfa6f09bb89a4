"""Results in words, the same in the terminal and on a page."""

import math
import re
from collections.abc import Iterator
from numbers import Real
from typing import Any

from butfor._core.plain import is_missing
from butfor._core.results import Counterfactual, Evidence, FeatureChange, Result, TextChange
from butfor._report.diffs import texts_of

# Control codes, and the marks that reorder the text around them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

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


def is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and not is_missing(value)


def value(item: Any) -> str:
    """A feature's value in full: rounding it here would show advice that was never verified."""
    if is_missing(item):
        return "(missing)"
    if not is_number(item):
        return str(item)
    whole = isinstance(item, int) or (item.is_integer() and abs(item) < 1e15)
    return f"{int(item):,}" if whole else f"{item:,}"


def figure(number: float) -> str:
    """A measured figure, to about three digits."""
    return f"{number:,.0f}" if abs(number) >= 1000 else f"{number:.3g}"


def percent(share: float) -> str:
    """A share, with a decimal wherever a whole percent would mislead."""
    if 0 < abs(share - 0.5) < 0.0005:
        return "just over 50%" if share > 0.5 else "just under 50%"
    rounded = round(share * 100)
    edge = rounded in (0, 50, 100) and abs(share * 100 - rounded) >= 0.05
    return f"{share:.1%}" if edge else f"{rounded}%"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def verb(change: FeatureChange) -> str:
    if is_number(change.before) and is_number(change.after):
        return "raise" if change.after > change.before else "lower"
    return "change"


def _is_regression(result: Result) -> bool:
    return result.kind == "tabular" and isinstance(result.target, list)


def _score(result: Result, score: float) -> str:
    if result.kind == "prompt":
        return _trait(score)
    return figure(score) if _is_regression(result) else percent(score)


def _trait(score: float) -> str:
    """Two decimals, or as many as show a small rate."""
    return f"{score:.{2 if abs(score) >= 0.1 or score == 0 else 3 if abs(score) >= 0.001 else 4}f}"


def headline(result: Result) -> str:
    """Where the original stands, and what was asked for."""
    if result.score is None:
        return ""
    score = _score(result, result.score)
    if result.kind == "prompt":
        goal = f" (threshold {figure(result.target)})" if is_number(result.target) else ""
        found = f" over {support(result.evidence)}" if result.evidence else ""
        return f"The trait scores {score}{found}{goal}."
    if _is_regression(result):
        return f"The model predicts {score}; the target is {between(*result.target)}."
    now = "neither label" if result.outcome is None else f'"{result.outcome}"'
    return f'The model says {now}; the chance of "{result.target}" is {score}.'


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
    return words + (f", {evidence.unscored:,} refused or empty" if evidence.unscored else "")


def effect(result: Result, counterfactual: Counterfactual) -> str:
    """What the change does to the score."""
    if result.kind == "prompt":
        what = "trait"
    else:
        what = "prediction" if _is_regression(result) else f'chance of "{result.target}"'
    before = "" if result.score is None else f"{_score(result, result.score)} to "
    words = f"{what}: {before}{_score(result, counterfactual.score)}"
    if counterfactual.evidence:
        words += f"; {support(counterfactual.evidence)}"
    if counterfactual.fidelity is not None:
        words += f"; fidelity {percent(counterfactual.fidelity)}"
    if counterfactual.similar_case:
        words += f"; like row {counterfactual.similar_case.index}"
    return words


def clauses(result: Result, counterfactual: Counterfactual) -> Iterator[list[tuple[str, str]]]:
    """Each change as an instruction, in pieces marked "", "name", "before" or "after"."""
    for change in counterfactual.changes:
        if isinstance(change, FeatureChange):
            name = f"column {change.feature}" if is_number(change.feature) else str(change.feature)
            yield _from_to(verb(change), name, change.before, change.after)
        elif not change.derived:
            yield _text_clause(result, change)


def _from_to(action: str, name: str, before: Any, after: Any) -> list[tuple[str, str]]:
    old, new = (value(before), "before"), (value(after), "after")
    return [(f"{action} ", ""), (name, "name"), (" from ", ""), old, (" to ", ""), new]


def _text_clause(result: Result, change: TextChange) -> list[tuple[str, str]]:
    old, new = change.before.strip(), change.after.strip()
    if change.slot is not None and old and new:
        return _from_to("change", change.slot, change.before, change.after)
    before, after = (quoted(old), "before"), (quoted(new), "after")
    if not old:
        pieces = [("add ", ""), after]
    elif not new:
        pieces = [("remove ", ""), before]
    elif result.kind == "prompt" and change.after == result.settings.get("mask"):
        pieces = [("mask ", ""), before]
    else:
        pieces = [("replace ", ""), before, (" with ", ""), after]
    if change.slot is not None:
        return [*pieces, (" in ", ""), (change.slot, "name")]
    if change.message is not None and len(messages := texts_of(result.original)) > 1:
        return [*pieces, (f" in message {change.message + 1} ({messages[change.message][0]})", "")]
    return pieces


def instruction(result: Result, counterfactual: Counterfactual) -> list[tuple[str, str]]:
    """All the changes as one sentence, in the pieces of `clauses`."""
    parts = list(clauses(result, counterfactual))
    if result.kind != "tabular" and len(parts) > _MOST_CLAUSES:
        parts[_MOST_CLAUSES - 1 :] = [[(f"{len(parts) - _MOST_CLAUSES + 1:,} more parts", "")]]
    pieces: list[tuple[str, str]] = []
    for index, part in enumerate(parts):
        if index:
            pieces.append((" and " if index == len(parts) - 1 else ", ", ""))
        pieces += part
    return [(pieces[0][0].capitalize(), ""), *pieces[1:]] if pieces else [("No change", "")]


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
