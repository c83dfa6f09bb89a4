"""Branch and bound over boxes, for the cheapest point in a ball whose scores reach their floors.

A box's cheapest point is its base. If the base is accepted, nothing else in the box matters.
Otherwise the box is dropped, if a bound shows that none of its points can be accepted, or split
in two. Every bound looks at the same leaves: all those that some point of the box can reach.
"""

from typing import NamedTuple

import numpy as np

from butfor._tabular.models.trees.kernels import Array, compiled, lean
from butfor._tabular.search.exact.trees.ball import NO_ROOM
from butfor._tabular.search.exact.trees.boxes import (
    Ball,
    Columns,
    cheapest_level,
    cheapest_option,
    copy_box,
)

FINISHED, OUT_OF_WORK = 0, 1

STEPS = 24
"""Parts of the remaining radius, in the knapsack. More prune little more, and cost their square."""

SAME_COST = 1e-12
"""Costs that differ by less have only been added up in another order."""

_WORK_A_BOX = 200
"""What a box costs besides its leaves, in leaves."""


class Target(NamedTuple):
    """A point is accepted if, for each condition, its leaves' scores add up to the floor."""

    scores: Array
    floors: Array
    is_joint: bool
    """Whether `sum(exp(floors - sums))` must also be at most 1, as under a softmax."""
    refused: Array
    """Points, as options, that reach the floors and that the model is known to reject."""


class Frames(NamedTuple):
    """A stack of boxes, each with its parent's leaves and the sum of its parent's settled trees."""

    box: Array
    begin: Array
    end: Array
    settled: Array
    alive: Array
    """The lists of leaves, one after another."""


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
    fresh: Array
    """For each listed leaf: its dearest move and that move's cost, and the changes that it adds."""
    gains: Array
    tree_gains: Array
    touched: Array
    totals: Array
    votes: Array
    voters: Array
    weights: Array


@lean
def _reaches(target: Target, sums: Array) -> bool:
    odds = 0.0
    for k in range(len(sums)):
        if sums[k] < target.floors[k]:
            return False
        if target.is_joint:
            odds += np.exp(target.floors[k] - sums[k])
    return odds <= 1


@lean
def _is_refused(target: Target, base: Array) -> bool:
    for refused in range(len(target.refused)):
        same = True
        for column in range(len(base)):
            same &= target.refused[refused, column] == base[column]
        if same:
            return True
    return False


@lean
def _meeting(columns: Columns, ball: Ball, at: int, box: Array, base: Array) -> int:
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
def _next(columns: Columns, ball: Ball, at: int) -> int:
    column = np.uint64(ball.conditions[np.uint64(at)])
    return int(at + 1 + columns.slot[column + np.uint64(1)] - columns.slot[column])


def _narrow(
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
                option, now = _meeting(columns, ball, at, box, base), base[column]
                if option < 0:
                    extra = np.inf
                    break
                if option != now:
                    cost = columns.cost[np.uint64(option)] - columns.cost[np.uint64(now)]
                    extra += cost
                    fresh += columns.counts[column] * (now == columns.own[column])
                    if cost > price:
                        price, way = cost, 2 * np.int64(column) + (option < now)
                at = _next(columns, ball, at)
            if extra < slack and fresh <= room:
                if way < 0:
                    at_base = ball.line[leaf]
                place = np.uint64(out - end)
                scratch.way[place], scratch.price[place], scratch.fresh[place] = way, price, fresh
                alive[np.uint64(out)] = leaf
                out += 1
        is_settled = True
        for k in range(scores.shape[1]):
            least = most = scores[at_base, k]
            for place in range(first, out):
                score = scores[np.uint32(ball.line[np.uint32(alive[np.uint64(place)])]), k]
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


def _gain_within_cost(
    ball: Ball, scores: Array, k: int, listed: Array, trees: int, slack: float, scratch: Scratch
) -> float:
    """A bound on what all the trees can gain together, from the one budget that they share.

    Each gaining leaf is charged to its dearest move alone, with the cost rounded down. That gives
    each way a table of gain against cost, and a knapsack over the columns bounds the total.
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
                part = np.uint64(scratch.price[place] * scale)
                if not tree_gains[line, STEPS]:
                    tree_gains[line, STEPS], scratch.touched[touched] = 1.0, line
                    touched += 1
                tree_gains[line, part] = max(tree_gains[line, part], gain)
        for each in range(touched):
            line, most = np.uint64(scratch.touched[each]), 0.0
            for step in range(STEPS):
                most = max(most, tree_gains[line, step])
                gains[line, step] += most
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


def _gain_within_changes(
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
                column, option = ball.conditions[at], _meeting(columns, ball, at, box, base)
                if columns.counts[column] and option != base[column] == columns.own[column]:
                    way = 2 * column + (option < base[column])
                    if not tree_gains[way, 0]:
                        scratch.touched[touched] = way
                        touched += 1
                    tree_gains[way, 0] = max(tree_gains[way, 0], gain / scratch.fresh[place])
                at = _next(columns, ball, at)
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


def _vote(
    columns: Columns,
    ball: Ball,
    scores: Array,
    k: int,
    box: Array,
    listed: Array,
    trees: int,
    scratch: Scratch,
) -> tuple[int, int, int]:
    """Where to split: each tree votes, by what it could gain, for the moves of its best leaf.

    Returns the winning column, the weighted median of the options that its voters need, and
    where that voter's condition starts.
    """
    base, votes, voters, weights = scratch.base, scratch.votes, scratch.voters, scratch.weights
    for way in range(len(votes)):
        votes[way] = 0.0
    cast, winner = 0, 0
    for tree in range(trees):
        best, at_base = -1, scores[scratch.tree_base[tree], k]
        most, least_price = at_base, 0.0
        for place in range(scratch.tree_start[tree], scratch.tree_start[tree + 1]):
            score = scores[np.uint32(ball.line[np.uint32(listed[np.uint64(place)])]), k]
            if score > most or (score == most and scratch.price[place] < least_price):
                best, most, least_price = listed[place], score, scratch.price[place]
        if best < 0 or most == at_base:
            continue
        at = ball.start[best]
        while at < ball.start[best + 1]:
            column, option = ball.conditions[at], _meeting(columns, ball, at, box, base)
            if option != base[column]:
                way = 2 * column + (option < base[column])
                votes[way] += most - at_base
                winner = way if votes[way] > votes[winner] else winner
                voters[cast, 0], voters[cast, 1], voters[cast, 2] = way, option, at
                weights[cast] = most - at_base
                cast += 1
            at = _next(columns, ball, at)
    kept = 0
    for voter in range(cast):  # An insertion sort of the winner's voters, by their options.
        if voters[voter, 0] == winner:
            option, at, weight, place = voters[voter, 1], voters[voter, 2], weights[voter], kept
            while place and voters[place - 1, 1] > option:
                voters[place, 1], voters[place, 2] = voters[place - 1, 1], voters[place - 1, 2]
                weights[place] = weights[place - 1]
                place -= 1
            voters[place, 1], voters[place, 2], weights[place] = option, at, weight
            kept += 1
    median, weight = 0, weights[0]
    while median < kept - 1 and weight < votes[winner] / 2:
        median += 1
        weight += weights[median]
    return winner // 2, voters[median, 1], voters[median, 2]


narrow = compiled(_narrow, _nrt=False)
gain_within_cost = compiled(_gain_within_cost, _nrt=False)
gain_within_changes = compiled(_gain_within_changes, _nrt=False)
vote = compiled(_vote, _nrt=False)


def _cheapest(
    columns: Columns,
    ball: Ball,
    leaves: int,
    target: Target,
    whole: Array,
    radius: float,
    most_changes: int,
    work: int,
    frames: Frames,
    scratch: Scratch,
    best: Array,
) -> tuple[int, float, int]:
    """Put in `best` the cheapest accepted point that costs less than the radius.

    Returns how the search ended, that point's cost (infinite for none), and the work left.
    """
    base, sums, scores, alive = scratch.base, scratch.sums, target.scores, frames.alive
    conditions, found, top = scores.shape[1], np.inf, 1
    for leaf in range(leaves):
        alive[leaf] = leaf
    copy_box(whole, frames.box[0])
    frames.begin[0], frames.end[0] = 0, leaves
    for k in range(conditions):
        frames.settled[0, k] = 0.0
    while top:
        top -= 1
        box, begin, end = frames.box[top], frames.begin[top], frames.end[top]
        if work < 0:
            return OUT_OF_WORK, found, work
        if top + 2 > len(frames.box) or 2 * end - begin > len(alive):
            return NO_ROOM, found, work
        cost, room, unchanged = 0.0, most_changes, 0
        for column in range(len(base)):
            base[column] = cheapest_option(columns, column, box)
            cost += columns.cost[base[column]]
            room -= columns.counts[column] * (base[column] != columns.own[column])
            unchanged += columns.counts[column] * (base[column] == columns.own[column])
        slack = min(radius, found) - cost - SAME_COST
        if slack <= 0 or room < 0:
            continue
        work -= end - begin + _WORK_A_BOX
        for k in range(conditions):
            sums[0, k] = sums[1, k] = sums[2, k] = frames.settled[top, k]
        trees = narrow(columns, ball, scores, box, alive, begin, end, slack, room, scratch)
        if _reaches(target, sums[1]) and not _is_refused(target, base):
            found = cost
            copy_box(base, best)
            continue
        if not _reaches(target, sums[2]):
            continue
        listed, weakest, lead = alive[end:], -1, np.inf
        for k in range(conditions):
            ahead = sums[1, k] - target.floors[k]
            if sums[2, k] > sums[1, k] and ahead < lead:
                weakest, lead = k, ahead
            if ahead < 0 or target.is_joint:
                gain = gain_within_cost(ball, scores, k, listed, trees, slack, scratch)
                if room < unchanged and ahead + gain >= 0:
                    within = gain_within_changes(
                        columns, ball, scores, k, box, listed, trees, room, scratch
                    )
                    gain = min(gain, within)
                sums[2, k] = min(sums[2, k], sums[1, k] + gain)
        if weakest < 0 or not _reaches(target, sums[2]):
            continue
        column, option, at = vote(columns, ball, scores, weakest, box, listed, trees, scratch)
        # The half that holds the base stays in this frame; the other is searched first.
        moved, slot = frames.box[top + 1], columns.slot[column]
        copy_box(box, moved)
        if not columns.is_number[column]:
            for word in range(columns.slot[column + 1] - slot):
                moved[slot + word] &= ball.conditions[at + 1 + word]
                box[slot + word] &= ~ball.conditions[at + 1 + word]
        elif option > base[column]:
            moved[slot], box[slot + 1] = option, option - 1
        else:
            moved[slot + 1], box[slot] = option, option + 1
        for frame in (top, top + 1):
            frames.begin[frame], frames.end[frame] = end, end + scratch.tree_start[trees]
            for k in range(conditions):
                frames.settled[frame, k] = sums[0, k]
        top += 2
    return FINISHED, found, work


cheapest = compiled(_cheapest, _nrt=False)
