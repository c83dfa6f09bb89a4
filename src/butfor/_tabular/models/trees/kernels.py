"""Compiled walks over the nodes of `nodes.NODE`.

Trees are the outer loop, so that each stays in the cache for the whole batch. A set of a scan's
values is a bit mask: bit g stands for `values[scan, g]`.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.cpython.unsafe import numbers

Array = Any
leading_zeros: Any = numbers.leading_zeros
trailing_zeros: Any = numbers.trailing_zeros
_F = TypeVar("_F", bound=Callable[..., Any])

MOST_VALUES = 62
"""The most values in one scan: a mask, shifted by one, fits a signed 64-bit integer."""

ABREAST = 8
"""Points that walk a tree together: about as many loads as a processor keeps in flight."""

_ONE = np.uint64(1)
"""Indices are unsigned, which spares Numba's test for negative ones in the inner loops."""


def compiled(function: _F, **options: Any) -> _F:
    try:
        return cast(_F, numba.njit(cache=True, nogil=True, **options)(function))
    except RuntimeError:  # No folder for the cache can be written to.
        return cast(_F, numba.njit(nogil=True, **options)(function))


def lean(function: _F) -> _F:
    """Compile a function that allocates nothing, and so need not count references to arrays."""
    return compiled(function, _nrt=False, forceinline=True)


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


@lean
def _child(node: Array, read: Array) -> Array:
    # Arithmetic, because a branch here would be mispredicted half of the time.
    return np.uint32(node.right + (node.left - node.right) * np.uint32(read[node.test] <= node.cut))


@lean
def add_up(nodes: Array, roots: Array, leaves: Array, read: Array, at: Array, sums: Array) -> None:
    """Add the leaves that each point reaches to its sums."""
    for root in roots:
        # Several points walk abreast, so that one's wait for memory overlaps the others' work.
        for first in range(0, len(read), ABREAST):
            count = min(ABREAST, len(read) - first)
            for i in range(count):
                at[i] = root
            walking = True
            while walking:
                walking = False
                for i in range(count):
                    node = nodes[at[i]]
                    if node.feature >= 0:
                        at[i] = _child(node, read[np.uint32(first + i)])
                        walking = True
            for i in range(count):
                for output in range(leaves.shape[1]):
                    sums[first + i, output] += leaves[nodes[at[i]].left, output]


@lean
def _going_left(node: Array, start: int, readings: Array, values: Array, mask: int) -> Array:
    """Which of a scan's values go left. A number's values must be in rising order."""
    first, last = np.uint64(trailing_zeros(mask)), np.uint64(63 - leading_zeros(mask))
    if start >= 0:
        left = np.int64(0)
        for g in range(first, last + _ONE):
            left |= np.int64(readings[np.uint64(start + int(values[g]))] == 0) << np.int64(g)
        return mask & left
    while last > first:
        middle = (first + last) >> _ONE
        below = np.uint64(values[middle] <= node.cut)
        first += (middle + _ONE - first) * below
        last = middle + (last - middle) * below
    return mask & ((1 << (np.int64(first) + np.int64(values[first] <= node.cut))) - 1)


@lean
def sweep(trees: Array, read: Array, scans: Array, room: Array, sums: Array, shifts: Array) -> None:
    """Each point's sums, and how they shift from each of a scan's values to the next.

    One walk a tree serves all of a point's scans: values leave the point's own path only where a
    node tests their feature. Point p has scans `start[p]:start[p + 1]`, of which
    `first_scan[p, f]` is the first for feature f, or -1. `full` masks each scan's real values.
    """
    nodes, roots, leaves, test_start, readings = trees
    start, first_scan, scan_feature, values, full = scans
    following, stack = room
    for root in roots:
        for point in range(len(read)):
            own_read, end, top = read[point], start[point + 1], np.uint64(0)
            for each in range(np.uint64(start[point]), np.uint64(end)):
                following[each] = full[each]
            node = nodes[root]
            while node.feature >= 0:
                child = _child(node, own_read)
                scan = np.uint64(first_scan[point, np.uint32(node.feature)])
                while scan < np.uint64(end) and scan_feature[scan] == node.feature:
                    mask = following[scan]
                    if mask:
                        left = _going_left(
                            node, test_start[node.test], readings, values[scan], mask
                        )
                        leaving = left ^ (mask * (child == node.left))
                        following[scan] = mask ^ leaving
                        stack[top, 0] = node.left + node.right - child
                        stack[top, 1], stack[top, 2] = scan, leaving
                        top += np.uint64(leaving != 0)
                    scan += _ONE
                node = nodes[child]
            for output in range(leaves.shape[1]):
                sums[point, output] += leaves[node.left, output]
            _walk_aside(trees, own_read, node.left, scan_feature, values, stack, top, shifts)


@lean
def _walk_aside(
    trees: Array,
    read: Array,
    own_leaf: int,
    scan_feature: Array,
    values: Array,
    stack: Array,
    top: Array,
    shifts: Array,
) -> None:
    """Follow the values that left a point's own path down to their leaves."""
    nodes, _, leaves, test_start, readings = trees
    while top:
        top -= _ONE
        node, scan, mask = nodes[np.uint64(stack[top, 0])], np.uint64(stack[top, 1]), stack[top, 2]
        feature = scan_feature[scan]
        while node.feature >= 0:
            if node.feature != feature:
                node = nodes[_child(node, read)]
                continue
            left = _going_left(node, test_start[node.test], readings, values[scan], mask)
            stack[top, 0], stack[top, 1], stack[top, 2] = node.right, scan, mask ^ left
            top += np.uint64((left != 0) & (left != mask))
            child = node.right
            if left:
                mask, child = left, node.left
            node = nodes[child]
        # Each run of neighbouring values is marked at its two ends alone. A number has one run.
        ends, sign = mask ^ (mask << 1), 1.0
        while ends:
            slot = np.uint64(trailing_zeros(ends))
            for output in range(leaves.shape[1]):
                change = leaves[node.left, output] - leaves[own_leaf, output]
                shifts[scan, slot, output] += sign * change
            ends, sign = ends & (ends - 1), -sign
