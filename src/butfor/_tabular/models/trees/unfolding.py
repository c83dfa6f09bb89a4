"""Turning nodes that share children back into trees, which is what the searches walk.

A shared branch is copied for each way into it, less the tests that the way has already settled.
"""

import numpy as np

from butfor._tabular.arrays import Floats, Ints
from butfor._tabular.models.lineage import UnreadableError
from butfor._tabular.models.trees.kernels import Array, compiled

MOST_NODES = 4_000_000
"""About 100 MB, as a forest of 100 full trees on 100,000 rows takes."""

_MOST_DEPTH = 1000


def unfolded(
    nodes: Array, roots: Ints, leaves: Floats, test_start: Ints, readings: Floats, levels: Ints
) -> tuple[Array, Ints, Floats]:
    """The nodes, roots and leaves of trees that give every point the same leaf values."""
    # What may still reach a node: a number's low, high and NaN, or a category's levels and NaN.
    place = np.append(0, np.cumsum(np.where(levels > 0, levels + 1, 3)))
    start = np.ones(place[-1])
    start[place[:-1][levels == 0]], start[place[:-1][levels == 0] + 1] = -np.inf, np.inf
    room = np.empty((_MOST_DEPTH, place[-1])), np.empty((_MOST_DEPTH, 2), np.int64)
    made, new_roots = np.empty(MOST_NODES, nodes.dtype), np.empty_like(roots)
    count = _unfold(nodes, roots, (test_start, readings, place), start, room, made, new_roots)
    if count < 0:
        raise UnreadableError(f"a copy of its trees would have over {MOST_NODES:,} nodes")
    made = made[:count].copy()
    is_leaf = made["feature"] < 0
    leaves = leaves[made["left"][is_leaf]]
    made["left"][is_leaf] = np.arange(len(leaves))
    return made, new_roots, leaves


@compiled
def _unfold(
    nodes: Array,
    roots: Array,
    tests: Array,
    start: Array,
    room: Array,
    made: Array,
    new_roots: Array,
) -> int:
    """Fill `made`, depth first. The count of its nodes, or -1 if they do not fit."""
    states, pending = room
    count = 0
    for tree in range(len(roots)):
        new_roots[tree], top = count, 0
        _copy(start, states[0])
        pending[0, 0], pending[0, 1] = roots[tree], -1
        while top >= 0:
            if count == len(made) or top + 1 == len(states):
                return -1
            node, parent = nodes[pending[top, 0]], pending[top, 1]
            if node.feature >= 0:
                left, right = _reached(node, tests, states[top])
                if not (left and right) or node.left == node.right:
                    pending[top, 0] = node.left if left else node.right
                    continue
            made[count] = node
            if parent >= 0:
                made[parent].right = count
            if node.feature < 0:
                top -= 1
            else:
                made[count].left = count + 1
                _copy(states[top], states[top + 1])
                _narrow(node, tests, states[top + 1], states[top])
                pending[top, 0], pending[top, 1] = node.right, count
                pending[top + 1, 0], pending[top + 1, 1] = node.left, -1
                top += 1
            count += 1
    return count


@compiled
def _copy(source: Array, target: Array) -> None:
    for i in range(len(source)):  # Numba takes seconds to compile an assignment to a slice.
        target[i] = source[i]


@compiled
def _reached(node: Array, tests: Array, state: Array) -> tuple[bool, bool]:
    """Whether anything goes left, and whether anything goes right."""
    test_start, readings, place = tests
    at, start = place[node.feature], test_start[node.test]
    if start < 0:
        low, high, missing, missing_left = state[at], state[at + 1], state[at + 2], node.test & 1
        left = low < min(high, node.cut) or (missing > 0 and missing_left > 0)
        return left, high > max(low, node.cut) or (missing > 0 and missing_left == 0)
    left = right = False
    for level in range(place[node.feature + 1] - at):
        if state[at + level]:
            left, right = left or readings[start + level] == 0, right or readings[start + level] > 0
    return left, right


@compiled
def _narrow(node: Array, tests: Array, left: Array, right: Array) -> None:
    test_start, readings, place = tests
    at, start = place[node.feature], test_start[node.test]
    if start < 0:
        left[at + 1], right[at] = min(left[at + 1], node.cut), max(right[at], node.cut)
        left[at + 2] *= node.test & 1
        right[at + 2] *= 1 - (node.test & 1)
        return
    for level in range(place[node.feature + 1] - at):
        left[at + level] *= 1 - readings[start + level]
        right[at + level] *= readings[start + level]
