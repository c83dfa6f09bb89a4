"""What an exact search has shown about one row."""

from dataclasses import dataclass

import numpy as np

from butfor._tabular.arrays import Bools, Floats, Ints
from butfor._tabular.problem import Problem
from butfor._tabular.search.exact.domains import ROUNDING

CLOSE_ENOUGH = 1e-5
"""An answer is optimal if it is above the bound by no more than this share of the range of each
continuous number that it changes. That covers rounding, and a model in single precision."""

_SAME_STEP = 1e-8
"""The same for any other column, where only the arithmetic of efforts needs room."""

_NOISE = 1e-8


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
    looser: "Finding | None" = None
    """What holds without the first caveat, which an answer may turn out to contradict."""

    @property
    def strength(self) -> tuple[float, float]:
        """Greater for the finding that rules out more."""
        return np.inf if self.bound == np.inf else self.changes or 0, self.bound

    def is_met_by(self, changed: Bools, effort: float, leeway: Floats) -> bool:
        """Whether an answer with these changes and this effort is optimal."""
        fewest = self.changes is None or changed.sum() == self.changes
        return bool(fewest and effort <= self.bound + leeway[changed].sum())

    def is_refuted_by(self, changed: Bools, effort: float) -> bool:
        """Whether an answer does what this finding rules out, which no sound finding allows."""
        if self.changes is None or self.bound == np.inf or changed.sum() == self.changes:
            return effort < self.bound * (1 - _NOISE) - _NOISE
        return bool(changed.sum() < self.changes)


Findings = dict[int, Finding]
"""By row."""


def leeway(problem: Problem, row: int) -> Floats:
    """For each column that an optimal answer changes, the effort that it may have to spare."""
    bounds, schema = problem.bounds, problem.reference.schema
    reach = np.maximum(schema.span, bounds.high[row] - bounds.low[row])
    unit = np.where(bounds.step[row] > 0, bounds.step[row], schema.unit)
    share = np.where(schema.is_number & (unit < ROUNDING * reach), CLOSE_ENOUGH, _SAME_STEP)
    # A move that is priced to forbid it must not excuse any effort on the others.
    cost = bounds.cost[row].copy()
    for position, table in bounds.rule_sets[bounds.rule_set[row]].move_costs.items():
        cost[position] = table.min()
    return np.asarray(share * cost / (schema.size if problem.effort_kind == "range" else 1))


def below_the_copy(problem: Problem, values: Floats) -> Bools:
    """Which of a point's numbers a logarithm or a root of the Pipeline would turn into NaN."""
    copy, below = problem.forest or problem.reference.additive, np.zeros(len(values), bool)
    for position, least in copy.least.items() if copy else ():
        below[position] = values[position] < least
    return below


def model_accepts(problem: Problem, points: Floats, owner: Ints) -> Bools:
    """The word of the user's own model, with its own way of settling a tie."""
    if not len(points):
        return np.zeros(0, bool)
    predictions = problem.call_model(points, owner, predict=True)
    return problem.reference.goal.accepts(predictions, problem.wanted[owner])


def are_answers(problem: Problem, points: Floats, owner: Ints) -> Bools:
    """Which points all models accept and every check allows."""
    passed = problem.passes_checks(points, owner)
    passed[passed] = model_accepts(problem, points[passed], owner[passed])
    passed[passed] = problem.accepted_by_others(points[passed], owner[passed])
    return passed
