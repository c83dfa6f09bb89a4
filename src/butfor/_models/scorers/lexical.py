"""Scorers that go by the words of an output, and need no neural network."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from butfor._core.errors import InputError, check_choice
from butfor._models.replies import text_of
from butfor._models.scorers.base import Scorer

_vader = cache(SentimentIntensityAnalyzer)  # Making one reads its lexicon.


class RegexScorer(Scorer):
    """Scores 1 where a regular expression matches anywhere in the output, and 0 elsewhere.

    Args:
        pattern: The expression, as text or compiled.

    Raises:
        InputError: `pattern` is not a regular expression.

    Example:
        >>> from butfor import RegexScorer
        >>> apologises = RegexScorer("(?i)sorry")
        >>> apologises("Sorry, we are closed."), apologises("We are closed.")
        (1.0, 0.0)
    """

    def __init__(self, pattern: str | re.Pattern[str]) -> None:
        try:
            self._pattern = re.compile(pattern)
        except (re.error, TypeError) as error:
            raise InputError(f"{pattern!r} is not a regular expression: {error}.") from error
        self._settings = {"pattern": self._pattern.pattern, "flags": self._pattern.flags}

    def _score(self, outputs: Sequence[Any]) -> Sequence[float]:
        return [float(bool(self._pattern.search(text_of(output)))) for output in outputs]


class VaderScorer(Scorer):
    """Scores the sentiment of English text from -1 to 1, by VADER's compound score.

    Neutral text scores 0, so a trait of "more negative than not" has `threshold=0`.

    Args:
        label: The sentiment at the high end of the scale: "negative" or "positive".

    Raises:
        InputError: `label` is neither of those.

    Example:
        >>> from butfor import VaderScorer
        >>> VaderScorer("negative")("What a horrible day.")
        0.5423
    """

    _bounds = (-1.0, 1.0)

    def __init__(self, label: str = "negative") -> None:
        check_choice("VADER label", label, ("negative", "positive"))
        self._label, self._settings = label, {"vader": label}

    def _score(self, outputs: Sequence[Any]) -> Sequence[float]:
        sign = 1 if self._label == "positive" else -1
        return [sign * _vader().polarity_scores(text_of(one))["compound"] + 0.0 for one in outputs]
