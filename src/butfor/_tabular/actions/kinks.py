"""Moves that go against the model's own trend, such as "raise your debt"."""

from collections.abc import Iterator, Sequence

import numpy as np

from butfor._report.terms import Terms
from butfor._tabular.actions.applying import Plan, Step, after_step
from butfor._tabular.arrays import Floats
from butfor._tabular.problem import Problem

_ENDS = (0.1, 0.9)
_CLEARLY = 2
"""The other way must be the better one for this many times as many rows."""


def notes_on_kinks(problem: Problem, plans: Sequence[Plan], terms: Terms) -> Iterator[str]:
    schema = problem.reference.schema
    moves: dict[tuple[int, int], int] = {}
    for number, plan in enumerate(plans, 1):
        for step in plan:
            if schema.is_number[step.feature] and (way := _way(problem, step)):
                moves.setdefault((step.feature, way), number)
    for (feature, way), number in moves.items():
        gains = way * _gains_of_a_high_value(problem, feature)
        if (gains < 0).sum() > _CLEARLY * (gains > 0).sum():
            verb, other, rule = (
                ("raises", "lower", "only_decrease")
                if way > 0
                else ("lowers", "higher", "only_increase")
            )
            yield (
                f"Action {number} {verb} {terms.label(schema.features[feature].name)}, though "
                f"the model mostly favours a {other} one. If that is no advice to give, list the "
                f"column in {rule}."
            )


def _way(problem: Problem, step: Step) -> int:
    """1 if the step raises its number, -1 if it lowers it, and 0 if it does both or neither."""
    moved = after_step(problem, step) - problem.origins[:, step.feature]
    return int((moved > 0).any()) - int((moved < 0).any())


def _gains_of_a_high_value(problem: Problem, feature: int) -> Floats:
    """Over a low one, for each row whose rules let it go both ways."""
    reference = problem.reference
    known = reference.schema.quantities(reference.points[:, feature], feature)
    if np.isnan(known).all():
        return np.zeros(0)
    ends = np.nanquantile(known, _ENDS, method="nearest")
    lows = after_step(problem, Step(feature, "at_most", float(ends[0])))
    highs = after_step(problem, Step(feature, "at_least", float(ends[1])))
    own = problem.origins[:, feature]
    if not len(rows := np.flatnonzero((lows < own) & (own < highs))):
        return np.zeros(0)
    points = np.tile(problem.origins[rows], (2, 1))
    points[:, feature] = np.append(lows[rows], highs[rows])
    low, high = problem.margins(points, np.tile(rows, 2)).reshape(2, -1)
    return np.asarray(high - low)
