"""The last resort for a row without an answer: every value in the data, alone and in pairs.

Growing follows the model's slope, and a deep forest has pockets that no slope leads to. They
matter where the rules allow only a change or two.
"""

import numpy as np

from butfor._tabular.arrays import Bools, Floats, Ints, least_of_each
from butfor._tabular.problem import Problem, Scans
from butfor._tabular.search.candidates import Candidates, Sweep
from butfor._tabular.search.grid import Grid, tidy
from butfor._tabular.search.objective import Objective

_VALUES = 2000
"""The most values that a row tries alone, shared evenly among the features."""

_WIDTH = 16
"""Values to a scan. Where a feature's share is smaller, the usual grid was as fine."""

_PAIRS = 20_000
"""The most pairs that a row tries: all of them, on a table of a few columns."""

_FEW_CHANGES = 3
"""Pairs are tried where an answer can make at most this many changes."""


def _is_confined(problem: Problem, rows: Ints) -> Bools:
    bounds = problem.bounds
    return np.asarray(np.minimum(bounds.max_changes, bounds.free.sum(axis=1))[rows] <= _FEW_CHANGES)


def scour(objective: Objective, rows: Ints, most: int) -> Candidates:
    """Up to `most` valid candidates for each row, with round numbers if any of those will do."""
    problem = objective.problem
    found = objective.evaluate(rows[:0], problem.origins[:0])
    if problem.origins.shape[1] * _WIDTH > _VALUES:
        return found
    for fineness in (objective.preference.fineness, 0):
        if not len(rows := np.setdiff1d(rows, found.owner)):
            break
        grid = _data_grid(problem, fineness)
        singles = _swept(objective, objective.evaluate(rows, problem.origins[rows]), grid)
        found += _valid(objective, singles, most)
        paired = _is_confined(problem, rows) & (problem.bounds.max_changes[rows] > 1)
        for row in np.setdiff1d(rows[paired], found.owner).tolist() if fineness else ():
            found += _valid(objective, _swept(objective, _firsts(singles, row), grid), most)
    return found


def _data_grid(problem: Problem, fineness: float) -> Grid:
    feature, values = problem.reference.cached("data grid", lambda: _data_values(problem))
    rows = np.arange(len(problem))[:, None, None]
    snapped = problem.bounds.snap(rows, feature[:, None], values[None], fineness)
    return Grid(feature, tidy(snapped, problem.origins[:, feature, None]))


def _data_values(problem: Problem) -> tuple[Ints, Floats]:
    """Each feature's distinct values, thinned evenly to its share, as scans."""
    schema, lines = problem.reference.schema, []
    share = _VALUES // len(schema.features)
    for column in schema.quantities(problem.reference.points).T:
        distinct = np.unique(column[~np.isnan(column)])
        kept = distinct[
            np.linspace(0, len(distinct) - 1, min(share, len(distinct))).astype(np.intp)
        ]
        lines.append(np.append(kept, np.full(-len(kept) % _WIDTH, np.nan)).reshape(-1, _WIDTH))
    return np.repeat(np.arange(len(lines)), list(map(len, lines))), np.vstack(lines)


def _swept(objective: Objective, parents: Candidates, grid: Grid) -> Sweep:
    """Each parent with each value of each feature that it has not changed yet."""
    has_values = ~np.isnan(grid.values[:, :, 0])[parents.owner]
    point, line = np.nonzero(has_values & ~objective.changed(parents)[:, grid.feature])
    scans = Scans(point, grid.feature[line], grid.values[parents.owner[point], line])
    return objective.sweep(parents, scans)


def _firsts(singles: Sweep, row: int) -> Candidates:
    """A row's single changes: all of them, or else those that come nearest."""
    is_own = singles.parents.owner[singles.scans.point] == row
    scan, slot = np.nonzero(is_own[:, None] & ~np.isnan(singles.scans.values))
    most = _PAIRS // max(len(scan), 1)
    best = np.argsort(-singles.margin[scan, slot], kind="stable")[:most]
    return singles.children(scan[best], slot[best])


def _valid(objective: Objective, sweep: Sweep, most: int) -> Candidates:
    slot = sweep.loss.argmin(axis=1)
    loss = sweep.loss[np.arange(len(slot)), slot]
    scan = np.flatnonzero(loss < np.inf)
    owner = sweep.parents.owner[sweep.scans.point[scan]]
    scan = scan[least_of_each(owner, loss[scan], _WIDTH * most)]
    return objective.best(sweep.children(scan, slot[scan]), most)
