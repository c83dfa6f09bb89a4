"""What counts as reaching the target, and how far an output is from it."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from scipy import special

from butfor._core.errors import InputError, suggest
from butfor._core.plain import plain
from butfor._report.wording import between
from butfor._tabular.arrays import Bools, Floats, Ints
from butfor._tabular.models.model import Model

_TINY = 1e-9

_SOFTENING = 0.05
"""For a model that gives exact zeros: about a few trees' votes, so that the first ones show."""


@dataclass(frozen=True)
class Predictions:
    """What a model made of some rows."""

    outputs: Floats
    predicted: Ints | None = None
    """The classes that `predict` gave, where it was asked."""


@dataclass(frozen=True)
class ClassGoal:
    """A class must win outright, or reach a threshold. `wanted` is each row's class position."""

    classes: list[Any]
    position: int | None
    """None for "opposite"."""
    threshold: float | None
    softening: float
    """Added to probabilities before their logarithm: forests give exact zeros."""

    def wanted(self, predictions: Predictions) -> Ints:
        if self.position is None:
            return 1 - _likeliest(predictions)
        return np.full(len(predictions.outputs), self.position)

    def score(self, outputs: Floats, wanted: Ints) -> Floats:
        if outputs.shape[1] == 2:
            return np.where(wanted, outputs[:, 1], outputs[:, 0])
        return np.asarray(outputs[np.arange(len(outputs)), wanted])

    def _rivals(self, outputs: Floats, wanted: Ints) -> Floats:
        return np.where(np.arange(outputs.shape[1]) == wanted[:, None], -1.0, outputs)

    def _best_rival(self, outputs: Floats, wanted: Ints) -> Floats:
        if outputs.shape[1] == 2:
            return np.where(wanted, outputs[:, 0], outputs[:, 1])
        return np.asarray(self._rivals(outputs, wanted).max(axis=1))

    def accepts(self, predictions: Predictions, wanted: Ints) -> Bools:
        score = self.score(predictions.outputs, wanted)
        if self.threshold is not None:
            return score >= self.threshold
        if predictions.predicted is not None:
            return np.asarray(predictions.predicted == wanted)
        return score > self._best_rival(predictions.outputs, wanted)

    def margin(self, predictions: Predictions, wanted: Ints) -> Floats:
        """Above 0 exactly where accepted: the share of the way from the boundary to certainty.

        Below 0 it follows the log-odds, which still show progress where a probability is tiny.
        """
        score = self.score(predictions.outputs, wanted)
        if self.threshold is None:
            boundary = self._best_rival(predictions.outputs, wanted)
            ahead = score - boundary
        else:
            boundary = np.full_like(score, self.threshold)
            ahead = (score - self.threshold) / max(min(1 - self.threshold, 0.5), _TINY)
        behind = np.log((score + self.softening) / (boundary + self.softening)) / 2
        is_ahead = ahead > 0
        is_plain = self.threshold is None and predictions.predicted is None
        accepted = is_ahead if is_plain else self.accepts(predictions, wanted)
        return _signed(np.where(is_ahead, ahead, behind), accepted)

    def lead(self, outputs: Floats, wanted: int, *, log_odds: bool) -> Floats:
        """How far the wanted class is past its boundary, in probability or in log-odds."""
        score, boundary = outputs[:, wanted], self.threshold
        if boundary is not None:
            return _logit(score) - _logit(boundary) if log_odds else score - boundary
        rival = self._best_rival(outputs, np.full(len(outputs), wanted))
        return np.log((score + _TINY) / (rival + _TINY)) if log_odds else (score - rival) / 2

    def lead_at(self, margin: Floats) -> Floats:
        """The lead in log-odds that a margin stands for."""
        if self.threshold is None:
            return np.where(margin > 0, _logit((1 + margin) / 2), 2 * margin)
        ahead = self.threshold + margin * min(1 - self.threshold, 0.5)
        score = np.where(margin > 0, ahead, self.threshold * np.exp(2 * np.minimum(margin, 0)))
        return _logit(score) - _logit(self.threshold)

    def outcomes(self, predictions: Predictions, wanted: Ints) -> list[Any]:
        """The label given; under a threshold, the one that the threshold gives."""
        given = _likeliest(predictions)
        if self.threshold is not None:
            rival = self._rivals(predictions.outputs, wanted).argmax(axis=1)
            given = np.where(self.accepts(predictions, wanted), wanted, rival)
        return [self.classes[position] for position in given]

    def target(self, wanted: int) -> Any:
        return self.classes[wanted]

    def holds_for(self, labels: np.ndarray[Any, Any], wanted: int) -> Bools:
        """Which true outcomes are the target."""
        return np.array([label == self.classes[wanted] for label in plain(labels)], bool)

    def describe(self, wanted: int) -> str:
        if self.threshold is None:
            return f'"{self.classes[wanted]}"'
        return f'a chance of {self.threshold:g} or more for "{self.classes[wanted]}"'


@dataclass(frozen=True)
class RangeGoal:
    """A prediction must lie between `low` and `high`, both included."""

    low: float
    high: float
    scale: float
    """How far inside the range counts as certain."""

    def wanted(self, predictions: Predictions) -> Ints:
        return np.zeros(len(predictions.outputs), np.intp)

    def score(self, outputs: Floats, wanted: Ints) -> Floats:
        return outputs[:, 0]

    def accepts(self, predictions: Predictions, wanted: Ints) -> Bools:
        return (predictions.outputs[:, 0] >= self.low) & (predictions.outputs[:, 0] <= self.high)

    def margin(self, predictions: Predictions, wanted: Ints) -> Floats:
        prediction = predictions.outputs[:, 0]
        inside = np.minimum(prediction - self.low, self.high - prediction) / self.scale
        return _signed(np.minimum(inside, 1), self.accepts(predictions, wanted))

    def lead(self, outputs: Floats, wanted: int, *, log_odds: bool) -> Floats:
        """How far a prediction is inside the range."""
        return np.asarray(np.minimum(outputs[:, 0] - self.low, self.high - outputs[:, 0]))

    def lead_at(self, margin: Floats) -> Floats:
        return margin * self.scale

    def outcomes(self, predictions: Predictions, wanted: Ints) -> list[Any]:
        return [None] * len(wanted)

    def target(self, wanted: int) -> Any:
        return [self.low, self.high]

    def holds_for(self, labels: np.ndarray[Any, Any], wanted: int) -> Bools:
        try:
            values = labels.astype(float)
        except (TypeError, ValueError) as error:
            raise InputError("With a target range, labels must be numbers.") from error
        return np.asarray((values >= self.low) & (values <= self.high))

    def describe(self, wanted: int) -> str:
        return f"a prediction of {between(self.low, self.high)}"


Goal = ClassGoal | RangeGoal


def _likeliest(predictions: Predictions) -> Ints:
    return (
        predictions.outputs.argmax(axis=1)
        if predictions.predicted is None
        else predictions.predicted
    )


def _logit(chance: Floats | float) -> Floats:
    return np.asarray(special.logit(np.clip(chance, _TINY, 1 - _TINY)))


def _signed(margin: Floats, accepted: Bools) -> Floats:
    # A model's last digits can depend on the size of its batch; the search must not.
    margin = margin.round(9)
    return np.where(accepted, np.maximum(margin, _TINY), np.minimum(margin, -_TINY))


def is_range(target: Any) -> bool:
    return isinstance(target, tuple | list)


def goal_for(model: Model, target: Any, threshold: float | None) -> Goal:
    """Check the target and the threshold against the model."""
    if is_range(target):
        if threshold is not None:
            raise InputError("A threshold is for classifiers. With a target range, leave it out.")
        return _range_goal(target, model.probe_outputs)
    if threshold is not None:
        if isinstance(threshold, bool) or not isinstance(threshold, Real) or not 0 < threshold <= 1:
            raise InputError(f"threshold must be above 0 and at most 1, not {threshold!r}.")
        if not model.gives_probabilities:
            raise InputError("A threshold needs probabilities, and the model gives only labels.")
    softening = _SOFTENING if (model.probe_outputs <= 0).any() else _TINY
    position = _class_position(model, plain(target))
    return ClassGoal(model.classes, position, threshold and float(threshold), softening)


def cutoff_of(goal: Goal, model: Model) -> float | None:
    """The chance of the target at which the decision turns, where one chance does turn it."""
    if isinstance(goal, RangeGoal):
        return None
    is_plain = model.gives_probabilities and model.follows_probabilities and len(goal.classes) == 2
    return goal.threshold or (0.5 if is_plain else None)


def _class_position(model: Model, target: Any) -> int | None:
    classes = model.classes
    if len(classes) < 2:
        raise InputError(f"The model knows only the class {classes}. Fit it on two or more.")
    if target in classes:
        return classes.index(target)
    if target == "opposite":
        if len(classes) > 2:
            raise InputError(f'"opposite" needs two classes. Name one of {classes}.')
        return None
    if isinstance(target, str):  # A command line cannot know that a function returns True, or 1.
        spelled = {"true": True, "false": False}.get(target.casefold(), target)
        if spelled in classes:
            return classes.index(spelled)
    elif str(target) in classes:
        return classes.index(str(target))
    hint = suggest(target, classes)
    if not hasattr(model.estimator, "classes_") and classes == list(range(len(classes))):
        hint += " To name a function's classes, give labels or return a DataFrame."
    raise InputError(f"The model has no class {target!r}. {hint}")


def _range_goal(target: Any, outputs: Floats) -> RangeGoal:
    ends = plain(target)
    if len(ends) != 2 or not all(end is None or isinstance(end, Real) for end in ends):
        raise InputError(f"A target range must be two numbers, (low, high), not {target!r}.")
    low = -math.inf if ends[0] is None else float(ends[0])
    high = math.inf if ends[1] is None else float(ends[1])
    if not low <= high:
        raise InputError(f"The target range runs from {low:g} down to {high:g}. Swap its ends.")
    spread = float(outputs.std()) / 2 or 1.0
    return RangeGoal(low, high, min(spread, (high - low) / 2) or spread)
