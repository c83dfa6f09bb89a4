"""Growing: a beam search that changes one more feature a round, trying every value at once."""

import numpy as np

from butfor._tabular.arrays import Floats, Ints, least_of_each
from butfor._tabular.problem import Lanes
from butfor._tabular.search.candidates import Appraiser, Candidates, Sweep
from butfor._tabular.search.grid import Ladder
from butfor._tabular.search.preferences import Effort

RESERVE = 2
"""The pool holds this many times the candidates that are to be refined."""

_ROUND_COST = 0.05
"""What a round is taken to cost, in whole features, so that the beam does not creep."""


def grow_from_rows(
    appraiser: Appraiser, rows: Ints, ladder: Ladder, effort: Effort, keep: int
) -> Candidates:
    """Answers grown from the rows themselves. Values of no further use leave the ladder."""
    origins = appraiser.appraise(rows, appraiser.problem.origins[rows])
    lanes, rung = _lanes(appraiser, origins, ladder, np.full(len(appraiser.problem), np.inf))
    sweep = appraiser.sweep(origins, lanes)
    _narrow(ladder, sweep, rung, effort)
    pool = _finished(appraiser, sweep, origins[:0], keep)
    beam = _promising(appraiser, sweep, appraiser.bar(pool, keep), effort.beam + effort.opening)
    return grow(appraiser, beam, pool, ladder, effort, keep)


def _narrow(ladder: Ladder, first: Sweep, rung: Ints, effort: Effort) -> None:
    """Keep only the values that did most for the row itself, short of being enough alone.

    A value that is enough alone would make any other change beside it needless.
    """
    lane, slot = np.nonzero(~np.isnan(first.lanes.values) & (first.shortfall > 0))
    point = first.lanes.point[lane]
    order = least_of_each(point, first.shortfall[lane, slot], effort.most_values)
    lane, slot, owner = lane[order], slot[order], first.parents.owner[point[order]]
    ladder.values[first.parents.owner] = np.nan
    ladder.values[owner, rung[lane], slot] = first.lanes.values[lane, slot]


def grow(
    appraiser: Appraiser,
    beam: Candidates,
    pool: Candidates,
    ladder: Ladder,
    effort: Effort,
    keep: int,
) -> Candidates:
    """The best of the pool and of what the beam grows into, until no row's first `keep` improve."""
    for rounds in range(1, 3 * effort.depth):
        bar = appraiser.bar(pool, keep)
        if rounds >= effort.depth:  # Only a row that is still short of answers goes on.
            beam = beam[bar[beam.owner] == np.inf]
        if not len(beam):
            break
        sweep = appraiser.sweep(beam, _lanes(appraiser, beam, ladder, bar)[0])
        pool = _finished(appraiser, sweep, pool, keep)
        beam = _promising(
            appraiser,
            sweep,
            appraiser.bar(pool, keep),
            effort.beam + (effort.opening // 2 if rounds == 1 else 0),
        )
    return pool


def _lanes(
    appraiser: Appraiser, beam: Candidates, ladder: Ladder, bar: Floats
) -> tuple[Lanes, Ints]:
    """The changes that could still beat the bar, and each lane's place in the ladder."""
    has_room = appraiser.excess(beam)[:, None] < 0
    usable = (has_room | appraiser.changed(beam))[:, ladder.feature]
    point, rung = np.nonzero(usable & ~np.asarray(np.isnan(ladder.values).all(axis=2))[beam.owner])
    feature, values = ladder.feature[rung], ladder.values[beam.owner[point], rung]
    costs = appraiser.lane_costs(beam, Lanes(point, feature, values))
    worthwhile = (costs < bar[beam.owner[point], None]) & (
        values != beam.points[point, feature, None]
    )
    any_left = worthwhile.any(axis=1)
    values = np.sort(np.where(worthwhile, values, np.nan)[any_left], axis=1)
    return Lanes(point[any_left], feature[any_left], values), rung[any_left]


def _finished(appraiser: Appraiser, sweep: Sweep, pool: Candidates, keep: int) -> Candidates:
    """The pool with each lane's best valid child, if that improves on its parent."""
    slot = sweep.loss.argmin(axis=1)
    loss = sweep.loss[np.arange(len(slot)), slot]
    lane = np.flatnonzero(loss < sweep.parents.loss[sweep.lanes.point])
    lane = lane[least_of_each(sweep.parents.owner[sweep.lanes.point[lane]], loss[lane], 3 * keep)]
    return appraiser.best(pool + sweep.children(lane, slot[lane]), RESERVE * keep)


def _promising(appraiser: Appraiser, sweep: Sweep, bar: Floats, width: int) -> Candidates:
    """The unfinished children that would cost least if they went on at their last step's rate."""
    parents, point = sweep.parents, sweep.lanes.point
    owner = parents.owner[point]
    gain = parents.shortfall[point, None] - sweep.shortfall
    step = np.maximum(sweep.cost - parents.cost[point, None], 0)
    rate = (step + _ROUND_COST / appraiser.problem.reference.schema.size) / np.maximum(gain, 1e-12)
    outlook = np.minimum(sweep.cost + np.maximum(sweep.shortfall, 1e-12) * rate, sweep.loss)
    hopeful = (gain > 1e-9) & (sweep.shortfall > 0) & (sweep.cost < bar[owner, None])
    hopeful &= (sweep.margin <= 0) | (sweep.loss < parents.loss[point, None])
    outlook = np.where(hopeful, outlook, np.inf)
    slot = outlook.argmin(axis=1)
    outlook = outlook[np.arange(len(slot)), slot]
    lane = least_of_each(owner, outlook, 3 * width)
    lane = lane[outlook[lane] < np.inf]
    children = sweep.children(lane, slot[lane])
    if (bar == np.inf).any():
        appraiser.note_misses(children)
    return appraiser.best(children, width, by=outlook[lane])
