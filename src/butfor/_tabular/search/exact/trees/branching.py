"""Branch and bound over boxes, for the cheapest point in a ball whose scores reach their floors.

A box's cheapest point is its base. If the base is accepted, nothing else in the box matters.
Otherwise the box is dropped, if a bound shows that none of its points can be accepted, or else
trimmed, or split in two.
"""

from typing import NamedTuple

import numpy as np

from butfor._tabular.models.trees.kernels import Array, lean
from butfor._tabular.search.exact.trees.bounding import (
    gain_within_changes,
    gain_within_cost,
    narrow,
    trim,
)
from butfor._tabular.search.exact.trees.boxes import (
    NO_ROOM,
    Ball,
    Columns,
    Scratch,
    called,
    cheapest_option,
    copy_box,
    meeting,
    next_condition,
)

FINISHED, OUT_OF_WORK = 0, 1

_SAME_COST = 1e-12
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


@called
def vote(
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

    The leaf's dearest move gets the whole vote, and each other its share of that move's cost.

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
            column, option = ball.conditions[at], meeting(columns, ball, at, box, base)
            if option != base[column]:
                way = 2 * column + (option < base[column])
                cost = columns.cost[option] - columns.cost[base[column]]
                weight = (most - at_base) * (cost / least_price if least_price > 0 else 1)
                votes[way] += weight
                winner = way if votes[way] > votes[winner] else winner
                voters[cast, 0], voters[cast, 1], voters[cast, 2] = way, option, at
                weights[cast] = weight
                cast += 1
            at = next_condition(columns, ball, at)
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


@lean
def _split(
    columns: Columns,
    ball: Ball,
    column: int,
    option: int,
    at: int,
    upward: bool,
    box: Array,
    moved: Array,
) -> None:
    """Take from the box a number's options from one onward, or the levels of a condition."""
    slot = columns.slot[column]
    copy_box(box, moved)
    if not columns.is_number[column]:
        for word in range(columns.slot[column + 1] - slot):
            moved[slot + word] &= ball.conditions[at + 1 + word]
            box[slot + word] &= ~ball.conditions[at + 1 + word]
    elif upward:
        moved[slot], box[slot + 1] = option, option - 1
    else:
        moved[slot + 1], box[slot] = option, option + 1


@called
def cheapest(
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
        slack = min(radius, found) - cost - _SAME_COST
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
        listed, weakest, lead, trimmed = alive[end:], -1, np.inf, False
        for k in range(conditions):
            ahead = sums[1, k] - target.floors[k]
            if sums[2, k] > sums[1, k] and ahead < lead:
                weakest, lead = k, ahead
            if ahead < 0 or target.is_joint:
                gain = gain_within_cost(ball, scores, k, listed, trees, slack, scratch)
                if ahead + gain >= 0 and not target.is_joint:
                    trimmed |= trim(columns, box, slack, -ahead, scratch)
                if not trimmed and room < unchanged and ahead + gain >= 0:
                    within = gain_within_changes(
                        columns, ball, scores, k, box, listed, trees, room, scratch
                    )
                    gain = min(gain, within)
                sums[2, k] = min(sums[2, k], sums[1, k] + gain)
        if weakest < 0 or not _reaches(target, sums[2]):
            continue
        for frame in (top, top + 1):
            frames.begin[frame], frames.end[frame] = end, end + scratch.tree_start[trees]
            for k in range(conditions):
                frames.settled[frame, k] = sums[0, k]
        if not trimmed:
            column, option, at = vote(columns, ball, scores, weakest, box, listed, trees, scratch)
            # The half that holds the base stays in this frame; the other is searched first.
            _split(
                columns, ball, column, option, at, option > base[column], box, frames.box[top + 1]
            )
        top += 1 if trimmed else 2
    return FINISHED, found, work
