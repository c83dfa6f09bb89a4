"""Bounds on what the points of a box can gain, from the leaves that the box still reaches.

Every bound looks at the same leaves, and none removes a leaf for scoring too little. So no bound
can undo what another assumes.
"""

import numpy as np

from butfor._tabular.models.trees.kernels import Array, lean
from butfor._tabular.search.exact.trees.boxes import (
    Ball,
    Columns,
    Scratch,
    called,
    meeting,
    next_condition,
)

STEPS = 24
"""Parts of the remaining radius, in the knapsack. More prune little more, and cost their square."""


@called
def narrow(
    columns: Columns,
    ball: Ball,
    scores: Array,
    box: Array,
    alive: Array,
    begin: int,
    end: int,
    slack: float,
    room: int,
    scratch: Scratch,
) -> int:
    """List after `end` the parent's leaves that the box still reaches, and add up the sums.

    A tree whose leaves all score alike is settled, and leaves the list. Returns how many stay.
    """
    base, sums, trees, out = scratch.base, scratch.sums, 0, end
    while begin < end:
        tree, first, at_base = ball.tree[alive[begin]], out, 0
        while begin < end and ball.tree[np.uint32(alive[np.uint64(begin)])] == tree:
            leaf = np.uint64(alive[np.uint64(begin)])
            begin += 1
            at, last = ball.start[leaf], ball.start[leaf + np.uint64(1)]
            extra, price, way, fresh = 0.0, -1.0, -1, 0
            while at < last:
                column = np.uint64(ball.conditions[np.uint64(at)])
                option, now = meeting(columns, ball, at, box, base), base[column]
                if option < 0:
                    extra = np.inf
                    break
                if option != now:
                    cost = columns.cost[np.uint64(option)] - columns.cost[np.uint64(now)]
                    extra += cost
                    fresh += columns.counts[column] * (now == columns.own[column])
                    if cost > price:
                        price, way = cost, 2 * np.int64(column) + (option < now)
                at = next_condition(columns, ball, at)
            if extra < slack and fresh <= room:
                if way < 0:
                    at_base = ball.line[leaf]
                place = np.uint64(out - end)
                scratch.way[place], scratch.price[place], scratch.fresh[place] = way, price, fresh
                scratch.extra[place], alive[np.uint64(out)] = extra, leaf
                out += 1
        is_settled = True
        for k in range(scores.shape[1]):
            least = most = scores[at_base, k]
            for kept in range(first, out):
                score = scores[np.uint32(ball.line[np.uint32(alive[np.uint64(kept)])]), k]
                least, most = min(least, score), max(most, score)
            is_settled &= least == most
            sums[1, k] += scores[at_base, k]
            sums[2, k] += most
        if is_settled:
            out = first
            for k in range(scores.shape[1]):
                sums[0, k] += scores[at_base, k]
        else:
            scratch.tree_start[trees], scratch.tree_base[trees] = first - end, at_base
            trees += 1
    scratch.tree_start[trees] = out - end
    return trees


@called
def gain_within_cost(
    ball: Ball, scores: Array, k: int, listed: Array, trees: int, slack: float, scratch: Scratch
) -> float:
    """A bound on what all the trees can gain together, from the one budget that they share.

    Each gaining leaf is charged to its dearest move alone. It counts where that column moves far
    enough, and yet leaves the budget for the leaf's other moves. That gives each way a table of
    gain against cost, rounded down, and a knapsack over the columns bounds the total.
    """
    gains, tree_gains, totals = scratch.gains, scratch.tree_gains, scratch.totals
    for way in range(len(gains)):
        for step in range(STEPS):
            gains[way, step] = 0.0
    scale = STEPS * (1 - 1e-9) / slack
    for tree in range(trees):
        at_base, touched = scores[scratch.tree_base[tree], k], 0
        for place in range(scratch.tree_start[tree], scratch.tree_start[tree + 1]):
            gain = scores[np.uint32(ball.line[np.uint32(listed[np.uint64(place)])]), k] - at_base
            if gain > 0:
                line = np.uint64(scratch.way[place])
                price = scratch.price[place]
                first = np.uint64(price * scale)
                last = np.uint64((slack - scratch.extra[place] + price) * scale + 1e-9)
                if not tree_gains[line, STEPS]:
                    tree_gains[line, STEPS], scratch.touched[touched] = 1.0, line
                    touched += 1
                for part in range(first, min(last + np.uint64(1), np.uint64(STEPS))):
                    tree_gains[line, part] = max(tree_gains[line, part], gain)
        for each in range(touched):
            line = np.uint64(scratch.touched[each])
            for step in range(STEPS):
                gains[line, step] += tree_gains[line, step]
                tree_gains[line, step] = 0.0
            tree_gains[line, STEPS] = 0.0
    for step in range(STEPS):
        totals[0, step] = 0.0
    for way in range(0, len(gains), 2):
        so_far = 0.0
        for step in range(STEPS):
            totals[1, step] = totals[0, step]
        for step in range(STEPS):
            gain = max(gains[way, step], gains[way + 1, step])
            if gain > so_far:
                so_far = gain
                for spent in range(step, STEPS):
                    totals[0, spent] = max(totals[0, spent], totals[1, spent - step] + gain)
    return float(totals[0, STEPS - 1])


@lean
def trim(columns: Columns, box: Array, slack: float, need: float, scratch: Scratch) -> bool:
    """Cut off each number's far end, where the last knapsack shows that it gains too little.

    Says whether that was within the slack, so that the box's leaves must be narrowed again.
    """
    gains, totals, trimmed = scratch.gains, scratch.totals, False
    for way in range(len(gains)):
        column, step = way // 2, STEPS - 1
        while step and gains[way, step] + totals[0, STEPS - 1 - step] < need:
            step -= 1
        if step < STEPS - 1 and columns.is_number[column]:
            near, slot = scratch.base[column], columns.slot[column] + 1 - way % 2
            most, far = columns.cost[near] + (step + 1 + 1e-6) * slack / STEPS, box[slot]
            if columns.cost[far] > most:
                while abs(far - near) > 1:
                    middle = (near + far) >> 1
                    near, far = (near, middle) if columns.cost[middle] > most else (middle, far)
                box[slot] = near
                trimmed |= columns.cost[far] < columns.cost[scratch.base[column]] + slack
    return trimmed


@called
def gain_within_changes(
    columns: Columns,
    ball: Ball,
    scores: Array,
    k: int,
    box: Array,
    listed: Array,
    trees: int,
    room: int,
    scratch: Scratch,
) -> float:
    """A bound on what all the trees can gain together, if only `room` more columns may change.

    What a leaf gains beyond its tree's best leaf without a new change is shared among the new
    changes that it needs. The best columns then bound the total.
    """
    base, gains, tree_gains, total = scratch.base, scratch.gains, scratch.tree_gains, 0.0
    for way in range(len(gains)):
        gains[way, 0] = 0.0
    for tree in range(trees):
        places = range(scratch.tree_start[tree], scratch.tree_start[tree + 1])
        free = at_base = scores[scratch.tree_base[tree], k]
        for place in places:
            if not scratch.fresh[place]:
                free = max(free, scores[ball.line[listed[place]], k])
        total += free - at_base
        touched = 0
        for place in places:
            leaf = listed[place]
            gain, at = scores[ball.line[leaf], k] - free, ball.start[leaf]
            while gain > 0 and at < ball.start[leaf + 1]:
                column, option = ball.conditions[at], meeting(columns, ball, at, box, base)
                if columns.counts[column] and option != base[column] == columns.own[column]:
                    way = 2 * column + (option < base[column])
                    if not tree_gains[way, 0]:
                        scratch.touched[touched] = way
                        touched += 1
                    tree_gains[way, 0] = max(tree_gains[way, 0], gain / scratch.fresh[place])
                at = next_condition(columns, ball, at)
        for each in range(touched):
            way = scratch.touched[each]
            gains[way, 0] += tree_gains[way, 0]
            tree_gains[way, 0] = 0.0
    for _ in range(room):
        best = 0
        for way in range(len(gains)):
            best = way if gains[way, 0] > gains[best, 0] else best
        total += gains[best, 0]
        gains[best, 0] = gains[best ^ 1, 0] = 0.0
    return total
