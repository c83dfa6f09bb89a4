"""Measures of counterfactuals, ours or any other tool's."""

import math
from dataclasses import dataclass

import numpy as np

from butfor._tabular.arrays import Floats, differs
from butfor._tabular.problem import Problem
from butfor._tabular.reference.neighbours import centre_of, nearest_cases
from butfor._tabular.reference.sample import Reference


@dataclass(frozen=True)
class TableMetrics:
    """The measures of one row's answers, from `TabularExplainer.measure`. Those of none are NaN.

    Attributes:
        count: How many answers there are.
        validity: The share that the model gives the target.
        proximity: The mean Gower distance from the row.
        sparsity: The mean number of changed features.
        diversity: The mean Gower distance between two answers; 0 for a single one.
        case_distance: The mean Gower distance to the nearest real accepted row.
        centrality: The mean of T-COL's Eq. 4; higher is more like the typical accepted row.
        data_fidelity: The mean of T-COL's Eq. 2, where it was asked for.

    Example:
        >>> import pandas as pd
        >>> data = pd.DataFrame({"income": range(100)})
        >>> explainer = butfor.TabularExplainer(lambda rows: rows.income >= 50, data, True)
        >>> explainer.measure({"income": 17}, [{"income": 50}]).proximity == 33 / 99
        True
    """

    count: int
    validity: float
    proximity: float
    sparsity: float
    diversity: float
    case_distance: float
    centrality: float
    data_fidelity: float | None = None


def measure(problem: Problem, points: Floats, fidelity: Floats | None) -> TableMetrics:
    """Measure answers for the first row of a problem, whose other rows are the answers."""
    reference, origin, wanted = problem.reference, problem.origins[0], int(problem.wanted[0])
    if not len(points):
        return TableMetrics(0, *[math.nan] * 6)
    schema, owner = reference.schema, np.arange(1, len(points) + 1)
    accepted = reference.goal.accepts(
        problem.call_model(points, owner, predict=True), problem.wanted[owner]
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
    centre = centre_of(reference, wanted)
    if centre is None:
        return np.full(len(points), np.nan)
    near = reference.points[centre.rows]
    to_centre = reference.schema.distance(near, centre.point)
    to_point = reference.schema.distance(near, points[:, None])
    # As printed, a point that equals one of those rows scores infinity. Its term counts as 1.
    ratios = np.divide(to_centre, to_point, out=np.ones_like(to_point), where=to_point > 0)
    return np.asarray(ratios.mean(axis=1))
