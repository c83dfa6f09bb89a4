"""Measures of counterfactuals, ours or any other tool's."""

import math
from dataclasses import dataclass

import numpy as np

from butfor._tabular.arrays import Floats, differs
from butfor._tabular.problem import Problem
from butfor._tabular.reference.neighbours import core_of, nearest_cases
from butfor._tabular.reference.sample import Reference


@dataclass(frozen=True)
class TableMetrics:
    """The measures of one row's answers. Those of no answers are NaN."""

    count: int
    validity: float
    """The share that the model gives the target."""
    proximity: float
    """The mean Gower distance from the row."""
    sparsity: float
    """The mean number of changed features."""
    diversity: float
    """The mean Gower distance between two answers; 0 for a single one."""
    case_distance: float
    """The mean Gower distance to the nearest real accepted row."""
    centrality: float
    """The mean of Eq. 4; higher is nearer to the middle of the accepted rows."""
    data_fidelity: float | None = None
    """The mean of Eq. 2, where it was asked for."""


def measure(problem: Problem, points: Floats, fidelity: Floats | None) -> TableMetrics:
    """Measure answers for the first row of a problem, whose other rows are the answers."""
    reference, origin, wanted = problem.reference, problem.origins[0], int(problem.wanted[0])
    if not len(points):
        return TableMetrics(0, *[math.nan] * 6)
    schema, owner = reference.schema, np.arange(1, len(points) + 1)
    accepted = reference.goal.accepts(
        problem.ask(points, owner, predict=True), problem.wanted[owner]
    )
    pairs = len(points) * (len(points) - 1)
    cases = reference.points[nearest_cases(reference, wanted, points, 1)]
    return TableMetrics(
        count=len(points),
        validity=float(accepted.mean()),
        proximity=float(schema.distance(points, origin).mean()),
        sparsity=float(differs(points, origin).sum(axis=1).mean()),
        diversity=float(schema.distance(points[:, None], points).sum() / max(pairs, 1)),
        case_distance=float(schema.distance(points[:, None], cases).mean())
        if cases.size
        else math.nan,
        centrality=float(centrality(reference, wanted, points).mean()),
        data_fidelity=None if fidelity is None else float(fidelity.mean()),
    )


def centrality(reference: Reference, wanted: int, points: Floats) -> Floats:
    """Eq. 4: over the rows nearest the centroid, their distance to it over that to the point."""
    core = core_of(reference, wanted)
    if core is None:
        return np.full(len(points), np.nan)
    near = reference.points[core.rows]
    to_centre = reference.schema.distance(near, core.centre)
    to_point = reference.schema.distance(near, points[:, None])
    # As printed, a point that equals one of those rows scores infinity. Its term counts as 1.
    ratios = np.divide(to_centre, to_point, out=np.ones_like(to_point), where=to_point > 0)
    return np.asarray(ratios.mean(axis=1))
