"""What an exact search has shown about one row."""

from dataclasses import dataclass

import numpy as np

from butfor._tabular.arrays import Bools, Floats, Ints
from butfor._tabular.problem import Problem

_CLOSE_ENOUGH = 1e-5
"""An answer is optimal if it is above the bound by no more than this share of the range of each
column that it changes. That covers rounding, and a model that computes in single precision."""


@dataclass(frozen=True)
class Finding:
    """No accepted point has fewer than `changes` changes, nor takes less effort than `bound`.

    Where the fewest changes come first, `bound` is about the points with just that many.
    """

    bound: float = 0.0
    """Infinite where no point is accepted at all."""
    changes: int | None = None
    point: Floats | None = None
    """The best point that was met. The model has yet to confirm it."""
    caveats: tuple[str, ...] = ()
    """What this finding assumes beyond the usual."""


def leeway(problem: Problem, row: int) -> Floats:
    """For each column that an optimal answer changes, the effort that it may have to spare."""
    columns = problem.reference.schema.size if problem.effort_kind == "range" else 1
    return np.asarray(_CLOSE_ENOUGH * problem.bounds.cost[row] / columns)


def model_accepts(problem: Problem, points: Floats, owner: Ints) -> Bools:
    """The word of the user's own model, with its own way of settling a tie."""
    if not len(points):
        return np.zeros(0, bool)
    predictions = problem.call_model(points, owner, predict=True)
    return problem.reference.goal.accepts(predictions, problem.wanted[owner])
