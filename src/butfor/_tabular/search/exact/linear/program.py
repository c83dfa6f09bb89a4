"""The integer program: choose at most one piece of each column, and a place on it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

from butfor._tabular.arrays import Floats
from butfor._tabular.search.exact.domains import ROUNDING
from butfor._tabular.search.exact.linear.pieces import Pieces

_GAIN_SCALE, _EFFORT_SCALE = 1e4, 1e5
"""The solver's tolerances are absolute, about 1e-6, so the greatest gain and effort are these."""

_MOST_NODES = 5000
"""Of the solver's own branch and bound: a count, so that no result depends on the clock."""

_INFEASIBLE = 2


@dataclass(frozen=True)
class Move:
    column: int
    piece: int
    value: float
    price: float
    """By the piece's line, which may be less than the effort."""


@dataclass(frozen=True)
class Solution:
    bound: float
    """No solution has a lower price. Infinite where there is none."""
    moves: list[Move] = field(default_factory=list)
    is_solved: bool = False


def solve(
    columns: Sequence[Pieces], weights: Floats, needs: Floats, most_changes: int, seconds: float
) -> Solution:
    """The cheapest moves with `weights @ gains >= needs`.

    A piece has a 0 or 1 for whether it is chosen. A long one also has a distance along it, which
    counts steps of the grid, or shares of its length where those are too fine to matter.
    """
    column = np.repeat(np.arange(len(columns)), [len(each.first) for each in columns])
    start = np.concatenate([each.knots[each.first] for each in columns])
    length = np.concatenate([each.knots[each.last] for each in columns]) - start
    price, last_price = map(np.concatenate, zip(*(each.lines() for each in columns), strict=True))
    gain = weights @ np.vstack([each.gains[each.first] for each in columns]).T
    last_gain = weights @ np.vstack([each.gains[each.last] for each in columns]).T
    unit, span = np.array([(each.domain.unit, each.domain.span) for each in columns])[column].T
    long = np.flatnonzero(length > 0)
    is_whole = unit[long] >= ROUNDING * np.maximum(span, length)[long]
    steps = np.where(is_whole, np.rint(length[long] / np.where(is_whole, unit[long], 1)), 1)
    prices = np.append(price, (last_price - price)[long] / steps)
    gains = np.hstack([gain, (last_gain - gain)[:, long] / steps])
    price_scale = _EFFORT_SCALE / (max(price.max(), last_price.max()) or 1)
    gain_scale = _GAIN_SCALE / (np.abs([gain, last_gain]).max() or 1)
    limits = np.zeros((len(columns) + 1 + len(long), len(prices)))
    limits[column, np.arange(len(column))] = limits[len(columns), : len(column)] = 1
    along = np.arange(len(long))
    limits[len(columns) + 1 + along, len(column) + along] = 1
    limits[len(columns) + 1 + along, long] = -steps
    most = np.concatenate([np.ones(len(columns)), [most_changes], np.zeros(len(long))])
    found = milp(
        prices * price_scale,
        integrality=np.append(np.ones(len(column)), is_whole),
        bounds=Bounds(0, np.append(np.ones(len(column)), steps)),
        constraints=[
            LinearConstraint(gains * gain_scale, lb=needs * gain_scale),
            LinearConstraint(limits, ub=most),
        ],
        options={
            "mip_rel_gap": 0,
            "node_limit": _MOST_NODES,
            "time_limit": min(seconds, 1e9),
            "presolve": False,
        },
    )
    if found.x is None:
        return Solution(np.inf if found.status == _INFEASIBLE else 0.0)
    share = np.zeros(len(column))
    share[long] = (
        np.where(is_whole, np.rint(found.x[len(column) :]), found.x[len(column) :]) / steps
    )
    values, paid = start + share * length, price + share * (last_price - price)
    piece = np.arange(len(column)) - np.searchsorted(column, column)
    moves = [
        Move(int(column[at]), int(piece[at]), float(values[at]), float(paid[at]))
        for at in np.flatnonzero(found.x[: len(column)] > 0.5)
    ]
    return Solution(max(found.mip_dual_bound / price_scale, 0.0), moves, is_solved=True)
