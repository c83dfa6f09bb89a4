"""Scorers that need no neural network, and what every scorer has in common."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from butfor._core.errors import ButforError, InputError, ModelError, check_choice, first_line
from butfor._core.plain import name_of


class Scorer(ABC):
    """How strongly an output shows a trait."""

    _bounds: tuple[float, float] = (0.0, 1.0)
    _paid = False
    """Whether scores cost enough to be kept in the sample cache."""

    @abstractmethod
    def _score(self, outputs: Sequence[Any]) -> Sequence[Any]:
        """One score for each output."""

    @abstractmethod
    def _settings(self) -> dict[str, Any]:
        """What decides the scores."""

    def _identity(self) -> object:
        """What tells this scorer from another with the same settings."""
        return None

    def _check(self) -> None:  # noqa: B027 (most scorers have nothing to load)
        """Raise now what would otherwise be raised only after samples were paid for."""

    def __call__(self, output: Any) -> Any:
        return self._score([output])[0]

    def __repr__(self) -> str:
        shown = ", ".join(f"{key}={value!r}" for key, value in self._settings().items())
        return f"{type(self).__name__}({shown})"


class FunctionScorer(Scorer):
    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function

    def _score(self, outputs: Sequence[Any]) -> Sequence[Any]:
        try:
            return [self._function(output) for output in outputs]
        except ButforError:
            raise
        except Exception as error:
            name = name_of(self._function)
            raise ModelError(f"The scorer {name} raised {first_line(error)}") from error

    def _settings(self) -> dict[str, Any]:
        return {"function": name_of(self._function)}

    def _identity(self) -> object:
        return self._function


def as_scorer(scorer: Any) -> Scorer:
    if isinstance(scorer, Scorer):
        return scorer
    if callable(scorer) and not (isinstance(scorer, type) and issubclass(scorer, Scorer)):
        return FunctionScorer(scorer)
    raise InputError(
        f"The scorer must be a function of one output, or a built-in one such as "
        f"butfor.VaderScorer(), not {scorer!r}."
    )


class RegexScorer(Scorer):
    """1 where the regular expression matches anywhere in the output, and 0 elsewhere."""

    def __init__(self, pattern: str | re.Pattern[str]) -> None:
        try:
            self._pattern = re.compile(pattern)
        except (re.error, TypeError) as error:
            raise InputError(f"{pattern!r} is not a regular expression: {error}.") from error

    def _score(self, outputs: Sequence[Any]) -> Sequence[float]:
        return [float(bool(self._pattern.search(str(output)))) for output in outputs]

    def _settings(self) -> dict[str, Any]:
        return {"pattern": self._pattern.pattern, "flags": self._pattern.flags}


class VaderScorer(Scorer):
    """VADER's compound sentiment from -1 to 1, signed so that `label` is the high end."""

    _bounds = (-1.0, 1.0)

    def __init__(self, label: str = "negative") -> None:
        check_choice("VADER label", label, ("negative", "positive"))
        self._label = label

    def _score(self, outputs: Sequence[Any]) -> Sequence[float]:
        sign = 1 if self._label == "positive" else -1
        return [sign * _vader().polarity_scores(str(text))["compound"] + 0.0 for text in outputs]

    def _settings(self) -> dict[str, Any]:
        return {"vader": self._label}


@cache
def _vader() -> Any:
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    return SentimentIntensityAnalyzer()
