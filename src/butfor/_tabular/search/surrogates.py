"""Small models of our own that foretell whether other kinds of model would accept an answer."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from butfor._tabular.arrays import Bools, Floats
from butfor._tabular.models.trees import Forest
from butfor._tabular.problem import Problem, Scans
from butfor._tabular.reference.encoding import Embedding
from butfor._tabular.reference.sample import FEW_ROWS, Reference
from butfor._tabular.reference.small_forest import LEAST_ROWS, small_forest
from butfor._tabular.search.candidates import Candidates

# The chance of the target that each surrogate should give. Chosen on the tuning splits.
_FOREST_AIM = 0.65
_COMMITTEE_AIM = 0.8

_USUAL_SUCCESS = 0.75
"""No member is asked for more than it gives to the best quarter of the real successes."""


@dataclass(frozen=True)
class Surrogate:
    """Its shortfall is how far its members' chances of the target stay below their aims."""

    chances: Callable[[Floats], Floats]
    aims: Floats
    forest: Forest | None = None

    def shortfall(self, points: Floats) -> Floats:
        return self._below_aim(self.chances(points)) if len(points) else np.zeros(0)

    def sweep(self, problem: Problem, parents: Candidates, scans: Scans) -> Floats:
        points, owner = parents.points, parents.owner
        if self.forest is not None:
            outputs = problem.sweep_copy(self.forest, points, owner, scans)
            return self._below_aim(outputs[:, 1:]).reshape(scans.values.shape)
        shortfall = np.zeros(scans.values.shape)
        for scan, slot, changed in scans.expanded(points):
            shortfall[scan, slot] = self.shortfall(
                problem.completed(changed, owner[scans.point[scan]])
            )
        return shortfall

    def _below_aim(self, chances: Floats) -> Floats:
        # Rounded, because the last digits of a matrix product depend on the size of the batch.
        below = np.maximum(self.aims - chances, 0).mean(axis=1)
        return np.asarray(2 * below).round(7)


def surrogates_for(reference: Reference, wanted: int) -> list[Surrogate]:
    def fit() -> list[Surrogate]:
        truths = reference.truths(wanted, FEW_ROWS)
        if min(truths.sum(), (~truths).sum()) < LEAST_ROWS:
            return []
        is_bagged = reference.forest is not None and reference.forest.is_bagged
        with warnings.catch_warnings(action="ignore"):
            forests = [] if is_bagged else [_forest(reference, wanted, truths)]
            return [*forests, _committee(reference, truths)]

    return reference.cached(("surrogates", wanted), fit)


def _aims(chances: Floats, truths: Bools, most: float) -> Floats:
    return np.minimum(most, np.quantile(chances[truths], _USUAL_SUCCESS, axis=0))


def _forest(reference: Reference, wanted: int, truths: Bools) -> Surrogate:
    points, forest = reference.points[:FEW_ROWS], small_forest(reference, wanted, truths)

    def chances(points: Floats) -> Floats:
        return forest.outputs(points)[:, 1:]

    return Surrogate(chances, _aims(chances(points), truths, _FOREST_AIM), forest)


def _committee(reference: Reference, truths: Bools) -> Surrogate:
    """Models that draw smooth boundaries, each in its own way."""
    from sklearn.kernel_approximation import Nystroem
    from sklearn.linear_model import LogisticRegression
    from sklearn.naive_bayes import GaussianNB
    from sklearn.neural_network import MLPClassifier
    from sklearn.pipeline import make_pipeline

    embed = Embedding(reference)
    table = embed(reference.points[:FEW_ROWS])
    kernel = Nystroem(gamma=1 / table.var(axis=0).sum(), n_components=80, random_state=0)
    members = [
        make_pipeline(kernel, LogisticRegression(C=10)),
        MLPClassifier((24,), alpha=0.3, learning_rate_init=0.01, max_iter=60, random_state=1),
        GaussianNB(var_smoothing=1e-2),
    ]
    for member in members:
        member.fit(table, truths)

    def chances(points: Floats) -> Floats:
        embedded = embed(points)
        return np.column_stack([member.predict_proba(embedded)[:, 1] for member in members])

    aims = _aims(chances(reference.points[:FEW_ROWS]), truths, _COMMITTEE_AIM)
    return Surrogate(chances, aims)
