"""The integer program: choose at most one piece of each column, and a place on it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

from butfor._tabular.arrays import Floats, Ints
from butfor._tabular.search.exact.domains import ROUNDING
from butfor._tabular.search.exact.linear.knapsack import Stretch, cheapest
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

    The condition that the row is furthest from is tried alone first. Its optimum usually meets the
    others, and is then the optimum of them all.
    """
    program, hardest = _Program(columns, weights), int(needs.argmax())
    places = cheapest(program.stretches(hardest), float(needs[hardest]), most_changes)
    if places == []:
        return Solution(np.inf)
    if places is not None:
        chosen = np.array([place.piece for place in places])
        along = np.array([place.along for place in places], float)
        gains = (program.gain[:, chosen] + program.step_gain[:, chosen] * along).sum(axis=1)
        if np.delete(gains >= needs, hardest).all():
            return Solution(
                max(sum(p.price for p in places), 0), program.moves(chosen, along), True
            )
    return program.solved(needs, most_changes, seconds)


class _Program:
    """Arrays over the pieces. A place on one counts steps of its grid from its first knot.

    Where the grid is too fine to matter, the whole piece is one step, and any share of it will do.
    """

    def __init__(self, columns: Sequence[Pieces], weights: Floats) -> None:
        self.column = np.repeat(np.arange(len(columns)), [len(each.first) for each in columns])
        self.start = np.concatenate([each.knots[each.first] for each in columns])
        self.length = np.concatenate([each.knots[each.last] for each in columns]) - self.start
        unit, span = np.array([(c.domain.unit, c.domain.span) for c in columns])[self.column].T
        self.is_whole = unit >= ROUNDING * np.maximum(span, self.length)
        self.steps = np.rint(self.length / np.where(self.is_whole, unit, 1))
        self.steps = np.where(self.is_whole, self.steps, self.length > 0)
        self.price, last = map(np.concatenate, zip(*(c.lines() for c in columns), strict=True))
        self.step_price = (last - self.price) / np.maximum(self.steps, 1)
        self.gain = weights @ np.vstack([each.gains[each.first] for each in columns]).T
        last = weights @ np.vstack([each.gains[each.last] for each in columns]).T
        self.step_gain = (last - self.gain) / np.maximum(self.steps, 1)

    def stretches(self, condition: int) -> list[list[Stretch]]:
        """By column, the parts of its pieces that help one condition."""
        gain, step_gain = self.gain[condition], self.step_gain[condition]
        arrays = gain, self.price, step_gain, self.step_price, 0 * gain, self.steps, self.is_whole
        by_column: list[list[Stretch]] = [[] for _ in range(self.column[-1] + 1)]
        for piece in np.flatnonzero(np.maximum(gain, gain + step_gain * self.steps) > 0).tolist():
            stretch = Stretch(piece, *(each[piece].item() for each in arrays))
            by_column[self.column[piece]] += stretch.within(0, np.inf)
        return by_column

    def moves(self, chosen: Ints, along: Floats) -> list[Move]:
        column = self.column[chosen]
        values = (
            self.start[chosen] + along / np.maximum(self.steps[chosen], 1) * self.length[chosen]
        )
        prices = self.price[chosen] + along * self.step_price[chosen]
        pieces = chosen - np.searchsorted(self.column, column)
        return list(map(Move, column.tolist(), pieces.tolist(), values.tolist(), prices.tolist()))

    def solved(self, needs: Floats, most_changes: int, seconds: float) -> Solution:
        """By HiGHS. Each piece has a 0 or 1 for whether it is chosen, and a long one its place."""
        pieces, columns, long = len(self.column), self.column[-1] + 1, np.flatnonzero(self.steps)
        last_gain, last_price = (
            self.gain + self.step_gain * self.steps,
            self.price + self.step_price * self.steps,
        )
        price_scale = _EFFORT_SCALE / (max(self.price.max(), last_price.max()) or 1)
        gain_scale = _GAIN_SCALE / (np.abs([self.gain, last_gain]).max() or 1)
        limits, along = (
            np.zeros((columns + 1 + len(long), pieces + len(long))),
            np.arange(len(long)),
        )
        limits[self.column, np.arange(pieces)] = limits[columns, :pieces] = 1
        limits[columns + 1 + along, pieces + along] = 1
        limits[columns + 1 + along, long] = -self.steps[long]
        gains = np.hstack([self.gain, self.step_gain[:, long]])
        found = milp(
            np.append(self.price, self.step_price[long]) * price_scale,
            integrality=np.append(np.ones(pieces), self.is_whole[long]),
            bounds=Bounds(0, np.append(np.ones(pieces), self.steps[long])),
            constraints=[
                LinearConstraint(gains * gain_scale, lb=needs * gain_scale),
                LinearConstraint(limits, ub=np.r_[np.ones(columns), most_changes, 0 * along]),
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
        places, chosen = np.zeros(pieces), np.flatnonzero(found.x[:pieces] > 0.5)
        places[long] = np.where(self.is_whole[long], np.rint(found.x[pieces:]), found.x[pieces:])
        bound = max(found.mip_dual_bound / price_scale, 0.0)
        return Solution(bound, self.moves(chosen, places[chosen]), is_solved=True)
