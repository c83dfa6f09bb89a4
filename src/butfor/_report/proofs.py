"""Proofs and regions in words."""

import math
from decimal import Decimal
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from butfor._core.plain import Interval
from butfor._core.results import Counterfactual, Proof, Result
from butfor._report.figures import figure, is_number
from butfor._report.terms import Terms, heading
from butfor._report.wording import listed, plural, printable

if TYPE_CHECKING:
    import pandas as pd

_CLAIMS = {
    "optimal": "the proof that its first answer is the least",
    "impossible": "the proof that it has no answer",
    "bound": "its lower bound",
}

_MOST_LISTED = 8
"""A longer list of evenly spaced numbers is given by its ends and its step."""


def proof_lines(result: Result) -> list[str]:
    """What was proved, and what that assumes."""
    if result.proof is None:
        return []
    return [claim(result), f"This assumes {'; '.join(result.proof.assumptions)}."]


def claim(result: Result) -> str:
    proof = result.proof
    if proof is None:
        return ""
    if proof.kind == "impossible":
        return "Proved: no change that the rules allow reaches the target."
    first = "option 1" if len(result.counterfactuals) > 1 else "this"
    if proof.kind == "bound":
        return f"{_bound(proof, result)} {_unproved(result, first)}"
    if proof.fewest_changes is None:
        return (
            f"Proved: within the rules, nothing reaches the target with less effort than {first}."
        )
    fewer = f"fewer changes than {first}, or as many and " if proof.fewest_changes > 1 else ""
    least = f"{fewer}less effort" if fewer else f"one change and less effort than {first}"
    return f"Proved: within the rules, nothing reaches the target with {least}."


def _bound(proof: Proof, result: Result) -> str:
    if proof.fewest_changes == 1:
        return f"Proved: any answer with a single change takes {_effort(proof, result)}."
    if proof.fewest_changes is not None:
        words = f"Proved: any answer needs at least {plural(proof.fewest_changes, 'change')}"
        if not proof.lower_bound:
            return f"{words}."
        return f"{words}, and with so few, {_effort(proof, result)}."
    return f"Proved: any answer takes {_effort(proof, result)}."


def _effort(proof: Proof, result: Result) -> str:
    """Rounded down, so that it stays true."""
    effort = result.counterfactuals[0].effort if result.counterfactuals else None
    if effort and (share := min(int(100 * proof.lower_bound / effort), 99)):
        first = "option 1's" if len(result.counterfactuals) > 1 else "this one's"
        return f"at least {share}% of {first} effort"
    return f"an effort of at least {figure(proof.lower_bound * (1 - 5e-3))}"


def _unproved(result: Result, first: str) -> str:
    if not result.counterfactuals:
        return "Whether there is one is not settled."
    return f"Whether {first} is the very best is not settled."


def lapsed(line: dict[Any, Any], result: Result) -> str:
    """A line of `recheck`'s table, for a proof that was not established again."""
    verdict = "is not settled" if line["holds"] is None else "no longer holds"
    what = _CLAIMS[line["claim"]]
    return printable(f"{heading(result, line['input'] + 1)}: {what} {verdict}. {line['why']}")


def tally(checked: "pd.DataFrame") -> str:
    """The whole of that table."""
    if not len(checked):
        return "These results hold no proofs."
    words = f"{checked['holds'].sum():,} of {plural(len(checked), 'proof')} were established again."
    same = {name: checked[f"same_{name}"] for name in ("model", "rules", "data")}
    if unknown := [name for name, column in same.items() if column.isna().any()]:
        return f"{words} The data has changed since, and perhaps the {listed(unknown)} too."
    other = [name for name, column in same.items() if not column.all()]
    if other:
        return f"{words} What has changed since: the {listed(other)}."
    return f"{words} The model, the rules and the data are the same."


def region(answer: Counterfactual, terms: Terms) -> str:
    """What else would do in place of an answer's values."""
    parts = [
        f"{terms.label(feature)} {words}"
        for feature, values in (answer.region or {}).items()
        if (words := _values(feature, values, answer, terms))
    ]
    if not parts:
        return ""
    return f"This also works with {listed(parts)}{', in any combination' * (len(parts) > 1)}."


def _values(feature: Any, values: Any, answer: Counterfactual, terms: Terms) -> str:
    if isinstance(values, Interval):
        own = answer.input[feature]
        span = terms.span(feature, _rounded(values.low, own), _rounded(values.high, own), own)
        return span and f"anywhere {span}"
    if len(values) < 2:
        return ""
    if len(values) > _MOST_LISTED and all(map(is_number, values)):
        steps = {round(later - earlier, 9) for earlier, later in pairwise(values)}
        if len(steps) == 1 and terms.are_quantities(feature, *values):
            first, last, step = (terms.value(feature, v) for v in (values[0], values[-1], *steps))
            return f"from {first} to {last} in steps of {step}"
    names = [terms.value(feature, value) for value in values]
    return f"{'at' if terms.are_quantities(feature, *values) else 'as'} {listed(names, 'or')}"


def _rounded(end: float, own: float) -> float:
    """An end of a region, rounded towards the answer's value by under a tenth of the way.

    The end is often the data's extreme, which is another person's own figure.
    """
    if end == own:
        return end
    unit = Decimal(10) ** (math.floor(math.log10(abs(end - own))) - 1)
    units = Decimal(str(end)) / unit
    return type(end)((math.floor(units) if end > own else math.ceil(units)) * unit)
