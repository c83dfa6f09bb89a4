"""Effort: how much a change asks of a person. It adds over features, and grows with the move."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from butfor._tabular.arrays import Floats, Ints
from butfor._tabular.constraints.bounds import Bounds
from butfor._tabular.data.columns import is_single_precision
from butfor._tabular.data.schema import Schema
from butfor._tabular.models.trees.kernels import Array, lean

EffortKind = Literal["percentile", "range"]
EFFORTS: Sequence[EffortKind] = ("percentile", "range")

_SWITCH = 0.5
"""A changed category, or a number in place of a missing value or a special code, counts as
passing half of the population."""

_STATED = 1e-6
"""Numbers with no finer a last place than this were stated in decimals, and often repeat."""


class Percentiles:
    """Where values stand among the reference rows: the share below, and half of the share equal."""

    def __init__(self, schema: Schema, points: Floats) -> None:
        values, below = [], []
        for position, column in enumerate(schema.quantities(points).T):
            feature = schema.features[position]
            known = (feature.kind == "number") & (column >= feature.low) & (column <= feature.high)
            distinct, counts = np.unique(column[known], return_counts=True)
            values.append(np.append(distinct, np.inf))
            below.append(np.append(0, counts.cumsum()) / max(counts.sum(), 1))
        self._is_single = np.array(
            [
                f.unit >= _STATED and is_single_precision(schema.dtypes[f.name])
                for f in schema.features
            ]
        )
        self._starts = np.cumsum([0, *map(len, values)])
        self._values, self._below = np.concatenate(values), np.concatenate(below)

    def __call__(self, feature: Ints, values: Floats) -> Floats:
        """The arguments broadcast. NaN stays NaN."""
        shape = np.broadcast_shapes(np.shape(feature), np.shape(values))
        features, ranks = np.empty(shape, np.int64), np.empty(shape)
        features[...], ranks[...] = feature, values
        if self._is_single.any():  # A suggested 0.1 must rank with the data's, once stored.
            with np.errstate(over="ignore"):
                ranks = np.where(self._is_single[features], ranks.astype(np.float32), ranks)
        _rank(self._starts, self._values, self._below, features.reshape(-1), ranks.reshape(-1))
        return ranks


@lean
def _rank(starts: Array, known: Array, below: Array, features: Array, values: Array) -> None:
    for i in range(len(values)):
        value, first, last = values[i], starts[features[i]], starts[features[i] + 1] - 1
        if np.isfinite(value):
            while first < last:
                middle = (first + last) >> 1
                less = np.int64(known[middle] < value)
                first += (middle + 1 - first) * less
                last = middle + (last - middle) * less
            values[i] = (below[first] + below[first + (known[first] == value)]) / 2


def effort_of(
    bounds: Bounds, percentiles: Percentiles | None, owner: Ints, feature: Ints, values: Floats
) -> Floats:
    """The effort of moving each owner's feature to a value. The arguments broadcast.

    Without `percentiles`, a move counts its share of the Gower distance. With them, a number's
    move counts the larger of its shift in percentile and its share of the range, since percentiles
    alone would make the far tail free. Either is multiplied by the user's cost.
    """
    schema, own = bounds.schema, bounds.origins[owner, feature]
    moved = schema.apart(values, own, feature)
    own, values = schema.quantities(own, feature), schema.quantities(values, feature)
    if percentiles is None:
        moved = moved / schema.size
    else:
        shift = np.abs(percentiles(feature, values) - percentiles(feature, own))
        is_switch = ~schema.is_number[feature] | np.isnan(shift)
        moved = np.where(is_switch, _SWITCH, np.maximum(moved, shift)) * (moved > 0)
    return np.asarray(moved * _costs(bounds, owner, feature, own, values))


def _costs(bounds: Bounds, owner: Ints, feature: Ints, own: Floats, values: Floats) -> Floats:
    costs = bounds.cost[owner, feature]
    for number, rules in enumerate(bounds.rule_sets):
        for position, table in rules.move_costs.items():
            here = (bounds.rule_set[owner] == number) & (feature == position)
            if bounds.schema.is_number[position]:
                by_move = np.where(values < own, table[0], table[1])
            else:
                # The table's last line and column stand for a missing or unknown level.
                before, after = (
                    np.where(here & (codes >= 0), codes, -1).astype(np.intp)
                    for codes in (own, values)
                )
                by_move = table[before, after]
            costs = np.where(here, by_move, costs)
    return np.asarray(costs)
