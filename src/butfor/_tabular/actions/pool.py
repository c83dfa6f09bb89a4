"""The actions that have been tried on the choosing rows, and what any set of them would cost.

    loss = mean over rows of: the least effort of an action that is enough, or else `price`
                              + a share of `price` for being covered only just, or missed by far

The last term makes the set hold for rows that are a little harder than any seen here.
"""

from collections.abc import Iterable, Sequence
from functools import cache, partial

import numpy as np

from butfor._tabular.actions.applying import Plan, Step, after_step
from butfor._tabular.arrays import Bools, Floats, differs
from butfor._tabular.problem import Problem

_SAFE_MARGIN = 0.8
"""A chance of 90% against a cut-off of 50%. More earns nothing."""

_MOST_RISK, _RISK_ROWS = 0.5, 4
"""A row that is only just covered adds a share of `price`: these rows over all the choosing rows,
since few leave more unseen."""

_MOST_CELLS = 1_000_000

_PER_STEP = 0.0005
"""Of `price`, for each step of an action: a longer sentence must earn its place."""


class Pool:
    def __init__(self, problem: Problem, price: float) -> None:
        """`price` is the effort that it is worth to cover one more row."""
        self._problem, self._price = problem, price
        self._risk = price * min(_MOST_RISK, _RISK_ROWS / len(problem))
        self._column = cache(partial(_column, problem))
        self.plans: list[Plan] = []
        self._places: dict[Plan, int] = {}
        self._costs = self._risks = np.zeros((0, len(problem)), np.float32)
        self._lengths = np.zeros(0)

    def add(self, plans: Iterable[Plan]) -> Floats:
        """Try the plans that are new, and return their margins."""
        new = [plan for plan in dict.fromkeys(plans) if plan and plan not in self._places]
        size = max(1, _MOST_CELLS // self._problem.origins.size)
        tried = [self._tried(new[at : at + size]) for at in range(0, len(new), size)]
        margins, efforts = np.concatenate([np.zeros((2, 0, len(self._problem))), *tried], axis=1)
        costs = np.where(margins > 0, np.minimum(efforts, self._price), self._price)
        shortfall = np.where(
            margins > 0,
            np.maximum(1 - margins / _SAFE_MARGIN, 0),
            2 - np.exp(np.minimum(margins, 0)),
        )
        self._costs = np.vstack([self._costs, costs], dtype=np.float32)
        self._risks = np.vstack([self._risks, self._risk * shortfall], dtype=np.float32)
        self._lengths = np.append(self._lengths, list(map(len, new)))
        self._places |= {plan: place for place, plan in enumerate(new, len(self.plans))}
        self.plans += new
        return np.asarray(margins)

    def _tried(self, plans: Sequence[Plan]) -> Floats:
        problem, rows = self._problem, len(self._problem)
        points = np.tile(problem.origins, (len(plans), 1, 1))
        efforts, changes = np.zeros((2, len(plans), rows))
        for place, plan in enumerate(plans):
            for step in plan:
                points[place, :, step.feature], effort, moves = self._column(step)
                efforts[place] += effort
                changes[place] += moves
        usable = (changes > 0) & (changes <= problem.bounds.max_changes)
        margins = np.full(usable.shape, -np.inf)
        if usable.any():
            margins[usable] = problem.margins(points[usable], np.nonzero(usable)[1])
        return np.stack([margins, efforts])

    def _least(self, plans: Sequence[Plan]) -> tuple[Floats, Floats]:
        places = [self._places[plan] for plan in plans]
        return (
            self._costs[places].min(axis=0, initial=self._price),
            self._risks[places].min(axis=0, initial=2 * self._risk),
        )

    def costs(self, plans: Sequence[Plan]) -> Floats:
        """Each row's least effort under these plans, or the price."""
        return self._least(plans)[0]

    def best_beside(self, others: Sequence[Plan]) -> Plan:
        """The plan that makes the best set with these."""
        cost, risk = self._least(others)
        losses = (np.minimum(self._costs, cost) + np.minimum(self._risks, risk)).mean(axis=1)
        return self.plans[int(np.argmin(losses + _PER_STEP * self._price * self._lengths))]


def _column(problem: Problem, step: Step) -> tuple[Floats, Floats, Bools]:
    """Each row's value after the step, its effort, and whether it moves."""
    values, rows = after_step(problem, step), np.arange(len(problem))
    moves = differs(values, problem.origins[:, step.feature])
    efforts = problem.effort(rows, np.full(len(rows), step.feature), values)
    return values, np.where(moves, efforts, 0), moves
