"""Refits of any other model: they scatter about its own output, as those of a regression would.

A linear model's variance at a point is the noise of one row, over the number of rows, times the
point's leverage. A model that is not linear scatters more, by a share of how far it strays from
its best straight line: what it has bent to, a refit may not.
"""

import numpy as np
import pandas as pd

from butfor._tabular.arrays import Floats, Ints
from butfor._tabular.goal import ClassGoal
from butfor._tabular.problem import Problem, Scans
from butfor._tabular.reference.encoding import Embedding
from butfor._tabular.reference.sample import FEW_ROWS, Reference
from butfor._tabular.survival.outlook import Outlook

_BENDING = 0.7
"""The share of a model's departure from a line that refits do not repeat."""

_SURE = 6.0
"""Log-odds beyond this say nothing more about the boundary, and a line is not fitted to them."""

_LEAST_DOUBT = 0.02
"""The least mean of p(1 - p). Regularisation keeps a model of cleanly parted classes steady."""

_PRIOR_ROWS = 5
"""A usual penalty on the weights is worth about this many rows of a level."""

_LEAST_SCATTER = 1e-9


class Leverage:
    """How unusual each value is among the reference rows, features taken one at a time."""

    def __init__(self, reference: Reference) -> None:
        schema, additive = reference.schema, reference.additive
        points = reference.points[:FEW_ROWS]
        numbers = np.ma.masked_invalid(schema.quantities(points))
        self._schema, self._mean = schema, numbers.mean(axis=0).filled(0)
        variance = numbers.var(axis=0).filled(0)
        self._precision = np.where(schema.is_number & (variance > 0), 1 / (variance + 1e-300), 0)
        self._groups: dict[int, tuple[Floats, Floats]] = {}
        """For a category or a binned number: the edges, and the leverage between them."""
        for position, feature in enumerate(schema.features):
            term = additive.terms[position] if additive else None
            if feature.frozen or (additive and term is None):
                self._precision[position] = 0
            elif feature.kind == "category" or (term is not None and len(term.edges)):
                is_binned = term is not None and term.is_number
                edges = term.edges if term and is_binned else np.arange(len(feature.levels)) + 0.5
                sizes = np.bincount(
                    np.searchsorted(edges, points[:, position]), None, len(edges) + 1
                )
                self._groups[position] = edges, (len(points) - sizes) / (sizes + _PRIOR_ROWS)
                self._precision[position] *= term is not None and term.slope.any()

    def __call__(self, feature: Ints, values: Floats) -> Floats:
        """The arguments broadcast."""
        apart = np.nan_to_num(self._schema.quantities(values, feature) - self._mean[feature])
        leverage = apart**2 * self._precision[feature]
        for position, (edges, by_group) in self._groups.items():
            here = np.broadcast_to(feature == position, values.shape)
            leverage[here] += by_group[np.searchsorted(edges, values[here])]
        return np.asarray(leverage)

    def total(self, points: Floats) -> Floats:
        return np.asarray(1 + self(np.arange(points.shape[1]), points).sum(axis=1))


class SmoothRetraining:
    is_calibrated = True

    def __init__(self, reference: Reference, wanted: int) -> None:
        self._goal, self._leverage = reference.goal, Leverage(reference)
        outputs, points = reference.outputs(FEW_ROWS), reference.points[:FEW_ROWS]
        if isinstance(self._goal, ClassGoal):
            chance = outputs[:, wanted]
            noise = 1 / max(float(np.nanmean(chance * (1 - chance))), _LEAST_DOUBT)
            seen = self._goal.lead(outputs, wanted, log_odds=True)
            usable = np.abs(seen) < _SURE
        else:
            seen, usable = outputs[:, 0], np.isfinite(outputs[:, 0])
            noise = _residual_variance(seen, reference.labels)
        self._sampling = noise / reference.size
        self._bending = 0.0
        if reference.additive is None:
            table = Embedding(reference)(points[usable])
            self._bending = _BENDING**2 * _unexplained_variance(table, seen[usable])
        usual = self._bending + self._sampling * float(np.median(self._leverage.total(points)))
        self._usual = max(usual**0.5, _LEAST_SCATTER)

    def survival(self, points: Floats, margin: Floats) -> Floats:
        return self._outlook(margin, self._leverage.total(points))[1].survival

    def outlook(self, problem: Problem, points: Floats, owner: Ints) -> tuple[Floats, Outlook]:
        return self._outlook(problem.margins(points, owner), self._leverage.total(points))

    def sweep(
        self, problem: Problem, points: Floats, owner: Ints, scans: Scans
    ) -> tuple[Floats, Outlook]:
        now = self._leverage(scans.feature, points[scans.point, scans.feature])
        rest = self._leverage.total(points)[scans.point] - now
        moved = self._leverage(scans.feature[:, None], scans.values)
        return self._outlook(problem.sweep(points, owner, scans), rest[:, None] + moved)

    def _outlook(self, margin: Floats, leverage: Floats) -> tuple[Floats, Outlook]:
        scatter = np.sqrt(self._bending + self._sampling * leverage) + _LEAST_SCATTER
        return margin, Outlook(self._goal.lead_at(margin) / self._usual, scatter / self._usual)


def _residual_variance(predictions: Floats, labels: np.ndarray | None) -> float:
    """Without numbers for labels, the errors are taken to be half as wide as the predictions."""
    if labels is not None:
        truths = pd.to_numeric(pd.Series(labels[: len(predictions)]), errors="coerce")
        if np.isfinite(variance := float((truths - predictions).var())):
            return variance
    return float(np.nanvar(predictions)) / 4


def _unexplained_variance(table: Floats, values: Floats) -> float:
    """What is left of the values after their least-squares line."""
    if not len(values):
        return 0.0
    table, values = table - table.mean(axis=0), values - values.mean()
    gram = table.T @ table + 1e-6 * np.eye(table.shape[1])
    residuals = values - table @ np.linalg.solve(gram, table.T @ values)
    return float(residuals @ residuals) / max(len(values) - table.shape[1], len(values) / 10)
