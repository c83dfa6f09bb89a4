"""Points as plain numbers, for T-COL and for the small models of our own."""

import numpy as np

from butfor._tabular.arrays import Bools, Floats
from butfor._tabular.data.schema import Schema
from butfor._tabular.reference.sample import FEW_ROWS, MOST_ROWS, Reference

_MOST_LEVELS = 30
"""A category's rarer levels get no one-hot column, which keeps the small models small."""


class Encoding:
    """T-COL's: target encoding, then z-scores, then rows scaled to unit length."""

    def __init__(self, schema: Schema, points: Floats, has_target: Bools) -> None:
        self._schema = schema
        prior = has_target.mean()
        self._rates: dict[int, Floats] = {}
        for position in np.flatnonzero(~schema.is_number):
            # The last place serves missing values, and levels that only a query has.
            size = len(schema.features[position].levels) + 1
            codes = np.nan_to_num(points[:, position], nan=-1).astype(np.intp) % size
            hits = np.bincount(codes, has_target, size)
            self._rates[int(position)] = (hits + prior) / (np.bincount(codes, None, size) + 1)
        encoded = np.ma.masked_invalid(self._target_encoded(schema.quantities(points)))
        self._mean = encoded.mean(axis=0).filled(0)
        deviation = encoded.std(axis=0).filled(0)
        self._deviation = np.where(deviation > 1e-12 * np.abs(self._mean), deviation, np.inf)

    def _target_encoded(self, points: Floats) -> Floats:
        encoded = points.copy()
        for position, rates in self._rates.items():
            codes = points[:, position]
            encoded[:, position] = rates[np.where(codes >= 0, codes, -1).astype(np.intp)]
        return encoded

    def z_scores(self, points: Floats) -> Floats:
        """A missing value in a number counts as the mean. Special codes keep their place."""
        scores = (self._target_encoded(points) - self._mean) / self._deviation
        return np.where(np.isnan(scores), 0.0, scores)

    def __call__(self, points: Floats) -> Floats:
        scores = self.z_scores(self._schema.quantities(points))
        return np.asarray(scores / np.maximum(np.linalg.norm(scores, axis=1, keepdims=True), 1e-12))


class Embedding:
    """Points as z-scores and one-hot columns, for models that need plain numbers."""

    def __init__(self, reference: Reference) -> None:
        schema, points = reference.schema, reference.points
        self._schema = schema
        usable = np.array([not feature.frozen for feature in schema.features])
        self._numbers = np.flatnonzero(schema.is_number & usable)
        numbers = np.ma.masked_invalid(schema.quantities(points)[:, self._numbers])
        self._mean = numbers.mean(axis=0).filled(0)
        self._deviation = numbers.std(axis=0).filled(0)
        self._deviation[self._deviation == 0] = 1
        pairs = [(at, code) for at in self._numbers for code in schema.features[at].special]
        for position in np.flatnonzero(~schema.is_number & usable):
            levels, counts = np.unique(points[:, position], return_counts=True)
            pairs += [(position, level) for level in levels[np.argsort(-counts)[:_MOST_LEVELS]]]
        self._positions = np.array([position for position, _ in pairs], np.intp)
        self._levels = np.array([level for _, level in pairs])

    def __call__(self, points: Floats) -> Floats:
        numbers = self._schema.quantities(points)[:, self._numbers]
        scores = np.nan_to_num((numbers - self._mean) / self._deviation)
        return np.hstack([scores, points[:, self._positions] == self._levels])


def encoding_for(reference: Reference, wanted: int, *, few: bool = False) -> Encoding:
    """The encoding for one target. With `few`, it is fitted on a small sample."""
    rows = FEW_ROWS if few else MOST_ROWS
    return reference.cached(
        ("encoding", wanted, rows),
        lambda: Encoding(reference.schema, reference.points[:rows], reference.truths(wanted, rows)),
    )
