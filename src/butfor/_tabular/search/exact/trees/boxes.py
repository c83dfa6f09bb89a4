"""Boxes of options: the compiled tree search's picture of what a row may become.

A free column has a list of options, each a value with its cost. A number's are in rising order, so
their costs fall to the row's own value and then rise. A category's are in the order of their costs.
A box gives each column some of its options, in a few integer slots: a number's first and last
option, or a category's options as a bit mask.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from butfor._tabular.models.trees.kernels import Array, compiled, lean, trailing_zeros

WORD = 63
"""Options in one slot of a mask, which is a signed 64-bit integer."""

NO_ROOM = -1
"""What a compiled function returns when one of its buffers is too small."""

_F = TypeVar("_F", bound=Callable[..., Any])


def called(function: _F) -> _F:
    """Like `lean`, for a function that is too long to copy into its callers."""
    return compiled(function, _nrt=False)


class Columns(NamedTuple):
    """One row's free columns. An option is a position in `value` and `cost`."""

    first: Array
    """Each column's first option, and then the end."""
    own: Array
    """The option that leaves each column as it is. It costs nothing."""
    slot: Array
    """Each column's first slot in a box, and then the end."""
    is_number: Array
    is_apart: Array
    """Marks a number whose own value is no quantity. That comes first, outside the order."""
    counts: Array
    """1 where a change counts towards the most changes, else 0."""
    value: Array
    cost: Array


class Ball(NamedTuple):
    """The leaves within a radius of a row, tree by tree."""

    tree: Array
    line: Array
    """Each leaf's line in the table of scores."""
    start: Array
    """Where each leaf's conditions start in `conditions`, and then the end."""
    conditions: Array
    """For each column that a leaf restricts, its number and then its slots."""


class Scratch(NamedTuple):
    """Working space for one box. A way is a column and a direction: 2c upward, 2c + 1 downward."""

    base: Array
    sums: Array
    """By condition: of the settled trees, at the base, and at best."""
    tree_start: Array
    tree_base: Array
    """For each unsettled tree, where its leaves start in the list, and its leaf at the base."""
    way: Array
    price: Array
    extra: Array
    fresh: Array
    """For each listed leaf: its dearest move, that move's cost, its whole cost, its new changes."""
    gains: Array
    tree_gains: Array
    touched: Array
    totals: Array
    votes: Array
    voters: Array
    weights: Array


@lean
def cheapest_level(mask: Array, at: int, other: Array, other_at: int, slots: int) -> int:
    """The lowest bit that two masks share; -1 for none."""
    for word in range(slots):
        shared = mask[at + word] & other[other_at + word]
        if shared:
            return int(word * WORD + np.int64(trailing_zeros(shared)))
    return -1


@lean
def cheapest_option(columns: Columns, column: int, box: Array) -> int:
    """The cheapest option that a box gives a column; -1 for none."""
    at = columns.slot[column]
    if columns.is_number[column]:
        if box[at] > box[at + 1]:
            return -1
        return int(min(max(columns.own[column], box[at]), box[at + 1]))
    level = cheapest_level(box, at, box, at, columns.slot[column + 1] - at)
    return int(columns.first[column] + level) if level >= 0 else -1


@lean
def copy_box(source: Array, target: Array) -> None:
    for at in range(len(source)):
        target[at] = source[at]


@lean
def meeting(columns: Columns, ball: Ball, at: int, box: Array, base: Array) -> int:
    """The cheapest option in both the box and the condition that starts at `at`; -1 for none."""
    column = np.uint64(ball.conditions[np.uint64(at)])
    slot = columns.slot[column]
    if columns.is_number[column]:
        low = max(ball.conditions[np.uint64(at + 1)], box[np.uint64(slot)])
        high = min(ball.conditions[np.uint64(at + 2)], box[np.uint64(slot + 1)])
        return int(min(max(base[column], low), high)) if low <= high else -1
    slots = columns.slot[column + np.uint64(1)] - slot
    level = cheapest_level(ball.conditions, at + 1, box, slot, slots)
    return int(columns.first[column] + level) if level >= 0 else -1


@lean
def next_condition(columns: Columns, ball: Ball, at: int) -> int:
    column = np.uint64(ball.conditions[np.uint64(at)])
    return int(at + 1 + columns.slot[column + np.uint64(1)] - columns.slot[column])
