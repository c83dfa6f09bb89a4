"""What an action does to rows, within each row's own rules."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from butfor._core.actions import MoveKind
from butfor._tabular.arrays import Floats, differs
from butfor._tabular.constraints.rounding import clean
from butfor._tabular.data.inputs import as_frame, each_row
from butfor._tabular.data.schema import typed_cells
from butfor._tabular.population import Setting, in_blocks
from butfor._tabular.problem import Problem


class Step(NamedTuple):
    """A `Move` on points: a feature by its position, and a level by its code."""

    feature: int
    kind: MoveKind
    value: float


Plan = tuple[Step, ...]
"""An action on points: one step for each of its features, in their order."""


def after_step(problem: Problem, step: Step) -> Floats:
    """Each row's value after the step: as near to what it asks as the row's rules allow."""
    schema, own = problem.reference.schema, problem.origins[:, step.feature]
    amount = schema.quantities(own, step.feature)
    asked = _asked(step, amount, schema.multiple[step.feature])
    rows, feature = np.arange(len(own)), np.full(len(own), step.feature)
    allowed = problem.bounds.snap(rows, feature, asked, fineness=0, outward=True)
    # A range can lie wholly on the other side of a row's own value.
    is_backward = schema.is_number[step.feature] & ((allowed - amount) * (asked - amount) < 0)
    return np.where(np.isnan(allowed) | is_backward, own, allowed)


def _asked(step: Step, amount: Floats, unit: float) -> Floats:
    """NaN, for a missing value or a special code, spreads: only "set" replaces one."""
    if step.kind == "set":
        return np.full(len(amount), step.value)
    if step.kind in ("at_least", "at_most"):
        return np.asarray(
            (np.maximum if step.kind == "at_least" else np.minimum)(amount, step.value)
        )
    asked = amount + step.value if step.kind == "add" else amount * step.value
    if step.kind == "multiply" and unit:
        whole = np.round(asked / unit, 9)
        asked = np.where(asked > amount, np.ceil(whole), np.floor(whole)) * unit
    return np.where(asked == amount, amount, clean(asked, np.abs(amount) + np.abs(asked)))


def after_plan(problem: Problem, plan: Plan) -> Floats:
    """The rows after the action, less derived columns; unchanged where it would break a rule."""
    points = problem.origins.copy()
    for step in plan:
        points[:, step.feature] = after_step(problem, step)
    changes = differs(points, problem.origins).sum(axis=1)
    obeys = (changes > 0) & (changes <= problem.bounds.max_changes)
    if obeys.any():
        obeys[obeys] = problem.passes_checks(points[obeys], np.flatnonzero(obeys))
    return np.where(obeys[:, None], points, problem.origins)


def verified_efforts(problem: Problem, plans: Sequence[Plan]) -> Floats:
    """For each plan and row, its effort if the user's own model accepts it, and else infinity."""
    efforts = np.full((len(plans), len(problem)), np.inf)
    for line, plan in zip(efforts, plans, strict=True):
        points = after_plan(problem, plan)
        if len(moved := np.flatnonzero(differs(points, problem.origins).any(axis=1))):
            works = moved[problem.margins(points[moved], moved) > 0]
            line[works] = problem.total_effort(points[works], works)
    return efforts


def applied(setting: Setting, plan: Plan, rows: Any) -> pd.DataFrame:
    """`Action.apply`. Cells that the action does not change stay exactly as they were given."""
    table = as_frame(rows, "the rows", setting.reference.schema.columns).copy()
    cells: dict[Any, Any] = {}
    for block in in_blocks(np.arange(len(table))):
        problem = setting.problem(list(each_row(table.iloc[block])))
        for name, changed, values in _changed_cells(problem, plan):
            if name not in cells:
                cells[name] = table[name].to_numpy(dtype=object, copy=True)
            cells[name][block[changed]] = values
    for name, values in cells.items():
        typed = typed_cells(values.tolist(), table[name].dtype)
        table[name] = pd.Series(typed, table.index, typed.dtype)
    return table


def _changed_cells(problem: Problem, plan: Plan) -> Iterable[tuple[Any, Any, Any]]:
    everyone = np.arange(len(problem))
    points = problem.completed(after_plan(problem, plan), everyone)
    changed, frame = differs(points, problem.origins), problem.frame_as_given(points, everyone)
    for position in np.flatnonzero(changed.any(axis=0)).tolist():
        rows = changed[:, position]
        for name in problem.reference.schema.features[position].columns:
            yield name, rows, frame[name].to_numpy(dtype=object)[rows]
