"""Choosing each row's answers so that they differ in what they change."""

import numpy as np

from butfor._tabular.arrays import Floats, least_of_each
from butfor._tabular.search.candidates import Candidates
from butfor._tabular.search.objective import Objective

_NEARLY = 0.8
"""An answer that goes this much of another's way in every change spares too little to be new."""

_CHORE = 12
"""In the final order of cautious answers, each change weighs this much more than in the search:
a plain answer then comes before one that adds a small change for a little more margin."""


def choose(objective: Objective, settled: Candidates, count: int) -> Candidates:
    """Up to `count` answers a row, best first.

    They change different sets of features, after different real cases where they follow one.
    Only if those run out may two share a set, and then neither is just more of the other.
    """
    ranked = settled[least_of_each(settled.owner, settled.loss, len(settled))]
    keys, anchors = objective.set_keys(ranked).tolist(), ranked.anchor.tolist()
    edges = np.searchsorted(ranked.owner, np.arange(len(objective.problem) + 1)).tolist()
    standing = ranked.loss + _CHORE * objective.fixed_costs(ranked) * bool(
        objective.preference.caution
    )
    chosen: list[int] = []
    for row, origin in enumerate(objective.problem.origins):
        options = range(edges[row], edges[row + 1])
        picked: list[int] = []
        for new_anchor in (True, False):
            for option in options:
                if len(picked) < count and not any(
                    keys[option] == keys[other]
                    or (new_anchor and anchors[option] == anchors[other])
                    for other in picked
                ):
                    picked.append(option)
        for option in options if len(picked) < count else ():
            points = ranked.points[[option, *picked]]
            if len(picked) < count and not _repeats(objective, origin, points):
                picked.append(option)
        chosen += sorted(picked, key=standing.__getitem__)
    return ranked[np.array(chosen, np.intp)]


def _repeats(objective: Objective, origin: Floats, points: Floats) -> bool:
    """Whether the first point makes the same changes as another, only as far or further."""
    moves = np.nan_to_num(points) - np.nan_to_num(origin)
    new, old = moves[0], moves[1:]
    further = (np.sign(new) == np.sign(old)) & (np.abs(new) >= _NEARLY * np.abs(old))
    alike = np.where(objective.problem.reference.schema.is_number, further, new == old)
    return bool(alike.all(axis=1).any())
