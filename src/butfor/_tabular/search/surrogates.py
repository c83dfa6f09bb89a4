"""Small models of our own that foretell whether an answer will outlive the user's model."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from butfor._tabular.arrays import Bools, Floats
from butfor._tabular.evaluation.fidelity import Embedding
from butfor._tabular.models.trees import Forest, compile_estimator
from butfor._tabular.models.trees.ensemble import read
from butfor._tabular.problem import Lanes
from butfor._tabular.reference.encoding import encoding_for
from butfor._tabular.reference.sample import Reference

_ROWS = 2000
_LEAST_ROWS = 10
"""With fewer reference rows than this on either side of the target, no witness is fitted."""

_FOREST_AIM = 0.65
_COMMITTEE_AIM = 0.8
_RETRAINING_AIM = 0.9


@dataclass(frozen=True)
class Witness:
    """Its shortfall is how far its members' chances of the target stay below their aims."""

    chances: Callable[[Floats], Floats]
    aims: Floats
    forest: Forest | None = None
    weight: float = 1.0

    def shortfall(self, points: Floats) -> Floats:
        return self._below_aim(self.chances(points)) if len(points) else np.zeros(0)

    def sweep(self, points: Floats, lanes: Lanes) -> Floats:
        if self.forest is not None:
            outputs = self.forest.sweep(points, lanes.point, lanes.feature, lanes.values)
            return self._below_aim(outputs[:, 1:]).reshape(lanes.values.shape)
        shortfall = np.zeros(lanes.values.shape)
        for lane, slot, changed in lanes.expanded(points):
            shortfall[lane, slot] = self.shortfall(changed)
        return shortfall

    def _below_aim(self, chances: Floats) -> Floats:
        # Rounded, because the last digits of a matrix product depend on the size of the batch.
        below = np.maximum(self.aims - chances, 0).mean(axis=1)
        return np.asarray(2 * self.weight * below).round(7)


def witnesses_for(reference: Reference, wanted: int, kind: str) -> list[Witness]:
    """The witnesses of one kind."""

    def fit() -> list[Witness]:
        truths = reference.truths(wanted, _ROWS)
        if min(truths.sum(), (~truths).sum()) < _LEAST_ROWS:
            return []
        # A random forest's trees are refits already, so its own vote tells most of the story.
        is_bagged = reference.forest is not None and reference.forest.is_bagged
        with warnings.catch_warnings(action="ignore"):
            if kind == "retraining":
                forest = _forest(reference, wanted, truths, _RETRAINING_AIM)
                return [replace(forest, weight=0.3 if is_bagged else 0.6)]
            forests = [] if is_bagged else [_forest(reference, wanted, truths, _FOREST_AIM)]
            return [*forests, _committee(reference, truths)]

    return [] if kind == "none" else reference.kept(("witnesses", wanted, kind), fit)


def _aims(chances: Floats, truths: Bools, most: float) -> Floats:
    """No member is asked for more than it gives to a good many of the real successes."""
    return np.minimum(most, np.quantile(chances[truths], 0.75, axis=0))


def _forest(reference: Reference, wanted: int, truths: Bools, aim: float) -> Witness:
    """Its leaves hold several rows, so it distrusts a pocket that rests on a single one."""
    from sklearn.ensemble import RandomForestClassifier

    points, encode = reference.points[:_ROWS], encoding_for(reference, wanted, few=True).z_scores
    fitted = RandomForestClassifier(16, min_samples_leaf=max(2, len(points) // 200), random_state=0)
    ensemble = read(fitted.fit(encode(points), truths))
    assert ensemble is not None
    forest = compile_estimator(ensemble, encode, reference.schema, points[0])

    def chances(points: Floats) -> Floats:
        return forest.outputs(points)[:, 1:]

    return Witness(chances, _aims(chances(points), truths, aim), forest)


def _committee(reference: Reference, truths: Bools) -> Witness:
    """Models that draw smooth boundaries, each in its own way."""
    from sklearn.kernel_approximation import Nystroem
    from sklearn.linear_model import LogisticRegression
    from sklearn.naive_bayes import GaussianNB
    from sklearn.neural_network import MLPClassifier
    from sklearn.pipeline import make_pipeline

    embed = Embedding(reference)
    table = embed(reference.points[:_ROWS])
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

    aims = _aims(chances(reference.points[:_ROWS]), truths, _COMMITTEE_AIM)
    return Witness(chances, aims)
