"""Finding real accepted rows: those near a point, and those at the centre of them all."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from butfor._tabular.arrays import Floats, Ints
from butfor._tabular.reference.sample import Reference

CENTRAL_ROWS = 10
"""The n of Eq. 4, which the paper leaves open."""


def nearest_cases(
    reference: Reference,
    wanted: int,
    points: Floats,
    most: int,
    *,
    weights: Floats | None = None,
    few: bool = False,
) -> Ints:
    """For each point, the positions of the nearest success stories by Gower distance."""
    cases = reference.cases(wanted, few=few)
    numbers, levels = reference.cached(
        ("split cases", wanted, few), lambda: _split(reference, reference.points[cases])
    )
    is_number = reference.schema.is_number
    nearest = np.empty((len(points), min(most, len(cases))), np.intp)
    if not len(cases):
        return nearest
    own_numbers, own_levels = _split(reference, points)
    for line in range(len(points)):
        weight = np.ones(points.shape[1]) if weights is None else weights[line]
        distance = cdist(own_numbers[line, None], numbers, "cityblock", w=weight[is_number])[0]
        distance += (levels != own_levels[line]) @ weight[~is_number]
        near = np.argpartition(distance, nearest.shape[1] - 1)[: nearest.shape[1]]
        nearest[line] = cases[near[np.argsort(distance[near], kind="stable")]]
    return nearest


def _split(reference: Reference, points: Floats) -> tuple[Floats, Ints]:
    """Scaled numbers, in which a missing value lies below the range, and the codes of the rest."""
    schema = reference.schema
    points = schema.quantities(points)
    lows = np.array([feature.low for feature in schema.features])
    numbers = np.nan_to_num(((points - lows) / schema.span)[:, schema.is_number], nan=-0.5)
    levels = np.nan_to_num(points[:, ~schema.is_number], nan=-2).astype(np.int32)
    return np.ascontiguousarray(numbers), levels


@dataclass(frozen=True)
class Centre:
    """The middle of the accepted rows."""

    point: Floats
    """Each number's mean and each category's commonest level."""
    rows: Ints
    """The real rows nearest to the centre, nearest first."""


def centre_of(reference: Reference, wanted: int) -> Centre | None:
    def find() -> Centre | None:
        points = reference.schema.quantities(reference.points[reference.cases(wanted)])
        if not len(points):
            return None
        centre = np.full(points.shape[1], np.nan)
        for position, values in enumerate(points.T):
            known = values[~np.isnan(values)]
            if len(known) and reference.schema.is_number[position]:
                centre[position] = known.mean()
            elif len(known):
                levels, counts = np.unique(known, return_counts=True)
                centre[position] = levels[counts.argmax()]
        return Centre(centre, nearest_cases(reference, wanted, centre[None], CENTRAL_ROWS)[0])

    return reference.cached(("centre", wanted), find)
