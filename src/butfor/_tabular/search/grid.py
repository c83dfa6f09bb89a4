"""The values that each row tries for each feature."""

from dataclasses import dataclass

import numpy as np

from butfor._tabular.arrays import Floats, Ints
from butfor._tabular.data.columns import Feature
from butfor._tabular.problem import Problem

_MOST_LEVELS = 512


@dataclass(frozen=True)
class Ladder:
    feature: Ints
    """Each lane's feature. A category with many levels has several lanes."""
    values: Floats
    """By row, lane and slot; rising, with NaN at the end."""


def ladder_for(problem: Problem, rungs: int, fineness: float) -> Ladder:
    """For a number, `rungs` values each way, closer together near its own; else every level."""
    limits, width = problem.limits, 2 * rungs
    shares = (np.arange(1, rungs + 1) / rungs) ** 1.7
    features, blocks = [], []
    for position, feature in enumerate(problem.reference.schema.features):
        if feature.kind == "number":
            bounds = limits.low[:, position], limits.high[:, position]
            block = _rungs(feature, limits.origins[:, position], *bounds, shares)[:, None]
        else:
            size = min(len(feature.levels), _MOST_LEVELS)
            codes = np.arange(-(-size // width) * width, dtype=float)
            codes[size:] = np.nan
            block = np.broadcast_to(
                codes.reshape(-1, width), (len(problem), len(codes) // width, width)
            )
        features += [position] * block.shape[1]
        blocks.append(block)
    lane_feature, rows = np.array(features), np.arange(len(problem))[:, None, None]
    values = np.concatenate(blocks, axis=1)
    values = limits.snap(rows, lane_feature[:, None], values, fineness, outward=True)
    return Ladder(lane_feature, tidy(values, limits.origins[:, lane_feature, None]))


def _rungs(feature: Feature, own: Floats, low: Floats, high: Floats, shares: Floats) -> Floats:
    """Steps measured half in range and half in rank, so that a skewed feature is covered too."""
    far = 1e4 * feature.span
    knots = np.concatenate([[feature.low - far], feature.quantiles, [feature.high + far]])
    ranks = np.clip(np.arange(-1, len(knots) - 1) / (len(knots) - 3), 0, 1)
    places = (knots - feature.low) / feature.span + ranks
    start = np.where(np.isnan(own), knots[len(knots) // 2], own).clip(low, high)
    here, *ends = np.interp(np.array([start, low, high]), knots, places)[:, :, None]
    values = np.interp(np.hstack([here + (end - here) * shares for end in ends]), places, knots)
    values[:, len(shares) - 1], values[:, -1] = low, high
    # A value outside its range first tries the nearer end of it.
    values[:, 0] = np.where(start == own, values[:, 0], start)
    return np.asarray(values)


def tidy(values: Floats, current: Floats) -> Floats:
    """Lanes in rising order, without repeats and without the current value."""
    values = np.sort(np.where(values == current, np.nan, values), axis=-1)
    values[..., 1:][values[..., 1:] == values[..., :-1]] = np.nan
    return np.sort(values, axis=-1)
