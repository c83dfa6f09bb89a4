"""The values that each row tries for each feature."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from butfor._tabular.arrays import Floats, Ints
from butfor._tabular.data.columns import Feature
from butfor._tabular.problem import Problem

_MOST_LEVELS = 512
"""A category's levels past this many are reached only through real cases, to bound a round."""

_CROWDING = 1.7
"""Step i of n goes (i / n) to this power of the way, since most answers are small moves."""

_FAR = 1e4
"""How many times the data's range a user's range can reach beyond it, and be spaced evenly."""


@dataclass(frozen=True)
class Grid:
    feature: Ints
    """Each scan's feature. A category with many levels has several scans."""
    values: Floats
    """By row, scan and slot; rising, with NaN at the end."""


def grid_for(problem: Problem, steps: int, fineness: float) -> Grid:
    """For a number, `steps` values each way, closer together near its own; else every level."""
    bounds, width = problem.bounds, 2 * steps
    shares = (np.arange(1, steps + 1) / steps) ** _CROWDING
    features, blocks = [], []
    for position, feature in enumerate(problem.reference.schema.features):
        if feature.kind == "number":
            ends = bounds.low[:, position], bounds.high[:, position]
            own = bounds.schema.quantities(bounds.origins[:, position], position)
            scale = problem.reference.cached(("scale", position), partial(_scale, feature))
            block = _steps(*scale, own, *ends, shares)[:, None]
        else:
            size = min(len(feature.levels), _MOST_LEVELS)
            codes = np.arange(-(-size // width) * width, dtype=float)
            codes[size:] = np.nan
            block = np.broadcast_to(
                codes.reshape(-1, width), (len(problem), len(codes) // width, width)
            )
        features += [position] * block.shape[1]
        blocks.append(block)
    scan_feature, rows = np.array(features), np.arange(len(problem))[:, None, None]
    values = np.concatenate(blocks, axis=1)
    values = bounds.snap(rows, scan_feature[:, None], values, fineness, outward=True)
    return Grid(scan_feature, tidy(values, bounds.origins[:, scan_feature, None]))


def _scale(feature: Feature) -> tuple[Floats, Floats]:
    """Values and their places, half in range and half in rank, so that a skewed one is covered."""
    far = _FAR * feature.span
    knots = np.concatenate([[feature.low - far], feature.quantiles, [feature.high + far]])
    ranks = np.clip(np.arange(-1, len(knots) - 1) / (len(knots) - 3), 0, 1)
    return knots, (knots - feature.low) / feature.span + ranks


def _steps(
    knots: Floats, places: Floats, own: Floats, low: Floats, high: Floats, shares: Floats
) -> Floats:
    start = np.where(np.isnan(own), knots[len(knots) // 2], own).clip(low, high)
    at = np.interp(np.array([start, low, high]), knots, places).T[:, :, None]
    steps = at[:, :1] + (at[:, 1:] - at[:, :1]) * shares
    values = np.interp(steps.reshape(len(own), 2 * len(shares)), places, knots)
    values[:, len(shares) - 1], values[:, -1] = low, high
    # A value outside its range first tries the nearer end of it.
    values[:, 0] = np.where(start == own, values[:, 0], start)
    return np.asarray(values)


def tidy(values: Floats, current: Floats) -> Floats:
    """Scans in rising order, without repeats and without the current value."""
    values = np.sort(np.where(values == current, np.nan, values), axis=-1)
    values[..., 1:][values[..., 1:] == values[..., :-1]] = np.nan
    return np.sort(values, axis=-1)
