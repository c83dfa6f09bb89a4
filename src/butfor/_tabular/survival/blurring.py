"""A copy of the model's trees that stands for the average of its refits.

A refit puts its splits elsewhere, and forgets what rests on a few rows. So the copy has each cut
moved by about its own uncertainty, and each step from a node to its child shrunk by how few rows
bear it out. Its leaves hold one more output, the noise: how much of the leaf's value is owed to
small groups of rows.
"""

from dataclasses import replace

import numpy as np

from butfor._tabular.arrays import Floats, Ints
from butfor._tabular.data.schema import Schema
from butfor._tabular.models.trees import Forest
from butfor._tabular.models.trees.kernels import Array, lean
from butfor._tabular.models.trees.nodes import Nodes

_GAP = 0.3
"""Even a cut that parts n rows cleanly moves by this share of the gap between two, 1 / n."""

_MOST_TREES = 180
"""A smaller ensemble is repeated, with other cuts, up to this size: the moves then average out."""

_MOST_NODES = 20_000
"""Large trees are slow to walk, and have cuts enough: no copies are added beyond this size."""


def blurred(
    forest: Forest, points: Floats, weight: float, *, jitter: float, shrinkage: float
) -> Forest:
    """The copy, whose outputs are plain sums. Each of `points` stands for `weight` rows.

    A split of n rows moves by about `jitter` * n^(-1/3) in percentile, which is the rate at which
    a sample's best cut nears the true one. A step that rests on `shrinkage` rows counts half.
    Without jitter the copy has the model's own paths, so its first sums are the model's own.
    """
    trees = forest.trees
    counts = np.zeros(len(trees.nodes))
    _count(trees.nodes, trees.roots, forest.readings(points), counts)
    counts = np.maximum(counts * weight, 1)
    leaves, means = _shrunk_leaves(trees, counts, shrinkage)
    if not jitter:
        copy = trees.with_leaves(np.hstack([trees.leaves, leaves]))
        return Forest(forest.schema, copy, "identity", np.zeros(1), forest.averaged)
    copies = max(1, min(_MOST_TREES // len(trees.roots), _MOST_NODES // len(counts)))
    nodes = np.tile(trees.nodes, copies)
    start = np.repeat(np.arange(copies, dtype=np.uint32) * len(counts), len(counts))
    for side in ("left", "right"):
        nodes[side] += start * (nodes["feature"] >= 0)
    overlap = _overlap(trees, means) if forest.link in ("share", "shares") else 1
    spread = np.maximum(jitter * np.cbrt(overlap / counts), _GAP / counts)
    _move_cuts(nodes, np.tile(spread, copies), points, forest.schema)
    roots = (trees.roots + start[:: len(counts), None]).ravel().astype(trees.roots.dtype)
    copy = replace(trees, nodes=nodes, roots=roots, leaves=leaves / copies)
    return Forest(forest.schema, copy, "identity", np.zeros(1), forest.averaged)


@lean
def _count(nodes: Array, roots: Array, read: Array, counts: Array) -> None:
    for root in roots:
        for point in range(len(read)):
            at = np.uint32(root)
            while nodes[at].feature >= 0:
                counts[at] += 1
                node = nodes[at]
                at = node.left if read[point, node.test] <= node.cut else node.right
            counts[at] += 1


def _shrunk_leaves(trees: Nodes, counts: Floats, shrinkage: float) -> tuple[Floats, Floats]:
    """Each leaf's values with its noise, and each node's mean as it was."""
    nodes, outputs = trees.nodes, trees.leaves.shape[1]
    left, right = nodes["left"].astype(np.intp), nodes["right"].astype(np.intp)
    is_leaf = nodes["feature"] < 0
    levels: list[Ints] = []
    reached = trees.roots
    while len(splits := reached[~is_leaf[reached]]):
        levels.append(splits)
        reached = np.append(left[splits], right[splits][right[splits] != left[splits]])
    means = np.zeros((len(nodes), outputs))
    means[is_leaf] = trees.leaves[left[is_leaf]]
    for splits in reversed(levels):
        low, high = left[splits], right[splits]
        share = (counts[low] / (counts[low] + counts[high]))[:, None]
        means[splits] = share * means[low] + (1 - share) * means[high]
    shrunk = np.hstack([means, np.zeros((len(nodes), 1))])
    for splits in levels:
        support = np.minimum(counts[left[splits]], counts[right[splits]])[:, None]
        own, above = means[splits], shrunk[splits]
        for child in (left[splits], right[splits]):
            step = means[child] - own
            noise = np.abs(step).mean(axis=1, keepdims=True) / np.sqrt(support)
            shrunk[child] = above + np.hstack([step / (1 + shrinkage / support), noise])
    leaves = np.zeros((len(trees.leaves), outputs + 1))
    leaves[left[is_leaf]] = shrunk[is_leaf]
    return leaves, means


def _overlap(trees: Nodes, shares: Floats) -> Floats:
    """How mixed each split leaves the classes, from 0 to 1. A clean cut is sure of its place."""
    nodes = trees.nodes
    low, high = (shares[nodes[side] * (nodes["feature"] >= 0)] for side in ("left", "right"))
    within = (low * (1 - low) + high * (1 - high)).sum(axis=1) / 2
    return np.asarray(np.clip(within / (((high - low) ** 2).sum(axis=1) + 1e-12), 0, 1))


def _move_cuts(nodes: np.ndarray, spread: Floats, points: Floats, schema: Schema) -> None:
    """Move each cut of a number to the gap between two values that is nearest its new place."""
    random, features, cuts = np.random.default_rng(0), nodes["feature"].copy(), nodes["cut"].copy()
    for position in np.flatnonzero(schema.is_number).tolist():
        column = schema.quantities(points[:, position], position)
        values, times = np.unique(column[~np.isnan(column)], return_counts=True)
        if len(values) < 3:
            continue
        at = np.flatnonzero(features == position)
        at = at[(cuts[at] >= values[0]) & (cuts[at] < values[-1])]
        below = times.cumsum()[:-1] / times.sum()
        gap = np.searchsorted(values, cuts[at], side="right") - 1
        place = below[gap] + spread[at] * random.standard_normal(len(at))
        moved = np.searchsorted((below[:-1] + below[1:]) / 2, place)
        cuts[at] = np.where(moved == gap, cuts[at], (values[moved] + values[moved + 1]) / 2)
    nodes["cut"] = cuts
