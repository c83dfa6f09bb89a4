"""Compiled walks from a node to a leaf.

One walk spends most of its time waiting for the next node, or on a branch that was mispredicted.
So up to 64 walks take their steps in turn, without branches, and a bit mask says which are still
going. Indices are unsigned, which spares Numba's test for negative ones.
"""

from typing import NamedTuple

import numpy as np

from butfor._tabular.arrays import Floats, Ints
from butfor._tabular.models.trees.instructions import ADDED, prefetch
from butfor._tabular.models.trees.kernels import Array, lean, trailing_zeros

STEP = np.dtype([("cut", "f8"), ("test", "u4"), ("left", "u4")], align=True)
"""A node whose right child comes after its left one. A leaf is its own left child, under a last
test that always reads as minus infinity, and its cut is its line in the leaf values."""

WALK = np.dtype([("at", "u4"), ("point", "u4")], align=True)

ABREAST = 64
ONE, NONE = np.uint64(1), np.uint64(0)


class Packed(NamedTuple):
    """`Nodes`, laid out for walking."""

    steps: Array
    roots: Ints
    test_feature: Ints
    """-1 for the leaves' test."""
    test_start: Ints
    readings: Floats
    leaves: Floats
    """Flat, with room to read a whole vector at the last."""
    outputs: int

    def with_leaves(self, leaves: Floats) -> "Packed":
        return self._replace(leaves=np.append(leaves, np.zeros(ADDED)), outputs=leaves.shape[1])


def packed(
    nodes: Array, roots: Ints, test_feature: Ints, test_start: Ints, readings: Floats
) -> Packed:
    """The trees, as yet without their leaves' values."""
    steps, roots = np.empty(len(nodes), STEP), roots.astype(np.uint32)
    _pack(nodes, len(test_start), roots, steps)
    return Packed(steps, roots, np.append(test_feature, -1), test_start, readings, np.zeros(0), 0)


@lean
def _pack(nodes: Array, leaf_test: int, roots: Array, steps: Array) -> None:
    """Each tree level by level. Until its turn, a step's `left` is the node that it stands for."""
    at = 0
    for tree in range(len(roots)):
        steps[at].left, roots[tree], end = roots[tree], at, at + 1
        while at < end:
            step, node = steps[at], nodes[steps[at].left]
            while node.feature >= 0 and node.left == node.right:
                node = nodes[node.left]
            if node.feature < 0:
                step.cut, step.test, step.left = node.left, leaf_test, at
            else:
                step.cut, step.test, step.left = node.cut, node.test, end
                steps[end].left, steps[end + 1].left = node.left, node.right
                end += 2
            at += 1


@lean
def read_tests(
    feature: Array, start: Array, readings: Array, levels: Array, points: Array, read: Array
) -> None:
    for point in range(len(points)):
        for test in range(len(feature)):
            value = points[point, feature[test]]
            if start[test] >= 0:
                # Bounds go unchecked, so a level that only its row knows is read as the first.
                code = levels[feature[test]] if np.isnan(value) else max(int(value), 0)
                value = readings[start[test] + code]
            elif np.isnan(value):
                value = -np.inf if test & 1 else np.inf
            read[point, test] = value
        read[point, len(feature)] = -np.inf


@lean
def first(count: Array) -> Array:
    """The mask of this many walks, from 1 to 64."""
    return ~NONE >> np.uint64(ABREAST - count)


@lean
def add_up(trees: Array, read: Array, walks: Array, sums: Array) -> None:
    """Add the leaves that each point reaches to its sums, in the order of the trees."""
    tree, point = 0, 0
    while tree < len(trees.roots):
        count = 0
        while count < ABREAST and tree < len(trees.roots):
            walks[count].at, walks[count].point = trees.roots[tree], point
            count, point = count + 1, point + 1
            if point == len(read):
                tree, point = tree + 1, 0
        going = first(count)
        while going:
            turn, going = going, NONE
            while turn:
                i, turn = trailing_zeros(turn), turn & (turn - ONE)
                walk = walks[i]
                step = trees.steps[walk.at]
                child = step.left + np.uint64(read[walk.point, step.test] > step.cut)
                prefetch(trees.steps, child)
                going |= np.uint64(child != walk.at) << i
                walk.at = child
        for each in range(count):
            leaf, owner = leaf_at(trees, walks[each].at), walks[each].point
            for output in range(np.uint64(sums.shape[1])):
                sums[owner, output] += trees.leaves[leaf + output]


@lean
def leaf_at(trees: Array, at: Array) -> Array:
    """Where the values of the leaf at this step start."""
    return np.uint64(np.int64(trees.steps[at].cut) * trees.outputs)
