"""Choosing each row's answers so that they differ in what they change."""

import operator
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from butfor._tabular.arrays import Floats, least_of_each
from butfor._tabular.search.candidates import Candidates
from butfor._tabular.search.objective import Objective

Moves = list[tuple[float, bool]]
"""For each feature that an answer changes, by how much, and whether it is a number."""

_NEARLY = 0.8
"""An answer that goes this much of another's way in every change spares too little to be new."""

_LESS_SAFE = 0.25
"""In deviations of the refits' scatter: about the step from a survival of 90% to one of 85%."""

_WORTH_A_CHOICE = 1.15
"""A mix of changes rules out each of them alone. It gives way if the best of those has at most
this many times its loss: two plain ways are worth more than one slightly cheaper mix."""

_CHORE = 12
"""In the final order of cautious answers, each change weighs this much more than in the search:
a plain answer then comes before one that adds a small change for a little more margin."""


def choose(objective: Objective, settled: Candidates, count: int) -> Candidates:
    """Up to `count` answers a row.

    They change different sets of features, after different real cases where they follow one.
    Only if those run out may two share a set, and then neither is just more of the other.
    """
    ranked = settled[least_of_each(settled.owner, settled.loss, len(settled))]
    ranked = _as_safe_as_the_first(objective, ranked)
    clash = _are_nested if objective.preference.is_unnested else operator.eq
    sets, anchors = changed_sets(objective, ranked), ranked.anchor.tolist()
    edges = np.searchsorted(ranked.owner, np.arange(len(objective.problem) + 1)).tolist()
    chosen: list[int] = []
    moves = _moves(objective, ranked)
    for row in range(len(objective.problem)):
        options: Sequence[int] = range(edges[row], edges[row + 1])
        if objective.preference.is_unnested:
            options = _without_a_needless_mix(options, sets, ranked.loss)
        picked: list[int] = []
        for new_anchor in (True, False):
            for option in options:
                if len(picked) < count and not any(
                    clash(sets[option], sets[other])
                    or (new_anchor and anchors[option] == anchors[other])
                    for other in picked
                ):
                    picked.append(option)
        for option in options if len(picked) < count else ():
            twins = [other for other in picked if sets[other] == sets[option]]
            if len(picked) < count and twins and option not in twins:
                is_new = not any(_repeats(objective, moves[option], moves[t]) for t in twins)
                picked += [option] if is_new else []
        chosen += picked
    return ranked[np.array(chosen, np.intp)]


def _without_a_needless_mix(options: Sequence[int], sets: list[int], loss: Floats) -> Sequence[int]:
    """A row's options, less the best if two of its parts do nearly as well by themselves."""
    if not options or (mix := sets[options[0]]).bit_count() < 2:
        return options
    parts = [option for option in options if sets[option] | mix == mix != sets[option]]
    if not parts or loss[parts[0]] > _WORTH_A_CHOICE * loss[options[0]]:
        return options
    if all(_are_nested(sets[parts[0]], sets[other]) for other in parts):
        return options
    plain = sets[parts[0]]
    return [option for option in options if not sets[option] & plain == plain != sets[option]]


def _as_safe_as_the_first(objective: Objective, ranked: Candidates) -> Candidates:
    """An alternative is none if it is clearly less likely to last than the best answer."""
    if objective.preference.survival is None or objective.preference.caution:
        return ranked
    first = np.searchsorted(ranked.owner, ranked.owner)
    return ranked[ranked.shortfall <= ranked.shortfall[first] + _LESS_SAFE]


def in_order(objective: Objective, answers: Candidates) -> Candidates:
    """By row, and then best first."""
    chores = _CHORE * objective.fixed_costs(answers) * bool(objective.preference.caution)
    return answers[least_of_each(answers.owner, answers.loss + chores, len(answers))]


def changed_sets(objective: Objective, candidates: Candidates) -> list[int]:
    """The features that each changes, as the bits of a number."""
    return list(map(int.from_bytes, np.packbits(objective.changed(candidates), axis=1)))


def _are_nested(left: int, right: int) -> bool:
    return left & right in (left, right)


def _moves(objective: Objective, candidates: Candidates) -> list[Moves]:
    problem = objective.problem
    line, feature = np.nonzero(objective.changed(candidates))
    before = problem.origins[candidates.owner[line], feature]
    sizes = np.nan_to_num(candidates.points[line, feature]) - np.nan_to_num(before)
    is_number = problem.reference.schema.is_number[feature]
    flat = list(zip(sizes.tolist(), is_number.tolist(), strict=True))
    edges = line.searchsorted(np.arange(len(candidates) + 1)).tolist()
    return [flat[start:end] for start, end in pairwise(edges)]


def _repeats(objective: Objective, new: Moves, old: Moves) -> bool:
    """Whether an answer makes the same changes as another, only as far or further.

    Where answers may not be nested, a shorter one repeats too: an answer's minimum tells that.
    """
    return _as_far(new, old) or (objective.preference.is_unnested and _as_far(old, new))


def _as_far(new: Moves, old: Moves) -> bool:
    return all(
        ((a > 0, a < 0) == (b > 0, b < 0) and abs(a) >= _NEARLY * abs(b)) if is_number else a == b
        for (a, is_number), (b, _) in zip(new, old, strict=True)
    )
