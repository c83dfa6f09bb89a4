"""The columns and the rules in words, for the page's form. `front/live.d.ts` has the fields."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from butfor._core.expressions import Expression
from butfor._core.glossary import key_of, number_format
from butfor._core.plain import name_of
from butfor._core.results import Result
from butfor._report import wording
from butfor._report.figures import figure
from butfor._report.terms import Terms
from butfor._report.viewer.scales import Scale, scale_of
from butfor._report.wording import capitalized, listed, plural, printable
from butfor._tabular.constraints.compiled import CompiledRules
from butfor._tabular.constraints.derived import Derived
from butfor._tabular.constraints.rules import unquoted
from butfor._tabular.data.columns import Feature
from butfor._tabular.data.inputs import Row
from butfor._tabular.live.model import LiveModel
from butfor._tabular.live.relaxing import Limit, each_limit

PREFERENCES = {
    "balanced": ("Balanced", "Small changes, with a margin in case the model is retrained."),
    "few_changes": ("Fewest changes", "As few columns as possible."),
    "easiest": ("Easiest", "The least effort that today's model accepts, with no margin."),
    "safest": ("Safest", "Well past the cut-off, where other models agree too."),
    "similar_cases": ("Like a real case", "Towards somebody similar who was accepted."),
    "typical": ("Typical", "Towards what accepted people usually look like."),
}

_LONG_TAIL = 2
"""A slider leaves out the last thirty-second of the data where that is this many times the rest."""

_MOST_LISTED = 6


def terms_of(live: LiveModel) -> Terms:
    return Terms(live.naming.glossary, spaced=True)


def relabelled(live: LiveModel, result: Result) -> Result:
    """The result with its columns named as on the form, where `loan_amount` is two words."""
    terms, kept = terms_of(live), result.glossary or {}
    entries = dict(kept.get("columns", {}))
    for feature in live.schema.features:
        key = key_of(feature.name)
        entries[key] = entries.get(key, {}) | {"label": terms.label(feature.name)}
    return replace(result, glossary=kept | {"columns": entries})


def columns(live: LiveModel, row: Row) -> list[dict[str, Any]]:
    """In the row's order. Rules can depend on the row, so each person has a form of their own."""
    terms, rules = terms_of(live), live.compiled(row)
    limits = list(each_limit(live.own_rules(row), is_standing=True))
    derived = {column.position: column for column in rules.derived}
    found, order = [], {name: place for place, name in enumerate(row)}
    features = enumerate(live.schema.features)
    for at, feature in sorted(features, key=lambda pair: order.get(pair[1].columns[0], len(order))):
        if feature.name == live.id_column or feature.name in live.schema.unread:
            continue
        said = [_rule(limit, terms) for limit in limits if limit.column == feature.name]
        said += ["is never changed by advice"] * (feature.frozen and at not in rules.fixed)
        said += [_follows(derived[at], terms)] if at in derived else []
        column = {
            "name": str(feature.name),
            "label": printable(capitalized(terms.label(feature.name))),
            "kind": feature.kind,
            "rule": printable(f"Rule: {listed(said)}.") if said else "",
            "free": bool(rules.free[at]),
            "derived": at in derived,
            "computed": at in derived and not _reads_old(derived[at]),
            "cost": float(rules.cost[at]),
            "missing": feature.has_missing and not feature.one_hot,
        }
        if feature.kind == "number":
            column |= _number(live, feature, terms)
        found.append(column | {"levels": list(_levels(feature, terms, rules, at))})
    return found


def _follows(column: Derived, terms: Terms) -> str:
    if not isinstance(column.formula, Expression):
        return "follows from the other columns"
    names = dict.fromkeys(n for n in column.formula.names if n != column.feature.name)
    return f"follows from {listed(map(terms.label, names))}" if names else "follows a formula"


def _reads_old(column: Derived) -> bool:
    """Such a column only moves from its own value, so somebody has to give that."""
    formula = column.formula
    return not isinstance(formula, Expression) or bool(re.search(r"\bold\s*\(", formula.source))


def _number(live: LiveModel, feature: Feature, terms: Terms) -> dict[str, Any]:
    entry = live.naming.glossary.columns.get(key_of(feature.name), {})
    low, high, (second, last_but_one) = feature.low, feature.high, feature.quantiles[[1, -2]]
    if bulk := float(last_but_one - second):
        low = float(second) if second - low > _LONG_TAIL * bulk else low
        high = float(last_but_one) if high - last_but_one > _LONG_TAIL * bulk else high
    # The glossary's own wording of a number shows what stands before and after the digits.
    sample = terms.value(feature.name, 2001)
    before, digits, after = re.split(r"(200,?100|2,?001)(?:\.0+)?", f"{sample}2001", maxsplit=1)
    return {
        "low": low,
        "high": high,
        "unit": feature.unit,
        "multiple": feature.multiple,
        "prefix": printable(before),
        "suffix": printable(after.removesuffix("2001")),
        "commas": "," in digits,
        "times": 100 if number_format(entry.get("format", ",")).percent else 1,
    }


def _levels(
    feature: Feature, terms: Terms, rules: CompiledRules, at: int
) -> Iterator[dict[str, Any]]:
    """A category's values, or a number's special codes."""
    if feature.kind == "number":
        values, is_open = list(feature.special), [False] * len(feature.special)
    else:
        values, is_open = list(feature.levels), rules.levels.get(at, feature.advisable).tolist()
    order = np.argsort(rules.ranks[at]) if at in rules.ranks else range(len(values))
    for place in order:
        label = printable(terms.value(feature.name, values[place]))
        yield {"value": values[place], "label": label, "open": is_open[place]}


def limit_text(limit: Limit, terms: Terms) -> str:
    subject = "" if limit.column is None else f"{terms.label(limit.column)} "
    return capitalized(subject + _rule(limit, terms))


def _rule(limit: Limit, terms: Terms) -> str:
    def shown(value: Any) -> str:
        return terms.value(limit.column, unquoted(value))

    match limit.rule, limit.value:
        case "max_changes", most:
            return f"at most {plural(most, 'column')} may change"
        case "checks", _:
            return f"the check {limit.key if isinstance(limit.key, str) else name_of(limit.key)}"
        case "ranges", (low, high) if low is not None and high is not None:
            return f"stays from {shown(low)} to {shown(high)}"
        case "ranges", (low, None) if low is not None:
            return f"goes no lower than {shown(low)}"
        case "ranges", (None, high) if high is not None:
            return f"goes no higher than {shown(high)}"
        case "allowed", values if len(values) <= _MOST_LISTED:
            return f"can only become {listed(map(shown, values), 'or')}"
        case "allowed", values:
            return f"can only become one of {len(values):,} values"
        case "steps", step:
            return f"changes in steps of {shown(step)}"
    plain = {
        "fixed": "cannot change",
        "only_increase": "cannot fall",
        "only_decrease": "cannot rise",
    }
    return plain.get(limit.rule, "stays within the data")


def scale(live: LiveModel, result: Result) -> Scale:
    """The same for every row, so that a score is seen to move."""
    if not wording.is_regression(result):
        return scale_of(result) or Scale(0, 1, ("0%", "100%"), None, "")
    outputs = live.reference.model.probe_outputs
    marks = [float(outputs.min()), float(outputs.max()), *filter(math.isfinite, result.target)]
    margin = (max(marks) - min(marks) or 1) / 20
    low, high = min(marks) - margin, max(marks) + margin
    caption = "The prediction. The shaded part is the target, and further from it is worse."
    return Scale(low, high, (figure(low), figure(high)), tuple(result.target), caption)
