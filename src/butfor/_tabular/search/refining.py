"""Refining valid candidates: dropping changes, shortening them, and moving towards an anchor."""

from collections.abc import Callable

import numpy as np

from butfor._tabular.arrays import Bools, Floats, Ints, least_of_each, rank_in_group
from butfor._tabular.problem import Scans
from butfor._tabular.search.candidates import Candidates
from butfor._tabular.search.grid import tidy
from butfor._tabular.search.objective import Objective

_PROGRESS = 1e-12
"""A smaller fall in the loss is the noise of addition."""

_SHORTER = np.array([0.1, 0.3, 0.5, 0.65, 0.8, 0.9, 0.95, 0.975, 0.99])
"""Shares of a change to try in its place. They crowd near 1, where the boundary ends up."""

_ADJUSTED = np.array([0.25, 0.55, 0.75, 0.88, 0.95, 1.2])
"""The same where margin counts too, so that a longer change can be the better one."""

_SEVERAL = 3 * 2 ** np.arange(10)

_TO_THE_END = (1e-3, 40)
_ROUGHLY = (0.02, 4)
"""The least share of the loss that a move must save to be repeated, and the most rounds. A loss
that weighs margin is flat near its least, so more rounds would gain nothing there."""


def without_each(objective: Objective, parents: Candidates) -> tuple[Candidates, Ints, Ints]:
    """Each candidate less each one of its changes; with that parent and that feature."""
    parent, feature = np.nonzero(objective.changed(parents))
    owner, points = parents.owner[parent], parents.points[parent]
    points[np.arange(len(parent)), feature] = objective.problem.origins[owner, feature]
    return objective.evaluate(owner, points, parents.anchor[parent]), parent, feature


def prune(objective: Objective, candidates: Candidates) -> Candidates:
    """Drop changes until dropping any other would make the answer invalid, or worse."""
    pruned = candidates[np.arange(len(candidates))]
    active = np.flatnonzero(objective.changed(pruned).sum(axis=1) > 1)
    while len(active):
        parents = pruned[active]
        children, parent, feature = without_each(objective, parents)
        better = children.loss <= parents.loss[parent] + _PROGRESS
        if objective.preference.must_help_model:
            better |= children.margin >= parents.margin[parent]
        if not len(order := np.flatnonzero(better)):
            break
        order = order[least_of_each(parent[order], children.loss[order], len(order))]
        bulk, bulk_parent = _without_several(objective, parents, parent[order], feature[order])
        options, parent = children[order] + bulk, np.append(parent[order], bulk_parent)
        best = least_of_each(parent, options.loss, 1)
        active = active[parent[best]]
        pruned.update(active, options[best])
    return pruned


def _without_several(
    objective: Objective, parents: Candidates, parent: Ints, feature: Ints
) -> tuple[Candidates, Ints]:
    """The parents less their 3, 6, 12... most dispensable changes, so that rounds stay few."""
    rank = rank_in_group(parent)
    last = np.flatnonzero(rank[:, None] + 1 == _SEVERAL) // len(_SEVERAL)
    if not len(last):
        return parents[:0], last
    places = np.full(parents.points.shape, len(rank))
    places[parent, feature] = rank
    chosen = parents[parent[last]]
    dropped = places[parent[last]] <= rank[last, None]
    points = np.where(dropped, objective.problem.origins[chosen.owner], chosen.points)
    return objective.evaluate(chosen.owner, points, chosen.anchor), parent[last]


def shrink(objective: Objective, candidates: Candidates) -> Candidates:
    """Move each changed number back towards the row's own value while the loss falls."""
    bounds, preference = objective.problem.bounds, objective.preference
    shares = _SHORTER if preference.is_minimal else _ADJUSTED

    def values(owner: Ints, feature: Ints, now: Floats, anchor: Ints) -> Floats:
        own = bounds.origins[owner, feature]
        wanted = own + (now - own) * shares
        return bounds.snap(owner, feature, wanted, preference.fineness, outward=True)

    movable = objective.changed(candidates) & bounds.schema.is_number
    least_gain, rounds = _TO_THE_END if preference.is_minimal else _ROUGHLY
    return _descend(objective, candidates, movable, values, least_gain, rounds, retry=False)


def approach(objective: Objective, candidates: Candidates) -> Candidates:
    """Move features to the anchor's values, or part of the way, while the answer stays valid."""
    bounds, anchors = objective.problem.bounds, objective.anchors
    assert anchors is not None

    def values(owner: Ints, feature: Ints, now: Floats, anchor: Ints) -> Floats:
        aim = anchors[anchor, feature]
        halfway = np.where(bounds.schema.is_number[feature], (now + aim) / 2, np.nan)
        return bounds.snap(owner, feature, np.hstack([aim, halfway]), objective.preference.fineness)

    return _descend(
        objective, candidates, bounds.free[candidates.owner], values, *_TO_THE_END, retry=True
    )


def _descend(
    objective: Objective,
    candidates: Candidates,
    movable: Bools,
    values_for: Callable[[Ints, Ints, Floats, Ints], Floats],
    least_gain: float,
    rounds: int,
    *,
    retry: bool,
) -> Candidates:
    """Make each candidate's best one-feature move, again and again, until none helps.

    A feature that did not save `least_gain` of the loss is tried again only with `retry`.
    """
    moved = candidates[np.arange(len(candidates))]
    for _ in range(rounds):
        active = np.flatnonzero(movable.any(axis=1))
        if not len(active):
            break
        parents = moved[active]
        has_room = objective.excess(parents)[:, None] < 0
        point, feature = np.nonzero(movable[active] & (has_room | objective.changed(parents)))
        now = parents.points[point, feature, None]
        owner, anchor = parents.owner[point, None], parents.anchor[point, None]
        values = tidy(values_for(owner, feature[:, None], now, anchor), now)
        sweep = objective.sweep(parents, Scans(point, feature, values))
        slot = sweep.loss.argmin(axis=1)
        loss = sweep.loss[np.arange(len(slot)), slot]
        helps = np.flatnonzero(loss < parents.loss[point] - _PROGRESS)
        best = helps[least_of_each(point[helps], loss[helps], 1)]
        moved.update(active[point[best]], sweep.children(best, slot[best]))
        fixed = objective.fixed_costs(parents)[point]
        with np.errstate(invalid="ignore"):  # An invalid parent's infinite loss saves nothing.
            again = parents.loss[point] - loss > least_gain * (parents.loss[point] - fixed)
        again = np.isin(point, point[again]) if retry else again
        movable = np.zeros_like(movable)
        movable[active[point[again]], feature[again]] = True
    return moved


def loosened(objective: Objective, answers: Candidates) -> Candidates:
    """Each answer with one of its changes dropped, or halved: starts from which to grow again."""
    dropped, parent, feature = without_each(objective, answers)
    bounds = objective.problem.bounds
    owner, points, lines = dropped.owner, answers.points[parent], np.arange(len(parent))
    middle = (points[lines, feature] + bounds.origins[owner, feature]) / 2
    halfway = bounds.snap(owner, feature, middle, objective.preference.fineness)
    usable = bounds.schema.is_number[feature] & ~np.isnan(halfway)
    points[lines, feature] = halfway
    return dropped + objective.evaluate(owner[usable], points[usable])
