"""What each leaf adds to each of the goal's conditions."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from butfor._tabular.arrays import Floats
from butfor._tabular.goal import Goal, RangeGoal
from butfor._tabular.models.trees import Forest
from butfor._tabular.reference.sample import Reference
from butfor._tabular.search.exact.conditions import DOUBLE, SINGLE, Conditions, conditions_for

_FINEST_SHARE = 1024
"""Votes that are multiples of one in this many add up without any rounding."""

_HAIR = 1e-9
"""Far more than rounding can add to any other vote, and far less than a vote."""


@dataclass(frozen=True)
class Scores:
    """A line for each leaf. `high` is held against the floors, and `low` against `sure`."""

    conditions: Conditions
    high: Floats
    low: Floats
    scale: int = 1
    """From the forest's sums to these scores: votes are counted, and not averaged."""

    @cached_property
    def shortfalls(self) -> list[Floats]:
        """For each condition alone, the scores under which a rejected point counts as found."""
        return [-self.low[:, [k]] for k in range(self.low.shape[1])]


def scores_for(reference: Reference, forest: Forest, wanted: int) -> Scores:
    """`forest` is the reference's own."""
    return reference.cached(
        ("scores", wanted), lambda: _scores(reference, forest, reference.goal, wanted)
    )


def _scores(reference: Reference, forest: Forest, goal: Goal, wanted: int) -> Scores:
    leaves, count = forest.trees.leaves, len(forest.trees.roots)
    offset = np.broadcast_to(forest.offset, leaves.shape[1])
    given = reference.model.probe_outputs
    scale = np.abs(given).max() or 1.0
    off_by = np.abs(forest.outputs(reference.points[: len(given)]) - given).max() / scale
    is_double = off_by <= 100 * DOUBLE
    if is_double and forest.averaged and forest.link in ("share", "shares", "identity"):
        conditions = conditions_for(goal, wanted, forest.link, offset, error=0, precision=0)
        return _votes(conditions, leaves, count, goal)
    precision = DOUBLE if is_double and (leaves != leaves.astype(np.float32)).any() else SINGLE
    # Each addition may round a partial sum, which cannot exceed this.
    largest = _most_of_each_tree(forest).sum() + np.abs(offset).max()
    # The offset was solved from one output, whose rounding grows as a chance nears 0 or 1.
    from_offset = 4 / max(given.min(axis=1).max(), 1e-300) if reference.model.classes else 4
    error = precision * ((count + 2) * largest + from_offset)
    conditions = conditions_for(goal, wanted, forest.link, offset, error=error, precision=precision)
    scores = np.ascontiguousarray(leaves @ conditions.weights.T)
    return Scores(conditions, scores, scores)


def _most_of_each_tree(forest: Forest) -> Floats:
    nodes, roots = forest.trees.nodes, forest.trees.roots
    is_leaf, most = nodes["feature"] < 0, np.zeros(len(nodes))
    most[is_leaf] = np.abs(forest.trees.leaves).max(axis=1)[nodes["left"][is_leaf]]
    return np.maximum.reduceat(most, roots)


def _votes(conditions: Conditions, leaves: Floats, count: int, goal: Goal) -> Scores:
    """A forest's votes often tie, and a search cannot ask the model about each tie.

    Whole votes add up exactly, so a tie among them is a tie in the model too, and the earlier class
    wins it. Any other vote is counted a hair high, which leaves its ties for the model to settle.
    """
    rounded, hair = _whole(leaves * count), _HAIR * max(1, np.abs(leaves).max() * count)
    is_whole = (leaves == rounded / count) & (hair < 1 / _FINEST_SHARE)
    votes = np.where(is_whole, rounded, leaves * count) @ conditions.weights.T
    doubt = hair * (~is_whole @ np.abs(conditions.weights.T))
    bar = conditions.floors * count
    floors = bar + np.where(conditions.loses_ties, hair, -hair) / 10
    # A limit can be a hair above the votes that seem to equal it, as 0.1 + 0.2 is above 0.3.
    limits = conditions.floors if isinstance(goal, RangeGoal) else np.array([goal.threshold or 0])
    certain = np.where(_whole(limits * count) / count >= limits, floors, bar + hair / 10)
    high, low = np.ascontiguousarray(votes + doubt), np.ascontiguousarray(votes - doubt)
    return Scores(replace(conditions, floors=floors, sure=certain), high, low, count)


def _whole(votes: Floats) -> Floats:
    return np.asarray(np.round(votes * _FINEST_SHARE) / _FINEST_SHARE)
