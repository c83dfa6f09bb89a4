"""Growing: a beam search that changes one more feature a round, trying every value at once."""

from dataclasses import dataclass

import numpy as np

from butfor._tabular.arrays import Floats, Ints, least_of_each
from butfor._tabular.problem import Scans
from butfor._tabular.search.candidates import Candidates, Sweep
from butfor._tabular.search.grid import Grid
from butfor._tabular.search.objective import Objective
from butfor._tabular.search.preferences import SearchBudget

RESERVE = 2
"""The pool holds this many times the candidates that are to be refined."""

_SHORTLIST = 3
"""This many times the children wanted are made, since some will change the same features."""

_PATIENCE = 3
"""A row that is short of answers may grow for this many times the budget's depth."""

_TIMES_THE_BEST, _SPARE = 1.6, 0.3
"""Under `balanced`, several changes are no alternative if they cost more than this many times the
best answer, and this many whole features besides. A single change always is one."""

_ROUND_COST = 0.05
"""What a round is taken to cost, in whole features, so that the beam does not creep."""


@dataclass(frozen=True)
class PricedGrid(Grid):
    prices: Floats
    """Of each value, which every round asks for again."""


def priced(objective: Objective, rows: Ints, grid: Grid) -> PricedGrid:
    """A copy of the grid, with prices for these rows."""
    prices = np.full(grid.values.shape, np.inf)
    row, line, slot = np.nonzero(~np.isnan(grid.values[rows]))
    at = rows[row], line, slot
    prices[at] = objective.price(rows[row], grid.feature[line], grid.values[at], None)
    return PricedGrid(grid.feature, grid.values.copy(), prices)


def grow_from_rows(
    objective: Objective, rows: Ints, grid: PricedGrid, budget: SearchBudget, keep: int
) -> Candidates:
    """Answers grown from the rows themselves. Values of no further use leave the grid."""
    origins = objective.evaluate(rows, objective.problem.origins[rows])
    unlimited = np.full(len(objective.problem), np.inf)
    sweep, line = _sweep(objective, origins, grid, unlimited, None)
    _narrow(grid, sweep, line, budget)
    pool = _finished(objective, sweep, origins[:0], keep)
    alone = _losses_alone(objective, sweep) if objective.preference.is_unnested else None
    beam = _promising(
        objective, sweep, _to_beat(objective, pool, keep), budget.beam + budget.opening
    )
    return grow(objective, beam, pool, grid, budget, keep, alone)


def _losses_alone(objective: Objective, first: Sweep) -> Floats:
    """By row and feature, the loss of its best answer that changes nothing else."""
    alone = np.full(objective.problem.origins.shape, np.inf)
    at = first.parents.owner[first.scans.point], first.scans.feature
    np.minimum.at(alone, at, first.loss.min(axis=1))
    return alone


def _to_beat(objective: Objective, pool: Candidates, keep: int) -> Floats:
    """For each row, the loss above which an answer is of no use."""
    to_beat = objective.loss_to_beat(pool, keep)
    if objective.preference.is_unnested:
        spare = _SPARE / objective.problem.reference.schema.size
        to_beat = np.minimum(to_beat, _TIMES_THE_BEST * objective.loss_to_beat(pool, 1) + spare)
    return to_beat


def _narrow(grid: PricedGrid, first: Sweep, line: Ints, budget: SearchBudget) -> None:
    """Keep only the values that did most for the row itself, short of being enough alone.

    A value that is enough alone would make any other change beside it needless.
    """
    scan, slot = np.nonzero(~np.isnan(first.scans.values) & (first.shortfall > 0))
    point = first.scans.point[scan]
    order = least_of_each(point, first.shortfall[scan, slot], budget.most_values)
    scan, slot, owner = scan[order], slot[order], first.parents.owner[point[order]]
    grid.values[first.parents.owner] = np.nan
    grid.values[owner, line[scan], slot] = first.scans.values[scan, slot]
    grid.prices[owner, line[scan], slot] = first.cost[scan, slot]


def grow(
    objective: Objective,
    beam: Candidates,
    pool: Candidates,
    grid: PricedGrid,
    budget: SearchBudget,
    keep: int,
    alone: Floats | None = None,
) -> Candidates:
    """The best of the pool and of what the beam grows into, until no row's first `keep` improve.

    Given the losses of features `alone`, a set must beat each of its members to be kept.
    """
    for rounds in range(1, _PATIENCE * budget.depth):
        to_beat = _to_beat(objective, pool, keep)
        if rounds >= budget.depth:  # Only a row that is still short of answers goes on.
            beam = beam[to_beat[beam.owner] == np.inf]
        if not len(beam):
            break
        sweep, _ = _sweep(objective, beam, grid, to_beat, alone)
        pool = _finished(objective, sweep, pool, keep)
        beam = _promising(
            objective,
            sweep,
            _to_beat(objective, pool, keep),
            budget.beam + (budget.opening // 2 if rounds == 1 else 0),
        )
    return pool


def _sweep(
    objective: Objective, beam: Candidates, grid: PricedGrid, to_beat: Floats, alone: Floats | None
) -> tuple[Sweep, Ints]:
    """The changes that could still improve on `to_beat`, and each scan's place in the grid."""
    changed = objective.changed(beam)
    usable = ((objective.excess(beam)[:, None] < 0) | changed)[:, grid.feature]
    point, line = np.nonzero(usable & ~np.asarray(np.isnan(grid.values).all(axis=2))[beam.owner])
    owner, feature = beam.owner[point], grid.feature[line]
    values, now = grid.values[owner, line], beam.points[point, feature]
    others = beam.cost[point]
    if len(again := np.flatnonzero(changed[point, feature])):
        others[again] -= objective.price(owner[again], feature[again], now[again], None)
    costs, limit = others[:, None] + grid.prices[owner, line], to_beat[owner]
    if alone is not None:
        members = np.where(changed, alone[beam.owner], np.inf).min(axis=1)
        limit = np.minimum(limit, np.minimum(members[point], alone[owner, feature]))
    worthwhile = (costs < limit[:, None]) & (values != now[:, None]) & ~np.isnan(values)
    counts = worthwhile.sum(axis=1)
    left = np.flatnonzero(counts)
    places = np.arange(values.shape[1]) < counts[left, None]
    kept, kept_costs = np.full(places.shape, np.nan), np.full(places.shape, np.inf)
    kept[places], kept_costs[places] = values[worthwhile], costs[worthwhile]
    return objective.sweep(beam, Scans(point[left], feature[left], kept), kept_costs), line[left]


def _finished(objective: Objective, sweep: Sweep, pool: Candidates, keep: int) -> Candidates:
    """The pool with each scan's best valid child, if that improves on its parent."""
    slot = sweep.loss.argmin(axis=1)
    loss = sweep.loss[np.arange(len(slot)), slot]
    scan = np.flatnonzero(loss < sweep.parents.loss[sweep.scans.point])
    scan = scan[
        least_of_each(sweep.parents.owner[sweep.scans.point[scan]], loss[scan], _SHORTLIST * keep)
    ]
    return objective.best(pool + sweep.children(scan, slot[scan]), RESERVE * keep)


def _promising(objective: Objective, sweep: Sweep, to_beat: Floats, width: int) -> Candidates:
    """The unfinished children that would cost least if they went on at their last step's rate."""
    parents, point = sweep.parents, sweep.scans.point
    owner = parents.owner[point]
    gain = parents.shortfall[point, None] - sweep.shortfall
    step = np.maximum(sweep.cost - parents.cost[point, None], 0)
    rate = (step + _ROUND_COST / objective.problem.reference.schema.size) / np.maximum(gain, 1e-12)
    outlook = np.minimum(sweep.cost + np.maximum(sweep.shortfall, 1e-12) * rate, sweep.loss)
    hopeful = (gain > 1e-9) & (sweep.shortfall > 0) & (sweep.cost < to_beat[owner, None])
    hopeful &= (sweep.margin <= 0) | (sweep.loss < parents.loss[point, None])
    outlook = np.where(hopeful, outlook, np.inf)
    slot = outlook.argmin(axis=1)
    outlook = outlook[np.arange(len(slot)), slot]
    scan = least_of_each(owner, outlook, _SHORTLIST * width)
    scan = scan[outlook[scan] < np.inf]
    children = sweep.children(scan, slot[scan])
    if (to_beat == np.inf).any():
        objective.note_misses(children)
    return objective.best(children, width, by=outlook[scan])
