"""Data fidelity (Eq. 2): the F1-weighted share of other models that accept a counterfactual."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from butfor._core.errors import InputError
from butfor._tabular.arrays import Bools, Floats, Ints
from butfor._tabular.goal import Predictions, RangeGoal, goal_for
from butfor._tabular.models.matching import columns_read
from butfor._tabular.models.model import Model
from butfor._tabular.problem import Problem
from butfor._tabular.reference.encoding import Embedding
from butfor._tabular.reference.sample import FEW_ROWS, Reference

_FOLDS = 10
"""As in the paper's Table 3."""

_LEAST_ROWS = 5
"""Nearest neighbours needs this many rows of each kind."""


def data_fidelity(accepted: Bools, weights: Floats) -> Floats:
    """Eq. 2, for each column of `accepted[model, counterfactual]`."""
    weights = weights if weights.any() else np.ones_like(weights)
    return np.asarray((weights[:, None] * accepted).sum(axis=0) / weights.sum())


def fidelity_from(
    reference: Reference, models: bool | Sequence[Any]
) -> Callable[[Problem, Floats, Ints], Floats] | None:
    """A function that gives each point's fidelity: by the built-in set, or by the user's models."""
    if models is False or models is None:
        return None
    if models is not True and not (isinstance(models, list | tuple) and models):
        raise InputError(f"fidelity must be True or a list of fitted models, not {models!r}.")
    panels: dict[int, _BuiltIn | _Given] = {}

    def fidelity(problem: Problem, points: Floats, owner: Ints) -> Floats:
        shares = np.empty(len(points))
        for wanted in np.unique(problem.wanted[owner]).tolist():
            if models is True:
                panels[wanted] = _built_in(problem.reference, wanted)
            elif wanted not in panels:
                panels[wanted] = _Given(problem.reference, wanted, models)
            here = problem.wanted[owner] == wanted
            accepted = panels[wanted].accept(problem, points[here], owner[here])
            shares[here] = data_fidelity(accepted, panels[wanted].weights)
        return shares

    return fidelity


def _built_in(reference: Reference, wanted: int) -> "_BuiltIn":
    return reference.cached(("fidelity models", wanted), lambda: _BuiltIn(reference, wanted))


def _f1(truths: Bools, accepted: Bools) -> float:
    from sklearn.metrics import f1_score

    return float(f1_score(truths, accepted, average="macro", zero_division=0))


class _BuiltIn:
    """The paper's five third-party models, weighted by 10-fold validation (Table 3)."""

    def __init__(self, reference: Reference, wanted: int) -> None:
        from sklearn.model_selection import StratifiedKFold, cross_val_predict
        from sklearn.naive_bayes import GaussianNB
        from sklearn.neighbors import KNeighborsClassifier
        from sklearn.neural_network import MLPClassifier
        from sklearn.svm import SVC
        from sklearn.tree import DecisionTreeClassifier

        self._embed = Embedding(reference)
        table, truths = self._embed(reference.points[:FEW_ROWS]), reference.truths(wanted, FEW_ROWS)
        rarer = int(min(truths.sum(), (~truths).sum()))
        if rarer < _LEAST_ROWS:
            raise InputError(
                f"The built-in models need {_LEAST_ROWS} reference rows with the target and as "
                f"many without, and one kind has {rarer}. Give your own models as fidelity."
            )
        self._models = [
            KNeighborsClassifier(),
            MLPClassifier((32,), learning_rate_init=0.01, max_iter=60, random_state=0),
            SVC(random_state=0),
            DecisionTreeClassifier(random_state=0),
            GaussianNB(),
        ]
        folds = StratifiedKFold(min(_FOLDS, rarer))
        with warnings.catch_warnings(action="ignore"):
            guesses = [cross_val_predict(model, table, truths, cv=folds) for model in self._models]
            for model in self._models:
                model.fit(table, truths)
        self.weights = np.array([_f1(truths, guess) for guess in guesses])

    def accept(self, problem: Problem, points: Floats, owner: Ints) -> Bools:
        table = self._embed(points)
        return np.array([model.predict(table) for model in self._models], bool)


class _Given:
    """The user's fitted models, weighted by their F1 on the reference rows."""

    def __init__(self, reference: Reference, wanted: int, models: Sequence[Any]) -> None:
        goal, sample = reference.goal, reference.sample.iloc[:FEW_ROWS].reset_index(drop=True)
        regression = isinstance(goal, RangeGoal)
        options: dict[str, Any] = {"labels": reference.labels, "bare": False}
        options["target"] = goal.target(wanted)
        self._models = [
            Model(model, columns_read(model, sample), sample, regression=regression, **options)
            for model in models
        ]
        self._goals = [goal_for(model, goal.target(wanted), None) for model in self._models]
        truths = reference.truths(wanted, FEW_ROWS)
        self.weights = np.array([_f1(truths, accepted) for accepted in self._accepted(sample)])

    def accept(self, problem: Problem, points: Floats, owner: Ints) -> Bools:
        return self._accepted(problem.frame(points, owner))

    def _accepted(self, frame: Any) -> Bools:
        accepted = []
        for model, goal in zip(self._models, self._goals, strict=True):
            predicted = model.predicted(frame) if model.has_predict else None
            predictions = Predictions(model.outputs(frame), predicted)
            accepted.append(goal.accepts(predictions, goal.wanted(predictions)))
        return np.array(accepted)
