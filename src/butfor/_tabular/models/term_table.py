"""A linear model's terms in flat arrays: a copy that a search can ask as it asks a forest."""

import numpy as np

from butfor._tabular.arrays import Floats, Ints
from butfor._tabular.models.additive import Additive, Term
from butfor._tabular.models.links import linked


class TermTable:
    """One changed value costs one term, however many columns the table has."""

    def __init__(self, additive: Additive) -> None:
        self._intercept, self._link = additive.intercept, additive.link
        zeros = np.zeros(len(additive.intercept))
        unread = Term(zeros, np.zeros(0), zeros[None], zeros, is_number=True)
        terms = [term or unread for term in additive.terms]
        self._slope = np.array([term.slope for term in terms])
        self._is_category = np.array([not term.is_number for term in terms])
        self._edges = {at: term.edges for at, term in enumerate(terms) if len(term.edges)}
        # Each feature's lines: one for a missing value, and then its bins or levels.
        self._table = np.vstack([line for term in terms for line in (term.missing, term.table)])
        self._start = np.cumsum([0, *(1 + len(term.table) for term in terms[:-1])])

    def outputs(self, points: Floats) -> Floats:
        return linked(self._link, self._sums(points))

    def sweep(self, points: Floats, point: Ints, feature: Ints, values: Floats) -> Floats:
        """The outputs with `feature[i]` of `points[point[i]]` set to each of `values[i]`."""
        now = points[point, feature, None]
        both = np.hstack([now, np.where(np.isnan(values), now, values)])
        added = self._added(feature[:, None], both)
        sums = (self._sums(points)[point, None] - added[:, :1]) + added[:, 1:]
        return linked(self._link, sums.reshape(-1, len(self._intercept)))

    def _sums(self, points: Floats) -> Floats:
        added = self._added(np.arange(points.shape[1]), points)
        return np.asarray(self._intercept + added.sum(axis=1))

    def _added(self, feature: Ints, values: Floats) -> Floats:
        """The arguments broadcast, and the result has one more axis, over the sums."""
        is_known = ~np.isnan(values)
        known = np.where(is_known, values, 0)
        line = (known * self._is_category[feature]).astype(np.intp)
        for position, edges in self._edges.items():
            here = np.broadcast_to(feature == position, values.shape)
            line[here] = np.searchsorted(edges, known[here])
        lines = self._table[self._start[feature] + (line + 1) * is_known]
        return np.asarray(lines + known[..., None] * self._slope[feature])
