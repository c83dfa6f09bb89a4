"""Constraints matched to the data's features, and checked against them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from pandas.api import types

from butfor._core.errors import InputError
from butfor._core.expressions import Expression
from butfor._tabular.arrays import Bools, Floats, differs
from butfor._tabular.constraints.checks import Check, matched_check
from butfor._tabular.constraints.derived import Derived, derived_columns
from butfor._tabular.constraints.rules import Constraints, Cost, is_by_direction, unquoted
from butfor._tabular.data.columns import Feature
from butfor._tabular.data.schema import Schema


class CompiledRules:
    """One or more sets of constraints, all of which hold, as arrays over the features."""

    def __init__(self, schema: Schema, rule_sets: Sequence[Constraints]) -> None:
        self._schema = schema
        features = schema.features
        self.free = np.array([not feature.frozen for feature in features])
        self.may_rise = np.ones(len(features), bool)
        self.may_fall = np.ones(len(features), bool)
        self.low = np.full(len(features), np.nan)
        self.high = np.full(len(features), np.nan)
        """With `low`, the user's range; NaN where there is none."""
        self.step = np.zeros(len(features))
        self.cost = np.ones(len(features))
        self.move_costs: dict[int, Floats] = {}
        """Costs that depend on the move: a number's to fall and to rise, or a category's from
        each level to each. `cost` then holds the largest."""
        self.max_changes = len(features)
        self.levels: dict[int, Bools] = {}
        """For a category with rules, the levels that it may change to."""
        self.kept_levels: dict[int, Bools] = {}
        """For a guessed group with rules on single dummies, the levels that a row cannot leave."""
        self.ranks: dict[int, Floats] = {}
        """For a category with an order that a rule needs, each level's place in it."""
        self.allowed_numbers: dict[int, Floats] = {}
        """For a number with allowed values, those values, sorted."""
        self.checks: list[Check] = []
        self.fixed: set[int] = set()
        formulas = {name: each for rules in rule_sets for name, each in rules.derived.items()}
        matched = {name: matched_check(formula, schema) for name, formula in formulas.items()}
        self.derived = derived_columns(schema, matched)
        """In the order in which to compute them. They are not `free`, and yet they move."""
        self.ruled = {column.position for column in self.derived}
        """The features that some rule names."""
        for rules in rule_sets:
            for name, order in rules.ordered.items():
                self._order(name, order)
        for rules in rule_sets:
            self._add(rules)
        self.free[[*self.fixed, *(column.position for column in self.derived)]] = False
        for position in np.flatnonzero(~np.isnan(self.low) | ~np.isnan(self.high)):
            self._narrow_to_range(int(position))

    def allows(self, column: Derived, values: Floats, own: Floats) -> Bools:
        """Which values the rules on a derived column allow. Only the user's range binds them."""
        position, stays = column.position, ~differs(values, own)
        allowed = np.isfinite(values) & (position not in self.fixed)
        if column.feature.kind == "category":
            codes = np.where(allowed, values, 0).astype(np.intp)
            allowed &= self.levels.get(position, np.ones(len(column.feature.levels), bool))[codes]
            if position not in self.ranks:
                return np.asarray(stays | allowed)
            ranks = np.append(self.ranks[position], np.nan)
            values, own = ranks[codes], ranks[np.where(own >= 0, own, -1).astype(np.intp)]
        allowed &= ~(values < self.low[position]) & ~(values > self.high[position])
        allowed &= self.may_fall[position] | (values >= own)
        allowed &= self.may_rise[position] | (values <= own)
        if position in self.allowed_numbers:
            allowed &= np.isclose(values[:, None], self.allowed_numbers[position]).any(axis=1)
        if step := self.step[position]:
            steps = np.where(allowed, values - np.nan_to_num(own), 0) / step
            allowed &= np.isclose(steps, np.rint(steps), rtol=0, atol=1e-9)
        return np.asarray(stays | allowed)

    def _find(self, name: Any) -> tuple[int, Feature]:
        position = self._schema.position(name)
        self.ruled.add(position)
        return position, self._schema.features[position]

    def _add(self, rules: Constraints) -> None:
        rules = self._without_single_dummies(rules)
        self.fixed |= {self._find(name)[0] for name in rules.fixed}
        for name in rules.only_increase:
            self.may_fall[self._in_order(name, "only_increase")] = False
        for name in rules.only_decrease:
            self.may_rise[self._in_order(name, "only_decrease")] = False
        for name, ends in rules.ranges.items():
            position = self._in_order(name, "ranges")
            low, high = (self._place(position, end) for end in ends)
            self.low[position] = np.fmax(self.low[position], low)
            self.high[position] = np.fmin(self.high[position], high)
        for name, values in rules.allowed.items():
            self._allow(name, values)
        for name, step in rules.steps.items():
            self._set_step(name, step)
        for name, cost in rules.costs.items():
            self._set_cost(name, cost)
        self.max_changes = min(self.max_changes, rules.max_changes or self.max_changes)
        for check in rules.checks:
            for name in Expression(check, old=True).names if isinstance(check, str) else ():
                self._find(name)
            self.checks.append(matched_check(check, self._schema))

    def _without_single_dummies(self, rules: Constraints) -> Constraints:
        """Apply the rules on a guessed group's own columns, each to its level; return the rest."""
        dummies = {c: f for f in self._schema.features if f.is_guessed_group for c in f.columns}
        lists, maps = ("fixed", "only_increase", "only_decrease"), ("ranges", "allowed", "steps")
        for name in {n for rule in lists + maps for n in getattr(rules, rule) if n in dummies}:
            position, group = self._find(name)
            is_other = np.arange(len(group.levels)) != group.columns.index(name)
            if not _may_become(rules, group, name, 1):
                self.levels[position] = self.levels.get(position, group.advisable) & is_other
            if not _may_become(rules, group, name, 0):
                self.kept_levels[position] = self.kept_levels.get(position, False) | ~is_other
        rest: dict[str, Any] = {
            r: [n for n in getattr(rules, r) if n not in dummies] for r in lists
        }
        for rule in maps:
            rest[rule] = {n: v for n, v in getattr(rules, rule).items() if n not in dummies}
        return replace(rules, **rest) if dummies else rules

    def _order(self, name: Any, order: Sequence[Any]) -> None:
        position, feature = self._find(name)
        if feature.kind != "category":
            raise InputError(
                f"ordered is for categories, and {name!r} is not one. List it in categorical."
            )
        ranks = np.full(len(feature.levels), np.nan)
        for rank, value in enumerate(order):
            ranks[feature.find(value)] = rank
        for place in np.flatnonzero(feature.advisable & np.isnan(ranks)):
            level = feature.levels[place]
            raise InputError(f"The order of {name!r} lacks {level!r}. List every value.")
        ranks[np.array(feature.special, np.intp)] = np.nan
        self.ranks[position] = ranks

    def _in_order(self, name: Any, rule: str) -> int:
        """The position of a feature whose values a rule compares."""
        position, feature = self._find(name)
        if feature.kind != "category" or position in self.ranks:
            return position
        if feature.ordered:
            self.ranks[position] = np.arange(len(feature.levels), dtype=float)
        elif not feature.one_hot and all(map(_is_number, feature.levels)):
            self.ranks[position] = np.array(feature.levels, dtype=float)
        else:
            raise InputError(
                f"{rule} needs an order, and category {feature.name!r} has none. "
                "List its values from lowest to highest in ordered."
            )
        return position

    def _place(self, position: int, end: Any) -> float:
        """An end of a range as a number, or as a rank."""
        feature = self._schema.features[position]
        if end is None or feature.kind == "carried":
            return np.nan
        if feature.kind == "number":
            return _as_number(feature, end)
        if _is_number(end) and np.array_equal(self.ranks[position], feature.levels):
            return float(end)
        return float(self.ranks[position][feature.places(end)[0]])

    def _allow(self, name: Any, values: Sequence[Any]) -> None:
        position, feature = self._find(name)
        if feature.kind == "category":
            places = [feature.places(value)[0] for value in values]
            chosen = np.isin(np.arange(len(feature.levels)), places)
            self.levels[position] = self.levels.get(position, chosen) & chosen
        elif feature.kind == "number":
            allowed = np.unique([_as_number(feature, value) for value in values])
            if self._is_whole(feature) and (allowed % 1).any():
                raise InputError(f"Column {name!r} holds integers, so cannot take {values!r}.")
            self.allowed_numbers[position] = np.intersect1d(
                self.allowed_numbers.get(position, allowed), allowed
            )

    def _set_step(self, name: Any, step: float) -> None:
        position, feature = self._find(name)
        if feature.kind != "number":
            raise InputError(f"steps are for numbers, and {name!r} is not one. Use allowed.")
        if self._is_whole(feature) and step % 1:
            raise InputError(f"Column {name!r} holds integers, so its step cannot be {step}.")
        self.step[position] = step

    def _set_cost(self, name: Any, cost: Cost) -> None:
        position, feature = self._find(name)
        self.move_costs.pop(position, None)
        if not isinstance(cost, Mapping):
            self.cost[position] = cost
            return
        table = np.ones((len(feature.levels) + 1,) * 2)
        if is_by_direction(cost):
            self._in_order(name, "A cost by direction")
            fall, rise = cost.get("decrease", 1.0), cost.get("increase", 1.0)
            if feature.kind == "category":
                ranks = self.ranks[position]
                table[:-1, :-1] = np.where(ranks < ranks[:, None], fall, rise)
            else:
                table = np.array([fall, rise])
        elif feature.kind != "category":
            raise InputError(
                f"Column {name!r} is no category, so its costs must be by increase and decrease."
            )
        else:
            for before, onward in cost.items():
                for after, each in onward.items():
                    table[np.ix_(feature.places(before), feature.places(after))] = each
        self.move_costs[position], self.cost[position] = table, table.max()

    def _is_whole(self, feature: Feature) -> bool:
        return bool(types.is_integer_dtype(self._schema.dtypes[feature.name]))

    def _narrow_to_range(self, position: int) -> None:
        """Keep the allowed values that are in range, and refuse rules that leave none."""
        feature = self._schema.features[position]
        low = np.nan_to_num(self.low[position], nan=-np.inf)
        high = np.nan_to_num(self.high[position], nan=np.inf)
        rules = "ranges and allowed" if position in self.levels | self.allowed_numbers else "ranges"
        if feature.kind == "category":
            inside = (self.ranks[position] >= low) & (self.ranks[position] <= high)
            self.levels[position] = self.levels.get(position, feature.advisable) & inside
            possible = bool(self.levels[position].any())
        elif position in self.allowed_numbers:
            allowed = self.allowed_numbers[position]
            self.allowed_numbers[position] = allowed[(allowed >= low) & (allowed <= high)]
            possible = len(self.allowed_numbers[position]) > 0
        elif self._is_whole(feature):
            dtype = self._schema.dtypes[feature.name]
            holds = np.iinfo(getattr(dtype, "numpy_dtype", dtype))
            self.low[position] = np.maximum(np.ceil(self.low[position]), holds.min)
            self.high[position] = np.minimum(np.floor(self.high[position]), holds.max)
            possible = max(np.ceil(low), holds.min) <= min(np.floor(high), holds.max)
        else:
            possible = low <= high
        if not possible:
            raise InputError(
                f"The rules {rules} leave no value that {feature.name!r} can take. "
                "Widen them, or make it fixed."
            )


def check_same_table(rules: Constraints, schema: Schema) -> None:
    """Refuse one call's rules if they describe the table otherwise than the explainer knows it."""
    groups = {f.name: f.columns for f in schema.features if f.one_hot}
    differing = [
        "one_hot" for name, group in rules.one_hot.items() if groups.get(name, ()) != group
    ]
    for name, codes in rules.special.items():
        feature = schema.features[schema.position(name)]
        if feature.kind == "number":
            stated = [_as_number(feature, code) for code in codes]
        else:
            stated = [place for code in codes for place in feature.find(code)]
        if {*np.array(stated, np.float32)} != {*np.array(feature.special, np.float32)}:
            differing.append("special")
    if differing:
        raise InputError(
            f"{differing[0]} describes the table, so it cannot differ by row or by call. "
            "Put it in the Constraints that the explainer is made with."
        )


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float)


def _as_number(feature: Feature, value: Any) -> float:
    value = unquoted(value)
    if not _is_number(value) or not abs(value) < 1e300:
        raise InputError(f"Column {feature.name!r} holds numbers, so a rule cannot use {value!r}.")
    return float(value)


def _may_become(rules: Constraints, group: Feature, dummy: Any, value: int) -> bool:
    """Whether the rules let a dummy change to 0, or to 1."""
    low, high = (
        None if e is None else _as_number(group, e) for e in rules.ranges.get(dummy, (0, 1))
    )
    return (
        dummy not in (*rules.fixed, *(rules.only_decrease if value else rules.only_increase))
        and value in map(unquoted, rules.allowed.get(dummy, [value]))
        and (low is None or low <= value)
        and (high is None or value <= high)
        and (1 / rules.steps.get(dummy, 1)).is_integer()
    )
