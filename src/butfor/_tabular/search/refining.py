"""Refining valid candidates: dropping changes, shortening them, and moving towards an anchor."""

from collections.abc import Callable

import numpy as np

from butfor._tabular.arrays import Bools, Floats, Ints, least_of_each, rank_in_group
from butfor._tabular.problem import Lanes
from butfor._tabular.search.candidates import Appraiser, Candidates
from butfor._tabular.search.grid import tidy

_PROGRESS = 1e-12
_SHORTER = np.array([0.1, 0.3, 0.5, 0.65, 0.8, 0.9, 0.95, 0.975, 0.99])
_ADJUSTED = np.array([0.25, 0.55, 0.75, 0.88, 0.95, 1.2])
_MOST_ROUNDS = 40


def without_each(appraiser: Appraiser, parents: Candidates) -> tuple[Candidates, Ints, Ints]:
    """Each candidate less each one of its changes; with that parent and that feature."""
    parent, feature = np.nonzero(appraiser.changed(parents))
    owner, points = parents.owner[parent], parents.points[parent]
    points[np.arange(len(parent)), feature] = appraiser.problem.origins[owner, feature]
    return appraiser.appraise(owner, points, parents.anchor[parent]), parent, feature


def prune(appraiser: Appraiser, candidates: Candidates) -> Candidates:
    """Drop changes until dropping any other would make the answer invalid, or worse."""
    pruned = candidates[np.arange(len(candidates))]
    active = np.flatnonzero(appraiser.changed(pruned).sum(axis=1) > 1)
    while len(active):
        parents = pruned[active]
        children, parent, feature = without_each(appraiser, parents)
        better = children.loss <= parents.loss[parent] + _PROGRESS
        if appraiser.preference.must_help_model:
            better |= children.margin >= parents.margin[parent]
        order = np.flatnonzero(better)
        order = order[least_of_each(parent[order], children.loss[order], len(order))]
        bulk, bulk_parent = _without_several(appraiser, parents, parent[order], feature[order])
        options, parent = children[order] + bulk, np.append(parent[order], bulk_parent)
        best = least_of_each(parent, options.loss, 1)
        active = active[parent[best]]
        pruned.update(active, options[best])
    return pruned


def _without_several(
    appraiser: Appraiser, parents: Candidates, parent: Ints, feature: Ints
) -> tuple[Candidates, Ints]:
    """The parents less their 3, 6, 12... most dispensable changes, so that rounds stay few."""
    rank = rank_in_group(parent)
    last = np.flatnonzero(np.isin(rank + 1, 3 * 2 ** np.arange(10)))
    if not len(last):
        return parents[:0], last
    places = np.full(parents.points.shape, len(rank))
    places[parent, feature] = rank
    chosen = parents[parent[last]]
    dropped = places[parent[last]] <= rank[last, None]
    points = np.where(dropped, appraiser.problem.origins[chosen.owner], chosen.points)
    return appraiser.appraise(chosen.owner, points, chosen.anchor), parent[last]


def shrink(appraiser: Appraiser, candidates: Candidates) -> Candidates:
    """Move each changed number back towards the row's own value while the loss falls."""
    limits, preference = appraiser.problem.limits, appraiser.preference
    shares = _SHORTER if preference.is_minimal else _ADJUSTED

    def values(owner: Ints, feature: Ints, now: Floats, anchor: Ints) -> Floats:
        own = limits.origins[owner, feature]
        wanted = own + (now - own) * shares
        return limits.snap(owner, feature, wanted, preference.fineness, outward=True)

    movable = appraiser.changed(candidates) & limits.schema.is_number
    least_gain, rounds = (1e-3, _MOST_ROUNDS) if preference.is_minimal else (0.02, 4)
    return _descend(appraiser, candidates, movable, values, least_gain, rounds, retry=False)


def approach(appraiser: Appraiser, candidates: Candidates) -> Candidates:
    """Move features to the anchor's values, or part of the way, while the answer stays valid."""
    limits, anchors = appraiser.problem.limits, appraiser.anchors
    assert anchors is not None

    def values(owner: Ints, feature: Ints, now: Floats, anchor: Ints) -> Floats:
        aim = anchors[anchor, feature]
        halfway = np.where(limits.schema.is_number[feature], (now + aim) / 2, np.nan)
        return limits.snap(owner, feature, np.hstack([aim, halfway]), appraiser.preference.fineness)

    return _descend(
        appraiser, candidates, limits.free[candidates.owner], values, 1e-3, _MOST_ROUNDS, retry=True
    )


def _descend(
    appraiser: Appraiser,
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
        has_room = appraiser.excess(parents)[:, None] < 0
        point, feature = np.nonzero(movable[active] & (has_room | appraiser.changed(parents)))
        now = parents.points[point, feature, None]
        owner, anchor = parents.owner[point, None], parents.anchor[point, None]
        values = tidy(values_for(owner, feature[:, None], now, anchor), now)
        sweep = appraiser.sweep(parents, Lanes(point, feature, values))
        slot = sweep.loss.argmin(axis=1)
        loss = sweep.loss[np.arange(len(slot)), slot]
        helps = np.flatnonzero(loss < parents.loss[point] - _PROGRESS)
        best = helps[least_of_each(point[helps], loss[helps], 1)]
        moved.update(active[point[best]], sweep.children(best, slot[best]))
        fixed = appraiser.fixed_costs(parents)[point]
        again = parents.loss[point] - loss > least_gain * (parents.loss[point] - fixed)
        again = np.isin(point, point[again]) if retry else again
        movable = np.zeros_like(movable)
        movable[active[point[again]], feature[again]] = True
    return moved


def loosened(appraiser: Appraiser, answers: Candidates) -> Candidates:
    """Each answer with one of its changes dropped, or halved: starts from which to grow again."""
    dropped, parent, feature = without_each(appraiser, answers)
    limits = appraiser.problem.limits
    owner, points, lines = dropped.owner, answers.points[parent], np.arange(len(parent))
    middle = (points[lines, feature] + limits.origins[owner, feature]) / 2
    halfway = limits.snap(owner, feature, middle, appraiser.preference.fineness)
    usable = limits.schema.is_number[feature] & ~np.isnan(halfway)
    points[lines, feature] = halfway
    return dropped + appraiser.appraise(owner[usable], points[usable])
