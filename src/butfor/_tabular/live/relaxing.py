"""Where a row has no answer: which single limit, if it were lifted, would give it one?"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from butfor._core.protected import names_protected
from butfor._core.results import Result
from butfor._tabular.constraints.compiled import CompiledRules
from butfor._tabular.constraints.rules import Constraints
from butfor._tabular.data.inputs import Row
from butfor._tabular.live.model import LiveModel
from butfor._tabular.solve import make_problem, solve
from butfor._tabular.verify import TableOptions

MOST_TRIED = 40
"""Limits of each kind: the request's own, and the explainer's."""

_RELUCTANCE = 100.0
"""The cost of a column whose limit is lifted, so that the answer goes little beyond that limit."""


@dataclass(frozen=True)
class Limit:
    rule: str
    """The field of `Constraints` that holds it."""
    key: Any
    """Its column; the check itself; or None for `max_changes`."""
    is_standing: bool
    """Whether it is among the explainer's rules, and not the request's."""
    rules: Constraints

    @property
    def value(self) -> Any:
        held = getattr(self.rules, self.rule)
        return held[self.key] if isinstance(held, Mapping) else held if self.key is None else None

    @property
    def column(self) -> Any:
        return None if self.rule == "checks" else self.key

    def lifted(self) -> Constraints:
        held, rest = getattr(self.rules, self.rule), None
        if isinstance(held, Mapping):
            rest = {name: value for name, value in held.items() if name != self.key}
        kept: Any = [each for each in held if each != self.key] if isinstance(held, tuple) else rest
        return replace(self.rules, **{self.rule: kept})


def relaxations(
    live: LiveModel, row: Row, limits: Constraints, options: Mapping[str, Any]
) -> tuple[list[tuple[Limit, Result]], list[Limit]]:
    """Each limit that was tried, with the row's result without it; and those that were not.

    The explainer's own rules are tried only if none of the request's is enough, and never those
    on a protected column. A row that is accepted, or has an answer as it is, needs none lifted.
    """
    standing = live.own_rules(row)
    (as_it_is,) = _solved(live, row, [CompiledRules(live.schema, [standing, limits])], options)
    if as_it_is.status in ("found", "nothing_to_explain"):
        return [], []
    tried: list[tuple[Limit, Result]] = []
    untried: list[Limit] = []
    for rules in (limits, standing):
        group = list(each_limit(rules, is_standing=rules is standing))
        if any(result.counterfactuals for _, result in tried):
            break
        chosen = [x for x in group if not (x.is_standing and names_protected(x.column))][
            :MOST_TRIED
        ]
        untried += [limit for limit in group if limit not in chosen]
        rule_sets = [_without(live, limit, standing, limits) for limit in chosen]
        tried += zip(chosen, _solved(live, row, rule_sets, options), strict=True)
    return tried, untried


def each_limit(rules: Constraints, *, is_standing: bool) -> Iterator[Limit]:
    if rules.max_changes is not None:
        yield Limit("max_changes", None, is_standing, rules)
    for rule in ("ranges", "allowed", "fixed", "only_increase", "only_decrease", "steps", "checks"):
        yield from (Limit(rule, key, is_standing, rules) for key in getattr(rules, rule))


def _without(
    live: LiveModel, limit: Limit, standing: Constraints, limits: Constraints
) -> CompiledRules:
    rule_sets = [limit.lifted(), limits] if limit.is_standing else [standing, limit.lifted()]
    if limit.column is not None:
        rule_sets.append(Constraints(costs={limit.column: _RELUCTANCE}))
    return CompiledRules(live.schema, rule_sets)


def _solved(
    live: LiveModel, row: Row, rule_sets: list[CompiledRules], options: Mapping[str, Any]
) -> list[Result]:
    if not rule_sets:
        return []
    also = [live.reference.beside(model) for model in options.get("also", ())]
    least = TableOptions("easiest", 1, "auto", options.get("seed", 0), 3, {}, None, reasons=0)
    least = replace(least, time_limit=options.get("time_limit"), also=also)
    results = solve(make_problem(live.reference, [row] * len(rule_sets), rule_sets), least)
    return [live.naming.named(result, None) for result in results]
