"""One row's options laid out for the compiled search, and the memory that the search runs in."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from butfor._tabular.arrays import Floats, Ints
from butfor._tabular.models.trees import Forest
from butfor._tabular.search.exact.domains import Domain
from butfor._tabular.search.exact.trees.ball import (
    Branches,
    Trees,
    collect,
    mark_left_options,
)
from butfor._tabular.search.exact.trees.bounding import STEPS
from butfor._tabular.search.exact.trees.boxes import NO_ROOM, WORD, Ball, Columns, Scratch
from butfor._tabular.search.exact.trees.branching import (
    FINISHED,
    Frames,
    Target,
    cheapest,
)

_FIRST_ROOM, _MOST_ROOM = 2**15, 2**21
"""Leaves that the buffers hold. The most takes about 600 MB, and only the part that is used."""

_CONDITIONS_A_LEAF, _LISTS = 16, 12
"""Room for each leaf's conditions, and for its place in the lists of nested boxes."""

_LEAVES_A_FRAME = 64

_WORK_A_NODE = 2
"""In leaves of a box. A large forest's nodes are seldom in the cache."""


@dataclass(frozen=True)
class Options:
    """One column's options in the order of `boxes`, with the row's own value at `own`."""

    domain: Domain
    values: Floats
    costs: Floats
    own: int


class Space:
    """All that one row may become, as a forest sees it."""

    def __init__(self, forest: Forest, origin: Floats, options: Sequence[Options]) -> None:
        self.origin = origin
        self.positions = np.array([each.domain.position for each in options], np.int64)
        first = np.cumsum([0, *(len(each.values) for each in options)])
        slots = [_whole(each, start) for each, start in zip(options, first.tolist(), strict=False)]
        self.whole = np.array([slot for each in slots for slot in each], np.int64)
        self.columns = Columns(
            first,
            first[:-1] + np.array([each.own for each in options], np.int64),
            np.cumsum([0, *map(len, slots)]),
            np.array([each.domain.is_number for each in options], bool),
            np.array([each.domain.is_apart for each in options], bool),
            np.array([not each.domain.is_derived for each in options], np.int64),
            np.concatenate([np.zeros(0), *(each.values for each in options)]),
            np.concatenate([np.zeros(0), *(each.costs for each in options)]),
        )
        self.dearest = sum(float(each.costs.max()) for each in options)
        """No point costs more."""
        nodes, column_of = forest.trees, np.full(len(origin), -1, np.int64)
        column_of[self.positions] = np.arange(len(options))
        masks = np.zeros((len(nodes.test_start), max(map(len, slots), default=1)), np.int64)
        readings = forest.readings(origin[None])[0, :-1]
        self.trees = Trees(nodes.nodes, nodes.roots.astype(np.int64), column_of, readings, masks)
        tests = nodes.test_feature, nodes.test_start, nodes.readings
        mark_left_options(self.columns, self.trees, *tests)

    def holding(self, options: Ints) -> Ints:
        """The whole box, with each column that these options change held at its option."""
        box, columns = self.whole.copy(), self.columns
        for column in np.flatnonzero(options != columns.own).tolist():
            slots = box[columns.slot[column] : columns.slot[column + 1]]
            if columns.is_number[column]:
                slots[:] = options[column]
            else:
                word, bit = divmod(int(options[column] - columns.first[column]), WORD)
                slots[:], slots[word] = 0, 1 << bit
        return box

    def point(self, options: Ints) -> Floats:
        point = self.origin.copy()
        point[self.positions] = self.columns.value[options]
        return point


def _whole(options: Options, first: int) -> list[int]:
    count = len(options.values)
    if options.domain.is_number:
        return [first, first + count - 1]
    return [(1 << min(count - start, WORD)) - 1 for start in range(0, count, WORD)]


@dataclass(frozen=True)
class Round:
    """One search within one radius."""

    is_finished: bool
    cost: float
    options: Ints | None
    work: int


class Engine:
    """Runs the compiled search, in buffers that are kept from row to row and grow as needed."""

    def __init__(self) -> None:
        self._room = _FIRST_ROOM
        self._shape: tuple[int, ...] = ()
        self.spent = 0
        """The work of all its searches."""

    def run(
        self,
        space: Space,
        target: Target,
        radius: float,
        most_changes: int,
        work: int,
        held: Ints | None = None,
    ) -> Round:
        """The cheapest point that costs less than the radius, if `work` is enough to tell.

        `held` has an option for each column. Those that are not the row's own are kept.
        """
        columns, best = space.columns, space.columns.own.copy()
        whole: Ints = space.whole
        spent, changes = 0.0, 0
        if held is not None:
            whole, spent = space.holding(held), float(columns.cost[held].sum())
            changes = int(columns.counts[held != columns.own].sum())
        while True:
            self._prepare(len(best), len(whole), len(space.trees.roots), len(target.floors))
            reach = whole, radius - spent, most_changes - changes
            leaves, visited = collect(columns, space.trees, *reach, self._branches, self._ball)
            state, cost, left = NO_ROOM, np.inf, work - _WORK_A_NODE * visited
            if leaves != NO_ROOM:
                limits = whole, float(radius), most_changes, left
                state, cost, left = cheapest(
                    columns, self._ball, leaves, target, *limits, self._frames, self._scratch, best
                )
            if state != NO_ROOM or self._room == _MOST_ROOM:
                self.spent += work - left
                return Round(state == FINISHED, cost, best if cost < np.inf else None, work - left)
            self._room *= 4

    def _prepare(self, columns: int, slots: int, trees: int, conditions: int) -> None:
        room = self._room
        if self._shape == (shape := (room, columns, slots, trees, conditions)):
            return
        self._shape, depth = shape, room // _LEAVES_A_FRAME

        def whole(*size: int) -> Ints:
            return np.empty(size, np.int64)

        self._branches = Branches(whole(depth), np.empty(depth), whole(depth), whole(depth, slots))
        leaves = np.empty(room, np.int32), np.empty(room, np.int32), whole(room + 1)
        self._ball = Ball(*leaves, whole(room * _CONDITIONS_A_LEAF))
        lists = np.empty((depth, conditions)), np.empty(room * _LISTS, np.int32)
        self._frames = Frames(whole(depth, slots), whole(depth), whole(depth), *lists)
        self._scratch = Scratch(
            base=whole(columns),
            sums=np.empty((3, conditions)),
            tree_start=whole(trees + 1),
            tree_base=whole(trees),
            way=whole(room),
            price=np.empty(room),
            extra=np.empty(room),
            fresh=whole(room),
            gains=np.empty((2 * columns, STEPS)),
            tree_gains=np.zeros((2 * columns, STEPS + 1)),
            touched=whole(2 * columns),
            totals=np.empty((2, STEPS)),
            votes=np.empty(2 * columns),
            voters=whole(trees * columns, 3),
            weights=np.empty(trees * columns),
        )
