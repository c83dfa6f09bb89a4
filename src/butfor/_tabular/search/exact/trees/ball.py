"""One walk of the trees, which keeps the leaves that a row can reach within a radius."""

from typing import NamedTuple

import numpy as np

from butfor._tabular.models.trees.kernels import Array, lean
from butfor._tabular.search.exact.trees.boxes import (
    NO_ROOM,
    WORD,
    Ball,
    Columns,
    called,
    cheapest_option,
    copy_box,
)


class Trees(NamedTuple):
    """A forest as one row sees it."""

    nodes: Array
    roots: Array
    column_of: Array
    """Each feature's column; -1 for one that cannot change."""
    own_readings: Array
    left_masks: Array
    """For each test of a free category, the options that go left."""


class Branches(NamedTuple):
    """A stack of the branches that are still to be walked."""

    node: Array
    cost: Array
    changes: Array
    box: Array


@called
def mark_left_options(
    columns: Columns, trees: Trees, test_feature: Array, test_start: Array, readings: Array
) -> None:
    """Fill in `trees.left_masks`, which must hold zeros."""
    for test in range(len(test_feature)):
        column = trees.column_of[test_feature[test]]
        if test_start[test] >= 0 and column >= 0:
            first = columns.first[column]
            trees.left_masks[test, 0] = trees.own_readings[test] == 0
            for level in range(1, columns.first[column + 1] - first):
                if readings[test_start[test] + int(columns.value[first + level])] == 0:
                    trees.left_masks[test, level // WORD] |= 1 << (level % WORD)


@lean
def _last_going_left(values: Array, low: int, high: int, cut: float) -> int:
    """The last option from `low` to `high` that is at most the cut; `low - 1` for none."""
    if values[high] <= cut:
        return high
    if values[low] > cut:
        return low - 1
    while high - low > 1:
        middle = (low + high) >> 1
        if values[middle] <= cut:
            low = middle
        else:
            high = middle
    return low


@lean
def _keep(columns: Columns, whole: Array, box: Array, ball: Ball, leaf: int) -> None:
    """Write down where a leaf's box is narrower than the whole."""
    end = ball.start[leaf]
    for column in range(len(columns.own)):
        at, after = columns.slot[column], columns.slot[column + 1]
        differs = False
        for slot in range(at, after):
            differs |= box[slot] != whole[slot]
        if differs:
            ball.conditions[end] = column
            for slot in range(at, after):
                ball.conditions[end + 1 + slot - at] = box[slot]
            end += 1 + after - at
    ball.start[leaf + 1] = end


@called
def collect(
    columns: Columns,
    trees: Trees,
    whole: Array,
    radius: float,
    most_changes: int,
    stack: Branches,
    ball: Ball,
) -> tuple[int, int]:
    """Fill the ball with the leaves that cost less than the radius, within the most changes.

    Returns their number, and the number of nodes visited. A walk follows the cheaper side of each
    split, and leaves the dearer side on the stack. Where that side is out of reach, the split is
    left out of the leaf's conditions, so these are exact only for points within reach.
    """
    leaves, visited, longest = 0, 0, len(whole) + len(columns.own)
    ball.start[0] = 0
    box = stack.box[len(stack.box) - 1]
    for tree in range(len(trees.roots)):
        stack.node[0], stack.cost[0], stack.changes[0], top = trees.roots[tree], 0.0, 0, 1
        copy_box(whole, stack.box[0])
        while top:
            top -= 1
            here, cost, changes = stack.node[top], stack.cost[top], stack.changes[top]
            copy_box(stack.box[top], box)
            while trees.nodes[here].feature >= 0:
                visited += 1
                node = trees.nodes[here]
                column = trees.column_of[node.feature]
                goes_left = trees.own_readings[node.test] <= node.cut
                if column < 0 or node.left == node.right:
                    here = np.int64(node.left if goes_left else node.right)
                    continue
                at, own = columns.slot[column], columns.own[column]
                near = cheapest_option(columns, column, box)
                far, low, high, forks_here = -1, 0, 0, False
                if not columns.is_number[column]:
                    level, left = near - columns.first[column], trees.left_masks[node.test]
                    goes_left = (left[level // WORD] >> (level % WORD)) & 1 == 1
                    slots = columns.slot[column + 1] - at
                    for word in range(slots):
                        stack.box[top, at + word] = box[at + word] & (left[word] ^ -goes_left)
                    far = cheapest_option(columns, column, stack.box[top])
                elif columns.is_apart[column] and near == own:
                    low, high, forks_here = own + 1, box[at + 1], True
                    far = low if low <= high else -1
                else:
                    last = _last_going_left(columns.value, box[at], box[at + 1], node.cut)
                    goes_left = near <= last
                    low, high = (last + 1, box[at + 1]) if goes_left else (box[at], last)
                    far = -1 if low > high else low if goes_left else high
                if far >= 0:
                    far_cost = cost + columns.cost[far] - columns.cost[near]
                    far_changes = changes + columns.counts[column] * (near == own)
                    if far_cost < radius and far_changes <= most_changes:
                        if top + 3 >= len(stack.box):
                            return NO_ROOM, visited
                        other = stack.box[top]
                        copy_box(box, other)
                        if not columns.is_number[column]:
                            for word in range(columns.slot[column + 1] - at):
                                away = trees.left_masks[node.test, word] ^ -goes_left
                                other[at + word] &= away
                                box[at + word] &= ~away
                        else:
                            other[at], other[at + 1] = low, high
                            if far > near:
                                box[at + 1] = low - 1
                            else:
                                box[at] = high + 1
                        across = np.int64(node.right if goes_left else node.left)
                        stack.node[top] = here if forks_here else across
                        stack.cost[top], stack.changes[top] = far_cost, far_changes
                        top += 1
                here = np.int64(node.left if goes_left else node.right)
            if leaves == len(ball.tree) or ball.start[leaves] + longest > len(ball.conditions):
                return NO_ROOM, visited
            ball.tree[leaves], ball.line[leaves] = tree, trees.nodes[here].left
            _keep(columns, whole, box, ball, leaves)
            leaves += 1
    return leaves, visited
