"""`Constraints`: the rules that every suggested change obeys."""

import math
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from numbers import Real
from typing import Any, Self

from butfor._core.errors import InputError, check_choice
from butfor._core.expressions import Expression
from butfor._core.paths import StrPath
from butfor._core.plain import plain
from butfor._core.validation import (
    PositiveInt,
    validate,
)
from butfor._files.mappings import read_mapping
from butfor._tabular.constraints.checks import Check
from butfor._tabular.data.declared import Declared
from butfor._tabular.data.dummies import group_name

_NUMBER = re.compile(r"[+-]?(\d{1,30}\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_NAME_LISTS = ("fixed", "only_increase", "only_decrease")
_BY_NAME = ("ranges", "allowed", "ordered", "steps", "costs", "derived", "one_hot", "special")

Cost = float | Mapping[Any, Any]
"""One number, one for each direction, or one for each change from a level to another."""


@dataclass(frozen=True)
class Constraints:
    """Rules for the changes to a row. They limit new values: a value that stays never breaks one.

    Attributes:
        fixed: Columns that never change.
        only_increase: Columns that never fall.
        only_decrease: Columns that never rise.
        ranges: `(low, high)` by column, both included. None stands for the data's extreme.
        allowed: By column, the only values that it may change to.
        ordered: By column, a category's values from lowest to highest, which one-way rules and
            ranges then follow.
        steps: By column, the number of which a change must be a whole multiple.
        costs: By column, how many times harder it is to change than the others, which cost 1.
            It can differ by direction, `{"increase": 3, "decrease": 1}`, or from one level to
            another, `{"rent": {"own": 5}}`.
        one_hot: Groups of 0/1 columns that encode one category, by a name for each group. An
            empty list undoes the guessed group of that name.
        max_changes: The most columns that one answer changes.
        checks: Conditions on the whole changed row: expressions such as "part <= total", or
            functions from a DataFrame of rows to True or False for each.
        derived: By column, the formula by which it follows from the others, such as
            "debt / income"; `old(x)` is the row's own value. Or a function of a DataFrame of
            changed rows, and if it takes two arguments, of the rows as they were. Such a column
            is recomputed and costs nothing, and the rules on it hold.
        special: By column, the values that are codes and not quantities, such as -9 for "no
            record". Like a missing value, one is kept or left, and never advised. An empty list
            says that the column has none.

    Raises:
        InputError: A rule is malformed, or two contradict each other.

    Example:
        >>> import pandas as pd
        >>> data = pd.DataFrame({"income": range(10, 100), "debt": [0, 5, 10] * 30})
        >>> def model(rows):
        ...     return (rows.income - rows.debt >= 50).map({True: "yes", False: "no"})
        >>> explainer = butfor.TabularExplainer(model, data, "yes")
        >>> rules = butfor.Constraints(fixed=["debt"], steps={"income": 25})
        >>> result = explainer.explain({"income": 45, "debt": 10}, constraints=rules)
        >>> result.counterfactuals[0].input
        {'income': 70, 'debt': 10}
    """

    fixed: Sequence[Any] = ()
    only_increase: Sequence[Any] = ()
    only_decrease: Sequence[Any] = ()
    ranges: Mapping[Any, tuple[Any, Any]] = field(default_factory=dict)
    allowed: Mapping[Any, Sequence[Any]] = field(default_factory=dict)
    _: KW_ONLY
    ordered: Mapping[Any, Sequence[Any]] = field(default_factory=dict)
    steps: Mapping[Any, float] = field(default_factory=dict)
    costs: Mapping[Any, Cost] = field(default_factory=dict)
    one_hot: Mapping[Any, Sequence[Any]] = field(default_factory=dict)
    max_changes: int | None = None
    checks: Sequence[Check] = ()
    derived: Mapping[Any, str | Callable[..., Any]] = field(default_factory=dict)
    special: Mapping[Any, Sequence[Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        values = vars(self)
        for rule in (*_NAME_LISTS, "checks"):
            values[rule] = _listed(values[rule])
        for rule in _BY_NAME:
            values[rule] = _mapped(rule, values[rule])
        for rule in _NAME_LISTS:
            if not all(isinstance(name, str | Real | tuple) for name in values[rule]):
                raise InputError(f"{rule} must list column names, not {values[rule]!r}.")
        values["ranges"] = {name: _range(name, ends) for name, ends in self.ranges.items()}
        for rule in ("allowed", "ordered", "one_hot", "special"):
            values[rule] = {name: _values(rule, name, v) for name, v in values[rule].items()}
        values["steps"] = {name: _positive("steps", name, v) for name, v in self.steps.items()}
        values["costs"] = {name: _cost(name, cost) for name, cost in self.costs.items()}
        if self.max_changes is not None:
            validate("max_changes", self.max_changes, PositiveInt)
        for kind, formulas in (("check", self.checks), ("formula", self.derived.values())):
            for formula in formulas:
                if isinstance(formula, str):
                    Expression(formula, old=True)
                elif not callable(formula):
                    raise InputError(f"A {kind} must be text or a function, not {formula!r}.")
        self._refuse_contradictions()

    def _refuse_contradictions(self) -> None:
        for name in self.only_increase:
            if name in self.only_decrease:
                raise InputError(
                    f"Column {name!r} is in both only_increase and only_decrease. "
                    "Keep one, or make it fixed."
                )
        for name in self.fixed:
            for rule in ("only_increase", "only_decrease", "ranges", "allowed"):
                if name in getattr(self, rule):
                    raise InputError(
                        f"Column {name!r} is in both fixed and {rule}, which lets it change. "
                        "Keep one."
                    )
        for name, codes in self.special.items():
            for code in set(codes).intersection(self.allowed.get(name, ())):
                raise InputError(
                    f"{code!r} is both allowed and special for {name!r}, and a special code is "
                    "never advised. Keep one."
                )
        grouped = [column for group in self.one_hot.values() for column in group]
        for column in grouped:
            if grouped.count(column) > 1:
                raise InputError(f"Column {column!r} is in two one_hot groups. Keep it in one.")

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Read rules from a file.

        Args:
            path: A TOML, YAML or JSON file whose keys are this class's arguments.

        Returns:
            The rules.

        Raises:
            InputError: The file cannot be read, or holds an unknown key or a malformed rule.

        Example:
            >>> from pathlib import Path
            >>> _ = Path("rules.toml").write_text('fixed = ["age"]')
            >>> butfor.Constraints.load("rules.toml").fixed
            ('age',)
        """
        rules = read_mapping(path)
        for key in rules:
            check_choice(f"key in '{os.fspath(path)}':", key, [rule.name for rule in fields(cls)])
        if "max_changes" in rules:
            rules["max_changes"] = unquoted(rules["max_changes"])
        return cls(**rules)


def stated(rules: Constraints) -> dict[str, Any]:
    """The rules that are set, as plain data."""
    return {name: plain(value) for name, value in vars(rules).items() if value}


def declared_in(rules: Constraints, categorical: Iterable[Any] = ()) -> Declared:
    """What the rules say of the table itself."""
    moving = (rules.ranges, rules.allowed, rules.steps, rules.only_increase, rules.only_decrease)
    listed = rules.allowed.keys() | rules.ordered.keys()
    texts = [formula for formula in rules.derived.values() if isinstance(formula, str)]
    return Declared(
        categorical={*categorical, *rules.ordered},
        moving={name for rule in (*moving, rules.derived) for name in rule},
        fixed=rules.fixed,
        ordered=set(rules.ordered),
        groups=rules.one_hot,
        special=rules.special,
        values={n: [*rules.allowed.get(n, ()), *rules.ordered.get(n, ())] for n in listed},
        linked={*rules.derived, *(n for text in texts for n in Expression(text, old=True).names)},
    )


def renamed(rules: Constraints, column: Callable[[Any], Any]) -> Constraints:
    """The rules with each column's name put through `column`, also within expressions."""
    changed: dict[str, Any] = {rule: map(column, getattr(rules, rule)) for rule in _NAME_LISTS}
    for rule in _BY_NAME:
        changed[rule] = {column(name): value for name, value in getattr(rules, rule).items()}
    changed["one_hot"] = {name: list(map(column, group)) for name, group in rules.one_hot.items()}
    changed["derived"] = {n: _renamed_in(text, column) for n, text in changed["derived"].items()}
    changed["checks"] = [_renamed_in(check, column) for check in rules.checks]
    return replace(rules, **changed)


def _renamed_in(rule: Any, column: Callable[[Any], Any]) -> Any:
    if not isinstance(rule, str):
        return rule
    return Expression(rule, old=True).rewritten(lambda name: str(column(name)))


def unquoted(value: Any) -> Any:
    """The number that a text spells, as in a rules file where all is quoted; else the value."""
    if isinstance(value, str) and _NUMBER.fullmatch(value.strip()):
        return int(value) if value.strip().lstrip("+-").isdigit() else float(value)
    return value


def _listed(value: Any) -> tuple[Any, ...]:
    if value is None:
        return ()
    single = isinstance(value, str) or not isinstance(value, Iterable)
    if isinstance(value, set | frozenset):
        return tuple(sorted(value, key=repr))
    return (value,) if single else tuple(value)


def _mapped(rule: str, value: Any) -> dict[Any, Any]:
    if value is None:
        return {}
    if rule == "one_hot" and isinstance(value, list | tuple):
        nested = all(isinstance(group, list | tuple) for group in value)
        return {group_name(group): group for group in (value if nested else [value])}
    if not isinstance(value, Mapping):
        raise InputError(f"{rule} must map each column to its rule, not be {value!r}.")
    return dict(value)


def _range(name: Any, ends: Any) -> tuple[Any, Any]:
    if isinstance(ends, str | Mapping) or len(_listed(ends)) != 2:
        raise InputError(f"The range of {name!r} must be (low, high), not {ends!r}.")
    low, high = plain(_listed(ends))
    if any(isinstance(end, float) and math.isnan(end) for end in (low, high)):
        raise InputError(f"The range of {name!r} holds NaN. Use None for an open end.")
    if isinstance(low, Real) and isinstance(high, Real) and high < low:
        raise InputError(f"The range of {name!r} runs from {low} down to {high}. Swap its ends.")
    return (None if low == -math.inf else low, None if high == math.inf else high)


def _values(rule: str, name: Any, values: Any) -> tuple[Any, ...]:
    listed = plain(_listed(values))
    may_be_empty = rule in ("one_hot", "special")
    if not (listed or may_be_empty) or any(isinstance(value, list | dict) for value in listed):
        raise InputError(f"{rule} for {name!r} must list one or more values, not {values!r}.")
    return tuple(dict.fromkeys(listed))


def is_by_direction(cost: Mapping[Any, Any]) -> bool:
    return not any(isinstance(each, Mapping) for each in cost.values())


def _cost(name: Any, cost: Any) -> Cost:
    def each_positive(costs: Mapping[Any, Any]) -> dict[Any, float]:
        return {plain(key): _positive("costs", name, each) for key, each in costs.items()}

    if not isinstance(cost, Mapping):
        return _positive("costs", name, cost)
    if is_by_direction(cost) and set(cost) <= {"increase", "decrease"}:
        return each_positive(cost)
    if all(isinstance(onward, Mapping) for onward in cost.values()):
        return {plain(before): each_positive(onward) for before, onward in cost.items()}
    raise InputError(
        f'costs for {name!r} must be a number, {{"increase": 3, "decrease": 1}}, or from level to '
        f'level, {{"rent": {{"own": 5}}}}; not {cost!r}.'
    )


def _positive(rule: str, name: Any, value: Any) -> float:
    value = unquoted(value)
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise InputError(f"{rule} for {name!r} must be a number above 0, not {value!r}.")
    return float(value)
