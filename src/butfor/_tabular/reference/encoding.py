"""T-COL's encoding: target encoding, then z-scores, then rows scaled to unit length."""

import numpy as np

from butfor._tabular.arrays import Bools, Floats
from butfor._tabular.data.schema import Schema
from butfor._tabular.reference.sample import MOST_ROWS, Reference

_FEW_ROWS = 2000


class Encoding:
    """Fitted on reference points and on which of them have the target."""

    def __init__(self, schema: Schema, points: Floats, has_target: Bools) -> None:
        prior = has_target.mean()
        self._rates: dict[int, Floats] = {}
        for position in np.flatnonzero(~schema.is_number):
            # The last place serves gaps, and levels that only a query has.
            size = len(schema.features[position].levels) + 1
            codes = np.nan_to_num(points[:, position], nan=-1).astype(np.intp) % size
            hits = np.bincount(codes, has_target, size)
            self._rates[int(position)] = (hits + prior) / (np.bincount(codes, None, size) + 1)
        encoded = np.ma.masked_invalid(self._target_encoded(points))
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
        """A gap in a number counts as the mean."""
        scores = (self._target_encoded(points) - self._mean) / self._deviation
        return np.where(np.isnan(scores), 0.0, scores)

    def __call__(self, points: Floats) -> Floats:
        scores = self.z_scores(points)
        return np.asarray(scores / np.maximum(np.linalg.norm(scores, axis=1, keepdims=True), 1e-12))


def encoding_for(reference: Reference, wanted: int, *, few: bool = False) -> Encoding:
    """The encoding for one target. With `few`, it is fitted on a small sample."""
    rows = _FEW_ROWS if few else MOST_ROWS
    return reference.kept(
        ("encoding", wanted, rows),
        lambda: Encoding(reference.schema, reference.points[:rows], reference.truths(wanted, rows)),
    )
