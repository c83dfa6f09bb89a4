"""Trying many values of many features in one walk of each tree.

A scan's values follow their point's own path until a node tests their feature and sends some the
other way. Those are a branch, which walks on by itself, and forks at each later test of that
feature. A set of a scan's values is a bit mask: bit g stands for `values[scan, g]`.
"""

import numpy as np

from butfor._tabular.arrays import Floats, Ints
from butfor._tabular.models.trees.instructions import ADDED, COMPARED, at_most, move, prefetch
from butfor._tabular.models.trees.kernels import Array, lean, trailing_zeros
from butfor._tabular.models.trees.walking import ABREAST, NONE, ONE, Packed, first, leaf_at

_CELL = np.dtype([("reading", "f8"), ("scan", "i4"), ("is_split", "u4")], align=True)
"""For a point and a test: its reading, and its first scan of the test's feature, or -1."""

_SCAN = np.dtype([("full", "u8"), ("first", "i4"), ("has_next", "u4")], align=True)
"""The mask of all its values, and the first scan of its point and feature: a category with many
levels has several in a row."""

_WALK = np.dtype(
    {
        "names": ["leaving", "at", "before", "cells", "scan", "lanes", "point"],
        "formats": ["u8", "u4", "u4", "u4", "u4", "u4", "u4"],
    },
    align=True,
)
"""A point in a tree. Its cells start at `cells`, and `following[lanes + scan]` holds the values of
each scan that are still on its path. At the end, `at` is where its leaf's values start."""

_BRANCH = np.dtype(
    {
        "names": ["mask", "first", "at", "cells", "scan", "walk"],
        "formats": ["u8", "i4", "u4", "u4", "u4", "u4"],
    },
    align=True,
)
"""Some of a scan's values, and the walk that they left."""


def sweep(
    trees: Packed, read: Floats, point: Ints, feature: Ints, values: Floats, sums: Floats
) -> None:
    """Fill in the sums, by scan, slot and output. A scan has at most 63 values."""
    width = -(-values.shape[1] // COMPARED) * COMPARED
    stride = -(-sums.shape[2] // ADDED) * ADDED
    padded = np.full((len(values), width), np.nan)
    padded[:, : values.shape[1]] = values
    start = point.searchsorted(np.arange(len(read) + 1))
    lanes = ABREAST * int((start[1:] - start[:-1]).max())
    scans = np.empty(len(values), _SCAN), padded, np.empty(padded.shape, np.uint32)
    cells, own = np.empty(read.size, _CELL), np.zeros((len(read), sums.shape[2]))
    shifts = np.zeros((len(values), width + 1, stride))
    # Each branch holds at least one value of its own.
    room = np.empty(ABREAST, _WALK), np.empty(lanes, np.uint64), np.empty(lanes * width, _BRANCH)
    first_scan = np.full(read.shape[1], -1)  # Every feature has tests.
    _describe(trees, read, start, feature.astype(np.intp), first_scan, cells, scans)
    _sweep(trees, start, cells, scans, room, own, shifts, sums)


@lean
def _sweep(
    trees: Array,
    start: Array,
    cells: Array,
    scans: Array,
    room: Array,
    own: Array,
    shifts: Array,
    sums: Array,
) -> None:
    """`shifts` says how the sums change from each slot to the next, and `own` are the points'."""
    walks, following, _ = room
    tests = len(trees.test_feature)
    tree, point = 0, 0
    while tree < len(trees.roots):
        count, lane = 0, NONE
        while count < ABREAST and tree < len(trees.roots):
            walk = walks[count]
            walk.at, walk.point, walk.cells = trees.roots[tree], point, point * tests
            walk.lanes = lane - np.uint64(start[point])
            for scan in range(np.uint64(start[point]), np.uint64(start[point + 1])):
                following[lane] = scans[0][scan].full
                lane += ONE
            count, point = count + 1, point + 1
            if point == len(own):
                tree, point = tree + 1, 0
        top = _own_paths(trees, cells, scans, room, first(count))
        for each in range(count):
            walks[each].at = leaf_at(trees, walks[each].at)
            prefetch(trees.leaves, walks[each].at)
        _shift(trees, room, _follow(trees, cells, scans, room[2], top), shifts)
        for each in range(count):
            leaf, owner = walks[each].at, walks[each].point
            for output in range(np.uint64(own.shape[1])):
                own[owner, output] += trees.leaves[leaf + output]
    for point in range(len(own)):
        for each in range(start[point], start[point + 1]):
            for place in range(sums.shape[2]):
                total = own[point, place]
                for slot in range(sums.shape[1]):
                    total += shifts[each, slot, place]
                    sums[each, slot, place] = total


@lean
def _describe(
    trees: Array,
    read: Array,
    start: Array,
    feature: Array,
    first_scan: Array,
    cells: Array,
    scans: Array,
) -> None:
    """Fill in the cells and the scans. `first_scan` is by feature, and ends with the leaves' -1."""
    heads, values, codes = scans
    for point in range(len(read)):
        for scan in range(start[point + 1] - 1, start[point] - 1, -1):
            heads[scan].has_next = first_scan[feature[scan]] >= 0
            first_scan[feature[scan]] = scan
        for test in range(read.shape[1]):
            cell, tested = cells[point * read.shape[1] + test], trees.test_feature[test]
            cell.reading, cell.scan = read[point, test], first_scan[tested]
            cell.is_split = tested >= 0
        for scan in range(start[point], start[point + 1]):
            head = heads[scan]
            head.first, head.full = first_scan[feature[scan]], 0
            if not head.has_next:
                first_scan[feature[scan]] = -1
            for slot in range(values.shape[1]):
                value = values[scan, slot]
                codes[scan, slot] = value if 0 < value < 2**31 else 0
                head.full |= np.uint64(not np.isnan(value)) << np.uint64(slot)


@lean
def _going_left(trees: Array, step: Array, scans: Array, scan: Array) -> Array:
    heads, values, codes = scans
    start, width, left, slot = trees.test_start[step.test], np.uint64(values.shape[1]), NONE, NONE
    if start < 0:
        while slot < width:
            left |= at_most(values, scan * width + slot, step.cut) << slot
            slot += np.uint64(COMPARED)
    else:
        while slot < width and heads[scan].full >> slot:
            for _ in range(4):
                left |= np.uint64(trees.readings[np.uint64(start) + codes[scan, slot]] == 0) << slot
                slot += ONE
    return left


@lean
def _own_paths(trees: Array, cells: Array, scans: Array, room: Array, going: Array) -> Array:
    """Walk to the leaves, and list the branches that leave on the way. Returns their number."""
    walks, following, branches = room
    top = NONE
    while going:
        turn, going, tested = going, NONE, NONE
        while turn:
            i, turn = trailing_zeros(turn), turn & (turn - ONE)
            walk = walks[i]
            step = trees.steps[walk.at]
            cell = cells[walk.cells + step.test]
            child, scan = step.left + np.uint64(cell.reading > step.cut), cell.scan
            prefetch(trees.steps, child)
            going |= np.uint64(cell.is_split) << i
            tested |= np.uint64(scan >= 0) << i
            walk.before, walk.at, walk.scan = walk.at, child, scan
        while tested:
            turn, tested, parted = tested, NONE, NONE
            while turn:
                i, turn = trailing_zeros(turn), turn & (turn - ONE)
                walk = walks[i]
                step, each = trees.steps[walk.before], np.uint64(walk.scan)
                lane, all_if_left = np.uint32(walk.lanes + each), walk.at - step.left - ONE
                leaving = following[lane] & (_going_left(trees, step, scans, each) ^ all_if_left)
                parted |= np.uint64(leaving != NONE) << i
                tested |= np.uint64(scans[0][each].has_next) << i
                following[lane] ^= leaving
                walk.leaving, walk.scan = leaving, each + ONE
            while parted:
                i, parted = trailing_zeros(parted), parted & (parted - ONE)
                walk, branch = walks[i], branches[top]
                left, each = np.uint64(trees.steps[walk.before].left), walk.scan - ONE
                branch.at, branch.cells, branch.walk = left + left + ONE - walk.at, walk.cells, i
                branch.mask, branch.scan, branch.first = walk.leaving, each, scans[0][each].first
                top += ONE
    return top


@lean
def _follow(trees: Array, cells: Array, scans: Array, branches: Array, top: Array) -> Array:
    """Take each branch down to a leaf, and list those that fork off. Returns the number of all."""
    done = NONE
    while done < top:
        count = min(np.uint64(ABREAST), top - done)
        going = first(np.int64(count))
        while going:
            turn, going, forks = going, NONE, NONE
            while turn:
                i, turn = trailing_zeros(turn), turn & (turn - ONE)
                branch = branches[done + i]
                at = np.uint64(branch.at)
                step = trees.steps[at]
                cell = cells[branch.cells + step.test]
                is_fork = np.uint64(cell.scan == branch.first)
                child = step.left + np.uint64(cell.reading > step.cut)
                prefetch(trees.steps, child)
                going |= np.uint64(cell.is_split) << i
                forks |= is_fork << i
                branch.at = child + (at - child) * is_fork
            while forks:
                i, forks = trailing_zeros(forks), forks & (forks - ONE)
                branch = branches[done + i]
                step, mask = trees.steps[branch.at], branch.mask
                left = mask & _going_left(trees, step, scans, np.uint64(branch.scan))
                none_left = np.uint64(left == NONE)
                branch.at, branch.mask = step.left + none_left, left | mask * none_left
                if branch.mask != mask:
                    branches[top] = branch
                    branches[top].at, branches[top].mask = step.left + ONE, mask ^ left
                    top += ONE
        for each in range(done, done + count):
            branches[each].at = leaf_at(trees, branches[each].at)
            prefetch(trees.leaves, branches[each].at)
        done += count
    return top


@lean
def _shift(trees: Array, room: Array, top: Array, shifts: Array) -> None:
    """Mark each run of a branch's neighbouring values at its two ends. A number has one run."""
    walks, _, branches = room
    slots, stride = np.uint64(shifts.shape[1]), np.uint64(shifts.shape[2])
    for each in range(top):
        branch = branches[each]
        ends, line = branch.mask ^ (branch.mask << ONE), branch.scan * slots
        new, old = branch.at, walks[branch.walk].at
        while ends:
            start, ends = (line + trailing_zeros(ends)) * stride, ends & (ends - ONE)
            end, ends = (line + trailing_zeros(ends)) * stride, ends & (ends - ONE)
            output = NONE
            while output < stride:
                move(shifts, start + output, end + output, trees.leaves, new + output, old + output)
                output += np.uint64(ADDED)
