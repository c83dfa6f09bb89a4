"""Reason codes: the columns that cost a row the most, and what a change to each can do."""

import math
from dataclasses import replace
from typing import Literal

import numpy as np

from butfor._core.results import Prospect, Reason
from butfor._tabular.arrays import Bools, Floats, Ints, differs
from butfor._tabular.problem import Problem, Scans
from butfor._tabular.reasons.impacts import gains_with_consequences, impacts_of
from butfor._tabular.search.grid import grid_for

Side = Literal["higher", "lower"] | None

USUAL_REASONS = 4
"""Lenders commonly give up to four."""

_SLIGHT = 0.02
"""An estimated impact below this share of the row's greatest is no reason worth giving."""

_ONE_SIDED = 0.8
"""With this share of its gains on one side, a number is too low or too high."""

_STEPS = 8
"""Values each way, up to the ends of a column's range, that show if it is enough on its own."""

_FINENESS = 0.01


def reasons_for(
    problem: Problem, rejected: Bools, most: int, answers: Floats, owner: Ints
) -> dict[int, list[Reason]]:
    """The rejected rows' reasons, the weightiest first. `answers` are the verified ones."""
    has_columns = any(feature.kind != "carried" for feature in problem.reference.schema.features)
    if not (most and has_columns and (problem.seconds_left or problem.stand_in)):
        return {}
    problem, reasons = replace(problem, deadline=math.inf), dict[int, list[Reason]]()
    changed, alone = differs(answers, problem.origins[owner]), np.zeros(problem.origins.shape, bool)
    np.logical_or.at(alone, owner, changed & (changed.sum(axis=1, keepdims=True) == 1))
    for wanted in np.unique(problem.wanted[rejected]):
        rows = np.flatnonzero(rejected & (problem.wanted == wanted))
        reasons.update(
            zip(rows.tolist(), _ranked(problem.take(rows), most, alone[rows]), strict=True)
        )
    return reasons


def _ranked(problem: Problem, most: int, alone: Bools) -> list[list[Reason]]:
    """For rows that share a target. `alone` marks the columns known to be enough on their own."""
    schema, reasons = problem.reference.schema, [list[Reason]() for _ in range(len(problem))]
    impacts = impacts_of(problem)
    totals, baseline = impacts.totals, impacts.baseline
    least = np.where(impacts.exact, 0, _SLIGHT) * totals.max(axis=1).clip(0)
    order = np.argsort(-totals, axis=1, kind="stable")[:, :most]
    row, rank = np.nonzero(np.take_along_axis(totals, order, 1) > least[:, None])
    place = order[row, rank]
    feature = baseline.features[place]
    own = schema.quantities(problem.origins[row, feature], feature)
    others = schema.quantities(baseline.values[place], feature[:, None])
    own = np.where(schema.is_number[feature], own, np.nan)
    sides = _sides(own, others, impacts.gains[row, place])
    for line in _backfiring(problem, row, feature, sides, others, baseline.weights[place]):
        sides[line] = None
    prospects = _prospects(problem, row, feature, alone)
    found = zip(row, feature.tolist(), totals[row, place].tolist(), sides, prospects, strict=True)
    for owner, position, impact, side, prospect in found:
        value = schema.current(position, problem.rows[problem.source[owner]])
        name = schema.features[position].name
        reasons[owner].append(Reason(name, value, impact, side, prospect))
    return reasons


def _sides(own: Floats, others: Floats, gains: Floats) -> list[Side]:
    """Where the better values lie. `others` has NaN for what is not a quantity."""
    gains = gains.clip(0)
    above, below = (
        (gains * side).sum(1) for side in (others > own[:, None], others < own[:, None])
    )
    enough = _ONE_SIDED * gains.sum(axis=1)
    return [
        "higher" if is_low else "lower" if is_high else None
        for is_low, is_high in zip(above > enough, below > enough, strict=True)
    ]


def _backfiring(
    problem: Problem, row: Ints, feature: Ints, sides: list[Side], others: Floats, weights: Floats
) -> Ints:
    """The reasons whose better side is worse once derived columns follow.

    At an equal debt-to-income ratio, more debt means more income, and a model may reward it.
    Nobody should read that their debt is too low.
    """
    feeds = np.zeros((len(problem.bounds.rule_sets), problem.origins.shape[1]), bool)
    for number, rules in enumerate(problem.bounds.rule_sets):
        for column in rules.derived:
            feeds[number] |= column.inputs
        feeds[number, [column.position for column in rules.derived]] = False
    way = np.array([{"higher": 1, "lower": -1, None: 0}[side] for side in sides])
    lines = np.flatnonzero(feeds[problem.bounds.rule_set[row], feature] & (way != 0))
    if not len(lines):
        return lines
    row, feature, others = row[lines], feature[lines], others[lines]
    is_better = np.sign(others - problem.origins[row, feature, None]) == way[lines, None]
    gains = gains_with_consequences(problem, row, feature, np.where(is_better, others, np.nan))
    return np.asarray(lines[np.nansum(gains * weights[lines], axis=1) < 0])


def _prospects(problem: Problem, row: Ints, feature: Ints, alone: Bools) -> list[Prospect]:
    """Whether each of these columns can, on its own and within the rules, reach the target."""
    free, enough = problem.bounds.free, alone.copy()
    untried = np.zeros(free.shape, bool)
    untried[row, feature] = (free & ~alone)[row, feature]
    if untried.any():
        grid = grid_for(problem, _STEPS, _FINENESS)
        point, scan = np.nonzero(untried[:, grid.feature])
        scans = Scans(point, grid.feature[scan], grid.values[point, scan])
        margins = problem.sweep(problem.origins, np.arange(len(problem)), scans)
        works = ((margins > 0) & ~np.isnan(scans.values)).any(axis=1)
        enough[point[works], scans.feature[works]] = True

    def prospect(owner: int, position: int) -> Prospect:
        if free[owner, position]:
            return "enough" if enough[owner, position] else "not_enough"
        rules = problem.bounds.rule_sets[problem.bounds.rule_set[owner]]
        follows = any(column.position == position for column in rules.derived)
        return "derived" if follows and position not in rules.fixed else "fixed"

    return list(map(prospect, row.tolist(), feature.tolist()))
