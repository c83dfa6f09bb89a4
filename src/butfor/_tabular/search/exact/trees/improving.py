"""A good answer for a search that ran out of work: free some of its moves, and search again."""

import time

import numpy as np

from butfor._tabular.arrays import Ints
from butfor._tabular.search.exact.trees.branching import Target
from butfor._tabular.search.exact.trees.engine import Engine, Space

_ROUNDS = 25
"""No search gets more than one in this many parts of the work."""

_FREED = 0.7
"""The cost of the moves that are freed, as a share of the bound: a ball that small is quick."""


def improved(
    engine: Engine,
    space: Space,
    target: Target,
    best: Ints | None,
    *,
    bound: float,
    most_changes: int,
    work: int,
    deadline: float,
) -> Ints | None:
    """Options that cost no more than `best`. This proves nothing."""
    columns, random = space.columns, np.random.default_rng(0)
    radius, share = bound, work // _ROUNDS
    while work > 0 and time.monotonic() < deadline:
        if best is None:  # A wider ball holds more answers, and shows one sooner.
            radius *= 1.5
            done = engine.run(space, target, radius, most_changes, 3 * share)
        else:
            moved = random.permutation(np.flatnonzero(best != columns.own))
            held = moved[columns.cost[best[moved]].cumsum() > _FREED * bound]
            start = columns.own.copy()
            start[held] = best[held]
            cost = float(columns.cost[best].sum())
            done = engine.run(space, target, cost, most_changes, share, start)
        best = best if done.options is None else done.options
        work -= max(done.work, share // 4)
    return best
