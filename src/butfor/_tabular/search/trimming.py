"""Trimming: where the model is flat, as within a scorecard's bin, a number stops at the edge."""

import numpy as np

from butfor._tabular.arrays import Bools, Floats, Ints, rank_in_group
from butfor._tabular.constraints.bounds import EVERYDAY
from butfor._tabular.problem import Scans
from butfor._tabular.search.candidates import Candidates, Sweep
from butfor._tabular.search.grid import tidy
from butfor._tabular.search.objective import Objective

_AROUND = np.array([0.97, 1.03])
"""Shares of a change at which to look for flat ground. A narrower plateau is not worth a number
that is less round, and nor are the chance gaps between a bagged forest's many cuts."""

_PROBES = np.arange(1, 12) / 12
_ROUNDS = 4
_PRECISION = 1e-3
"""An edge is found to this share of the change. The rounds narrow the gap to a twentieth of it."""


def trim(objective: Objective, candidates: Candidates) -> Candidates:
    """Take each number back as far as neither the model's output nor the loss gets worse."""
    schema, trimmed = objective.problem.bounds.schema, candidates[np.arange(len(candidates))]
    known = ~np.isnan(schema.quantities(objective.problem.origins))[trimmed.owner]
    point, feature = np.nonzero(objective.changed(trimmed) & schema.is_number & known)
    forest = objective.problem.reference.forest
    if not len(point) or (forest is not None and forest.is_bagged):
        return trimmed
    own, now = _ends(objective, trimmed, point, feature)
    around = _sweep(objective, trimmed, point, feature, own + (now - own) * _AROUND)
    is_flat = (around.margin == trimmed.margin[point, None]) & ~np.isnan(around.scans.values)
    point, feature = point[is_flat.any(axis=1)], feature[is_flat.any(axis=1)]
    # One number at a time, since a plateau's edge can depend on the others.
    turn = rank_in_group(point)
    for number in range(turn.max(initial=-1) + 1):
        _to_the_edge(objective, trimmed, point[turn == number], feature[turn == number])
    return trimmed


def _to_the_edge(objective: Objective, candidates: Candidates, point: Ints, feature: Ints) -> None:
    short = _ends(objective, candidates, point, feature)[0]
    for _ in range(_ROUNDS):
        parents, lines = candidates[point], np.arange(len(point))
        now = parents.points[lines, feature, None]
        sweep = _sweep(objective, parents, lines, feature, short + (now - short) * _PROBES)
        back = np.nan_to_num((now - sweep.scans.values) / (now - short), nan=-1)
        inside: Bools = (back > 0) & (back < 1)
        good = inside & (sweep.margin >= parents.margin[:, None])
        good &= sweep.loss < parents.loss[:, None]
        slot, moves = np.where(good, back, 0).argmax(axis=1), good.any(axis=1)
        candidates.update(point[moves], sweep.children(lines[moves], slot[moves]))
        beyond = inside & (back > np.where(moves, back[lines, slot], 0)[:, None])
        nearest = sweep.scans.values[lines, np.where(beyond, back, 1).argmin(axis=1), None]
        short = np.where(beyond.any(axis=1, keepdims=True), nearest, short)
        is_open = inside.any(axis=1)
        point, feature, short = point[is_open], feature[is_open], short[is_open]
        if not len(point):
            break


def _ends(
    objective: Objective, candidates: Candidates, point: Ints, feature: Ints
) -> tuple[Floats, Floats]:
    own = objective.problem.origins[candidates.owner[point], feature, None]
    return own, candidates.points[point, feature, None]


def _sweep(
    objective: Objective, candidates: Candidates, point: Ints, feature: Ints, values: Floats
) -> Sweep:
    bounds, owner = objective.problem.bounds, candidates.owner[point, None]
    own, now = _ends(objective, candidates, point, feature)
    if objective.preference.fineness >= EVERYDAY:
        multiple = np.maximum(bounds.schema.multiple[feature, None], 1)
        whole = np.where(values < own, np.floor(values / multiple), np.ceil(values / multiple))
        values = np.where(multiple > 1, whole * multiple, values)
    values = bounds.snap(owner, feature[:, None], values, _PRECISION, outward=True)
    return objective.sweep(candidates, Scans(point, feature, tidy(values, now)))
