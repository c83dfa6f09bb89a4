"""Small models of our own that foretell whether an answer will outlive the user's model."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from butfor._tabular.arrays import Bools, Floats
from butfor._tabular.models.families import adapter_for
from butfor._tabular.models.trees import Forest, compile_estimator
from butfor._tabular.problem import Problem, Scans
from butfor._tabular.reference.encoding import Embedding, encoding_for
from butfor._tabular.reference.sample import FEW_ROWS, Reference
from butfor._tabular.search.candidates import Candidates

_LEAST_ROWS = 10
"""With fewer reference rows than this on either side of the target, no surrogate is fitted."""

# The chance of the target that each surrogate should give. `safest` consults the first two, and
# `balanced` the third; they were chosen on the benchmark's tuning splits.
_FOREST_AIM = 0.65
_COMMITTEE_AIM = 0.8
_RETRAINING_AIM = 0.9

_RETRAINING_WEIGHT = 0.6
"""The surrogate's say beside the model's own. A random forest's trees are refits already, so its
own vote tells most of the story, and beside one the surrogate has half of this."""

_USUAL_SUCCESS = 0.75
"""No member is asked for more than it gives to the best quarter of the real successes."""


@dataclass(frozen=True)
class Surrogate:
    """Its shortfall is how far its members' chances of the target stay below their aims."""

    chances: Callable[[Floats], Floats]
    aims: Floats
    forest: Forest | None = None
    weight: float = 1.0

    def shortfall(self, points: Floats) -> Floats:
        return self._below_aim(self.chances(points)) if len(points) else np.zeros(0)

    def sweep(self, problem: Problem, parents: Candidates, scans: Scans) -> Floats:
        points, owner = parents.points, parents.owner
        if self.forest is not None:
            outputs = problem.sweep_trees(self.forest, points, owner, scans)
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
        return np.asarray(2 * self.weight * below).round(7)


def surrogates_for(reference: Reference, wanted: int, kind: str) -> list[Surrogate]:
    """The surrogates of one kind."""

    def fit() -> list[Surrogate]:
        truths = reference.truths(wanted, FEW_ROWS)
        if min(truths.sum(), (~truths).sum()) < _LEAST_ROWS:
            return []
        is_bagged = reference.forest is not None and reference.forest.is_bagged
        with warnings.catch_warnings(action="ignore"):
            if kind == "retraining":
                forest = _forest(reference, wanted, truths, _RETRAINING_AIM)
                return [replace(forest, weight=_RETRAINING_WEIGHT / (2 if is_bagged else 1))]
            forests = [] if is_bagged else [_forest(reference, wanted, truths, _FOREST_AIM)]
            return [*forests, _committee(reference, truths)]

    return [] if kind == "none" else reference.cached(("surrogates", wanted, kind), fit)


def _aims(chances: Floats, truths: Bools, most: float) -> Floats:
    return np.minimum(most, np.quantile(chances[truths], _USUAL_SUCCESS, axis=0))


def _forest(reference: Reference, wanted: int, truths: Bools, aim: float) -> Surrogate:
    """Its leaves hold several rows, so it distrusts a pocket that rests on a single one."""
    from sklearn.ensemble import RandomForestClassifier

    points, encode = reference.points[:FEW_ROWS], encoding_for(reference, wanted, few=True).z_scores
    fitted = RandomForestClassifier(16, min_samples_leaf=max(2, len(points) // 200), random_state=0)
    ensemble = adapter_for(fitted.fit(encode(points), truths)).trees()
    assert ensemble is not None
    forest = compile_estimator(ensemble, encode, reference.schema, points[0])

    def chances(points: Floats) -> Floats:
        return forest.outputs(points)[:, 1:]

    return Surrogate(chances, _aims(chances(points), truths, aim), forest)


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
