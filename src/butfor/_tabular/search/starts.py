"""Starting points that do not grow from the row: prototypes, their stitches, and random points."""

import numpy as np

from butfor._core.seeds import derive_seed
from butfor._tabular.arrays import Floats, Ints
from butfor._tabular.problem import Problem
from butfor._tabular.reference.encoding import encoding_for
from butfor._tabular.reference.neighbours import nearest_cases
from butfor._tabular.search.candidates import Candidates
from butfor._tabular.search.grid import Grid
from butfor._tabular.search.objective import Objective
from butfor._tabular.tcol import LinkingTree, rss

_HELD_WEIGHT = 4.0
"""A prototype that differs where the row cannot change is of less use, so that counts for more."""


def prototypes_for(problem: Problem, rows: Ints, most: int, *, few: bool) -> Ints:
    """The positions of the accepted reference rows that each row could most easily become."""
    bounds, wanted = problem.bounds, int(problem.wanted[0])
    weights = np.where(bounds.free[rows], np.minimum(bounds.cost[rows], _HELD_WEIGHT), _HELD_WEIGHT)
    weights[:, [feature.frozen for feature in bounds.schema.features]] = 0
    origins = problem.origins[rows]
    return nearest_cases(problem.reference, wanted, origins, most, weights=weights, few=few)


def from_prototypes(objective: Objective, rows: Ints, most: int) -> Candidates:
    """The nearest prototypes, brought within the rules, and T-COL's best stitch with each."""
    problem = objective.problem
    cases = prototypes_for(problem, rows, most, few=True)
    owner = np.repeat(rows, cases.shape[1])
    real = problem.reference.points[cases.ravel()]
    prototypes = problem.bounds.project(owner, real, objective.preference.fineness)
    if len(owner):
        encode = encoding_for(problem.reference, int(problem.wanted[0]), few=True)
        trees = LinkingTree(problem.origins[owner], prototypes, encode, rss, depth=3)
        prototypes = np.vstack([trees.fill(np.arange(len(owner))), prototypes])
    return objective.evaluate(np.tile(owner, 2), prototypes)


def at_random(objective: Objective, rows: Ints, grid: Grid, most: int, seed: int) -> Candidates:
    """Random changes, few or many, for targets that no single step gets nearer to."""
    origins = objective.problem.origins
    points = [_scattered(origins[row], grid.feature, grid.values[row], most, seed) for row in rows]
    return objective.evaluate(np.repeat(rows, most), np.vstack(points))


def _scattered(origin: Floats, feature: Ints, values: Floats, most: int, seed: int) -> Floats:
    random = np.random.default_rng(derive_seed(seed, origin))
    sizes = (values == values).sum(axis=1)
    # Half of the draws go to a scan's ends, where a number is at its bounds.
    draws = (2 * random.random((most, len(sizes))) - 0.5).clip(0, 1 - 1e-9)
    drawn = values[np.arange(len(sizes)), (draws * sizes).astype(np.intp)]
    chance = np.geomspace(min(1, 2 / max(int(np.count_nonzero(sizes)), 1)), 1, most)[:, None]
    line, scan = np.nonzero((random.random(drawn.shape) < chance) & (sizes > 0))
    points = np.tile(origin, (most, 1))
    points[line, feature[scan]] = drawn[line, scan]
    return points
