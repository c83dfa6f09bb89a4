"""Compiled walks over the nodes of `pullback.NODE`.

Trees are the outer loop, so that each stays in the cache for the whole batch. A set of a lane's
values is a bit mask: bit g stands for `values[lane, g]`.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros

Array = Any
_F = TypeVar("_F", bound=Callable[..., Any])

MOST_VALUES = 63
"""The most values in one lane: a mask is a signed 64-bit integer."""

_ABREAST = 8


def compiled(function: _F) -> _F:
    try:
        return cast(_F, numba.njit(cache=True, nogil=True)(function))
    except RuntimeError:  # No folder for the cache can be written to.
        return cast(_F, numba.njit(nogil=True)(function))


def inlined(function: _F) -> _F:
    return cast(_F, numba.njit(inline="always")(function))


@inlined
def _child(node: Array, table: Array, points: Array, codes: Array, point: int) -> int:
    # Unsigned indices spare Numba's test for negative ones, in the innermost loop.
    feature = np.uint32(node.feature)
    listed = table[np.uint32(node.table + codes[point, feature])]
    left = (points[point, feature] <= node.cut) | listed
    return node.right + (node.left - node.right) * left  # type: ignore[no-any-return]


@compiled
def add_up(
    nodes: Array, roots: Array, table: Array, leaves: Array, points: Array, codes: Array
) -> Array:
    """The sum of the leaves that each point reaches."""
    totals = np.zeros((len(points), leaves.shape[1]))
    at = np.empty(_ABREAST, np.uint32)
    for root in roots:
        # Several points walk abreast, so that one's wait for memory overlaps the others' work.
        for first in range(0, len(points), _ABREAST):
            count = min(_ABREAST, len(points) - first)
            at[:] = root
            walking = True
            while walking:
                walking = False
                for i in range(count):
                    node = nodes[at[i]]
                    if node.feature >= 0:
                        at[i] = _child(node, table, points, codes, first + i)
                        walking = True
            for i in range(count):
                for output in range(leaves.shape[1]):
                    totals[first + i, output] += leaves[nodes[at[i]].left, output]
    return totals


@inlined
def _going_left(node: Array, table: Array, values: Array, lane: int, mask: int) -> int:
    """Which of a lane's values go left. A number's values must be in rising order."""
    first, last = trailing_zeros(mask), 63 - leading_zeros(mask)
    left = 0
    if np.isnan(node.cut):
        for g in range(first, last + 1):
            left |= np.int64(table[np.uint32(node.table + int(values[lane, np.uint32(g)]))]) << g
        return mask & left
    while last - first > 7:
        middle = (first + last) >> 1
        below = values[lane, np.uint32(middle)] <= node.cut
        first, last = (middle + 1, last) if below else (first, middle - 1)
    for g in range(first, last + 1):
        left += values[lane, np.uint32(g)] <= node.cut
    return mask & ((1 << (first + left)) - 1)  # type: ignore[no-any-return]


@compiled
def sweep(
    nodes: Array,
    roots: Array,
    table: Array,
    leaves: Array,
    points: Array,
    codes: Array,
    first_lane: Array,
    lane_feature: Array,
    values: Array,
    full: Array,
    start: Array,
    depth: int,
) -> Array:
    """The sum of the leaves for each point with one feature set to each of a lane's values.

    One walk a tree serves all of a point's lanes: values leave the point's own path only where a
    node tests their feature. Point p has lanes `start[p]:start[p + 1]`, of which
    `first_lane[p, f]` is the first for feature f, or -1. `full` masks each lane's real values.
    """
    outputs = leaves.shape[1]
    shift = np.zeros((len(values), values.shape[1], outputs))
    totals = np.zeros((len(points), outputs))
    following = full.copy()
    stack = np.empty((depth, 3), np.int64)
    for root in roots:
        for point in range(len(points)):
            end = start[point + 1]
            for lane in range(start[point], end):
                following[lane] = full[lane]
            top = 0
            node = nodes[np.uint32(root)]
            while node.feature >= 0:
                child = _child(node, table, points, codes, point)
                lane = first_lane[point, np.uint32(node.feature)]
                while 0 <= lane < end and lane_feature[lane] == node.feature:
                    mask = following[lane]
                    if mask:
                        left = _going_left(node, table, values, lane, mask)
                        leaving = mask ^ left if child == node.left else left
                        following[lane] = mask ^ leaving
                        stack[top, 0] = node.left + node.right - child
                        stack[top, 1], stack[top, 2] = lane, leaving
                        top += leaving != 0
                    lane += 1
                node = nodes[np.uint32(child)]
            own = node.left
            for output in range(outputs):
                totals[point, output] += leaves[own, output]
            while top:
                top -= 1
                node, lane, mask = nodes[np.uint32(stack[top, 0])], stack[top, 1], stack[top, 2]
                feature = lane_feature[lane]
                while node.feature >= 0:
                    if node.feature != feature:
                        node = nodes[np.uint32(_child(node, table, points, codes, point))]
                        continue
                    left = _going_left(node, table, values, lane, mask)
                    stack[top, 0], stack[top, 1], stack[top, 2] = node.right, lane, mask ^ left
                    top += (left != 0) & (left != mask)
                    mask = left if left else mask
                    node = nodes[np.uint32(node.left if left else node.right)]
                for output in range(outputs):
                    change = leaves[np.uint32(node.left), output] - leaves[own, output]
                    rest = mask if change else 0
                    while rest:
                        shift[lane, np.uint32(trailing_zeros(rest)), output] += change
                        rest &= rest - 1
    for point in range(len(points)):
        for lane in range(start[point], start[point + 1]):
            for g in range(values.shape[1]):
                for output in range(outputs):
                    shift[lane, g, output] += totals[point, output]
    return shift
