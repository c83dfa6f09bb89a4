"""The cheapest valid change to a row under a tree ensemble, found by branch and bound."""

import numpy as np
from scipy.special import logit

from butfor._tabular.arrays import Floats, Ints
from butfor._tabular.goal import RangeGoal
from butfor._tabular.models.trees import Forest
from butfor._tabular.models.trees.kernels import MOST_VALUES
from butfor._tabular.problem import Problem
from butfor._tabular.search.candidates import Candidates
from butfor._tabular.search.exact.bounding import cheapest
from butfor._tabular.search.objective import Objective

_WORK = 20_000_000
"""Conditions tested for one row, about 50 ms, after which the best so far is kept."""

_SMALL_FOREST = 5000
"""An ensemble of more nodes is seldom searched to the end, so it gets a tenth of the work."""

_CLEAR = 1e-7
"""How far a sum must clear its bound: a tie is rejected, and libraries add in single precision."""


def optimum(objective: Objective, best: Candidates, rows: Ints) -> Candidates:
    """For each row, an answer that costs less than its best so far, where one is found."""
    problem, forest = objective.problem, objective.problem.forest
    assert forest is not None
    conditions = _conditions(problem, forest)
    if conditions is None:
        return best[:0]
    weights, floors = conditions
    owners, points = [], [problem.origins[:0]]
    incumbents = objective.loss_to_beat(best, 1)
    work = _WORK if len(forest.trees.nodes) <= _SMALL_FOREST else _WORK // 10
    for row in rows.tolist():
        incumbent = min(incumbents[row], 1e9)
        # A closer incumbent leaves fewer splits in reach, so another pass sees those thinned out.
        for _ in range(3):
            values, costs, thinned = _options(objective, forest, row, incumbent)
            limit = int(problem.bounds.max_changes[row])
            slots, cost = cheapest(forest, values, costs, weights, floors, limit, incumbent, work)
            if cost < incumbent:
                owners.append(row)
                points.append(values[np.arange(len(slots)), slots][None])
            if not (thinned and cost < incumbent):
                break
            incumbent = cost
    found = objective.evaluate(np.array(owners, np.intp), np.vstack(points))
    return found[found.loss < np.inf]


def _conditions(problem: Problem, forest: Forest) -> tuple[Floats, Floats] | None:
    """The goal as `weights @ sum_of_leaves > floors`; None where it is not linear."""
    goal, wanted = problem.reference.goal, int(problem.wanted[0])
    outputs = forest.trees.leaves.shape[1]
    with np.errstate(divide="ignore"):
        if isinstance(goal, RangeGoal):
            ends = np.array([goal.low, goal.high])
            ends = np.log(np.maximum(ends, 0)) if forest.link == "exp" else ends
            weights, floors = np.array([[1.0], [-1.0]]), ends * [1, -1]
            return weights, floors - weights @ forest.offset
        if outputs == 1:
            weights = np.array([[1.0 if wanted else -1.0]])
            cut = 0.5 if goal.threshold is None else goal.threshold
            cut = cut if wanted else 1 - cut
            floors = weights[0] * (logit(cut) if forest.link == "logistic" else cut)
        elif goal.threshold is None:
            weights = np.eye(outputs)[wanted] - np.delete(np.eye(outputs), wanted, axis=0)
            floors = np.zeros(outputs - 1)
        elif forest.link == "shares":
            weights, floors = np.eye(outputs)[[wanted]], np.array([goal.threshold])
        else:
            return None
    offset = np.broadcast_to(forest.offset, outputs)
    return weights, floors - weights @ offset + (_CLEAR if goal.threshold is None else -1e-12)


def _options(
    objective: Objective, forest: Forest, row: int, incumbent: float
) -> tuple[Floats, Floats, bool]:
    """Each feature's own value, then the values across its splits that beat the incumbent.

    They are sorted by cost. Also says whether any feature had too many to keep.
    """
    bounds, schema = objective.problem.bounds, forest.schema
    values = np.tile(bounds.origins[row][:, None], MOST_VALUES)
    costs = np.full(values.shape, np.inf)
    costs[:, 0], thinned, owner = 0, False, np.array([row])
    for position in np.flatnonzero(bounds.free[row]).tolist():
        feature, own = np.array([position]), bounds.origins[row, position]
        if schema.is_number[position]:
            cuts = forest.cuts(position)
            cuts = cuts[np.isfinite(cuts)]
            past = 1e-7 * (np.abs(cuts) + schema.span[position])
            tried = np.where(cuts >= own, cuts + past, cuts)
        else:
            tried = np.arange(len(schema.features[position].levels), dtype=float)
        tried = tried[objective.price(owner, feature, tried, None) < incumbent]
        tried = np.unique(
            bounds.snap(owner, feature, tried, objective.preference.fineness, outward=True)
        )
        tried = tried[~np.isnan(tried) & (tried != own)]
        price = objective.price(owner, feature, tried, None)
        order = np.argsort(price, kind="stable")
        if len(order) >= MOST_VALUES:
            thinned = True
            order = order[np.linspace(0, len(order) - 1, MOST_VALUES - 1).astype(np.intp)]
        values[position, 1 : len(order) + 1] = tried[order]
        costs[position, 1 : len(order) + 1] = price[order]
    return values, costs, thinned
