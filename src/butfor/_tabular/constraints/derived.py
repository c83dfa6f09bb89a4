"""Derived columns: those that follow from others by a formula, and the rules on their values.

The search never moves one. Its points hold the row's own value there, so that a consequence is
neither a change nor an effort, and are completed just before anything judges them.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from butfor._core.errors import InputError, first_line
from butfor._core.expressions import Expression
from butfor._core.plain import name_of
from butfor._tabular.arrays import Bools, Floats
from butfor._tabular.constraints.checks import evaluate
from butfor._tabular.data.columns import Feature
from butfor._tabular.data.schema import Schema

Formula = str | Callable[..., Any]
FrameOf = Callable[[Floats], pd.DataFrame]

_NOISE = 1e-12
"""A formula's value that moves by less than this share has only been added up in another order."""

_STALE = 0.01
"""A row's own value is taken for a rounding of its formula's, if it is within this share."""


@dataclass(frozen=True)
class Derived:
    """One derived column."""

    schema: Schema
    position: int
    formula: Expression | Callable[..., Any]
    inputs: Bools
    """The features that it reads. For a function, all may be."""

    @property
    def feature(self) -> Feature:
        return self.schema.features[self.position]

    @property
    def name(self) -> str:
        formula = self.formula
        return formula.source if isinstance(formula, Expression) else name_of(formula)

    def values(self, points: Floats, origins: Floats, frame_of: FrameOf) -> Floats:
        """The column's coordinate in each point. Where the formula stands still, it stays."""
        now, before = (self.computed(each, origins, frame_of) for each in (points, origins))
        stays = np.isclose(now, before, rtol=_NOISE, atol=0, equal_nan=True)
        return np.where(stays, origins[:, self.position], now)

    def computed(self, points: Floats, origins: Floats, frame_of: FrameOf) -> Floats:
        """What the formula gives, as coordinates. A level that the data lacks is infinite."""
        try:
            with np.errstate(all="ignore"):
                values = np.broadcast_to(self._evaluated(points, origins, frame_of), len(points))
            if self.feature.kind == "number":
                known = np.where(pd.isna(values), np.nan, values)
                return np.asarray(known, dtype=float)
            codes = {level: code for code, level in enumerate(self.feature.levels)}
            place, found = pd.factorize(values)
            known = np.array([*(codes.get(level, np.inf) for level in found), np.nan])
            return np.asarray(known[place])
        except Exception as error:
            raise InputError(
                f"The formula {self.name!r} of {self.feature.name!r} failed with "
                f"{first_line(error)}"
            ) from error

    def _evaluated(self, points: Floats, origins: Floats, frame_of: FrameOf) -> Any:
        formula, schema = self.formula, self.schema
        if not isinstance(formula, Expression):
            tables = (points, origins) if _takes_old(formula) else (points,)
            return _called(formula, [frame_of(table) for table in tables])
        if not schema.is_number[self.inputs].all():
            return evaluate(formula, frame_of(points), frame_of(origins))
        now, before = (
            {name: table[:, schema.position(name)] for name in formula.names}
            for table in map(schema.quantities, (points, origins))
        )
        return formula(now, before)

    def disagreement(self, origin: Floats, frame_of: FrameOf) -> str | None:
        """A note, if a row's own value is not what the formula gives."""
        feature, own = self.feature, origin[self.position]
        given = self.computed(origin[None], origin[None], frame_of)[0]
        is_number = feature.kind == "number"
        slack = max(feature.unit / 2 + _NOISE, _STALE * abs(own)) if is_number else 0
        if abs(given - own) <= slack or not (np.isfinite(given) or np.isfinite(own)):
            return None
        values = f" ({own:.6g}, not {given:.6g})" if is_number else ""
        return (
            f"This row's {feature.name} is not what its formula {self.name!r} gives{values}. "
            "Advice that recomputes it also gains or loses that difference."
        )


def derived_columns(schema: Schema, formulas: Mapping[Any, Formula]) -> list[Derived]:
    """The columns, each after those that its formula reads. Functions keep the order given."""
    columns = [_derived(schema, name, formula) for name, formula in formulas.items()]
    by_position = {column.position: column for column in columns}
    functions = [each.position for each in columns if not isinstance(each.formula, Expression)]
    waits_for = {later: {earlier} for earlier, later in pairwise(functions)}
    for column in columns:
        names = column.formula.current_names if isinstance(column.formula, Expression) else ()
        read = set(map(schema.position, names)) & by_position.keys()
        waits_for.setdefault(column.position, read)
    try:
        order = list(TopologicalSorter(waits_for).static_order())
    except CycleError as error:
        circle = " to ".join(str(schema.features[position].name) for position in error.args[1])
        raise InputError(
            f"The formulas in derived run in a circle, from {circle}. "
            "Write old(name) for the value that a row has now."
        ) from error
    # A function may read any column, so it comes after every formula that does not wait for one.
    late = set(functions)
    for position in order:
        late |= {position} if waits_for[position] & late else set()
    return [by_position[position] for position in sorted(order, key=late.__contains__)]


def _derived(schema: Schema, name: Any, formula: Formula) -> Derived:
    position = schema.position(name)
    feature = schema.features[position]
    if feature.one_hot or feature.kind == "carried":
        raise InputError(
            f"Column {name!r} cannot be derived: it must be a number or a category of its own. "
            "If the model does not read it, give the formula when you make the explainer."
        )
    if not isinstance(formula, str):
        return Derived(schema, position, formula, np.ones(len(schema.features), bool))
    expression = Expression(formula, old=True)
    read = [schema.position(each) for each in expression.names]
    return Derived(schema, position, expression, np.isin(np.arange(len(schema.features)), read))


def _takes_old(function: Callable[..., Any]) -> bool:
    parameters = inspect.signature(function).parameters.values()
    return sum(each.default is each.empty for each in parameters) == 2


def _called(function: Callable[..., Any], frames: Sequence[pd.DataFrame]) -> Any:
    """A function that cannot take whole frames gets one row at a time."""
    try:
        values = np.asarray(function(*frames))
    except Exception:
        values = np.zeros(())
    if values.shape == (len(frames[0]),):
        return values

    def value(*rows: dict[Any, Any]) -> Any:
        try:
            return function(*rows)
        except ZeroDivisionError:
            return np.nan

    return np.array(list(map(value, *(frame.to_dict("records") for frame in frames))), object)
