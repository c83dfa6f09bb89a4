"""What to look for in the outputs, and what counts as having changed it."""

import math
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Annotated, Any

import numpy as np
from annotated_types import Interval

from butfor._core.errors import InputError, ModelError, check_choice, first_line
from butfor._core.plain import name_of, plain
from butfor._core.validation import (
    validate,
)
from butfor._models.scorers.basic import as_scorer

Aggregate = str | float | Callable[[list[float]], float]

_AGGREGATES = ("mean", "rate", "median", "max", "min")
_ROUNDING = 1e-6


class Trait:
    """A property of a model's outputs, present while their `aggregate` is at least `threshold`.

    `scorer` is a built-in scorer, or a function from one output to a number within `bounds`.
    `aggregate` is "mean"; "rate", the share of scores that reach `cutoff` (by default the middle
    of the bounds); "median", or any quantile as a number such as 0.9; "max", "min", or a function
    of a list of scores. The last three allow no statistical guarantee.

    An explanation takes the aggregate below the threshold, or up to it with `goal="raise"`. With
    `relative`, the threshold is that multiple of the original's mean or rate: 0.5 asks to halve it
    and 2 to double it.
    """

    def __init__(
        self,
        scorer: Any,
        threshold: float = 0.5,
        aggregate: Aggregate = "mean",
        *,
        goal: str | None = None,
        relative: float | None = None,
        bounds: tuple[float, float] | None = None,
        cutoff: float | None = None,
    ) -> None:
        self._scorer = as_scorer(scorer)
        self._bounds = _checked_bounds(self._scorer._bounds if bounds is None else bounds)
        self._aggregate = _checked_aggregate(aggregate)
        low, high = self._bounds
        validate("cutoff", cutoff, Annotated[float, Interval(ge=low, le=high)] | None)
        if cutoff is not None and aggregate != "rate":
            raise InputError(f"cutoff={cutoff!r} applies only with aggregate='rate'.")
        self._cutoff = sum(self._bounds) / 2 if cutoff is None else float(cutoff)
        self._raises = _is_raising(goal, relative)
        self._relative = None if relative is None else float(relative)
        if relative is None:
            self._check_threshold(threshold)
        elif aggregate not in ("mean", "rate"):
            raise InputError(f"A relative goal needs a mean or a rate, not {plain(aggregate)!r}.")
        self._threshold = float(threshold) if relative is None else math.nan

    def _check_threshold(self, threshold: Any) -> None:
        low, high = self._range
        if not (_is_number(threshold) and low < threshold <= high):
            raise InputError(
                f"threshold must be above {low:g} and at most {high:g}, not {threshold!r}: the "
                "trait is absent only strictly below it. For other scores, give bounds=(low, high)."
            )

    @property
    def _range(self) -> tuple[float, float]:
        """The values that the aggregate can take."""
        if callable(self._aggregate):
            return -math.inf, math.inf
        return (0.0, 1.0) if self._aggregate == "rate" else self._bounds

    @property
    def _quantile(self) -> float | None:
        if self._aggregate == "median":
            return 0.5
        return self._aggregate if isinstance(self._aggregate, float) else None

    def _checked_score(self, score: Any, output: Any) -> float:
        """A score as a float. One outside the bounds would void every test, so it is an error."""
        low, high = self._bounds
        slack = _ROUNDING * (high - low)
        number = plain(score)
        if isinstance(number, int | float) and low - slack <= number <= high + slack:
            return float(min(max(number, low), high))
        raise ModelError(
            f"The scorer returned {number!r:.60} for the output {str(output)[:60]!r}. A score must "
            f"be a number from {low:g} to {high:g}; for another range, give bounds=(low, high)."
        )

    def _measure(self, scores: Sequence[float]) -> float:
        """The aggregate of some scores, which is the paper's f_Cm."""
        if not scores:
            return math.nan
        if callable(self._aggregate):
            return _call_aggregate(self._aggregate, scores)
        if self._quantile is not None:
            return float(np.quantile(scores, self._quantile))
        if self._aggregate == "rate":
            return sum(score >= self._cutoff for score in scores) / len(scores)
        if self._aggregate == "mean":
            return math.fsum(scores) / len(scores)
        return max(scores) if self._aggregate == "max" else min(scores)

    def _target(self, original: float) -> float:
        """The threshold, given the original's aggregate. Multiples count from the lower bound."""
        if self._relative is None:
            return self._threshold
        return self._range[0] + self._relative * (original - self._range[0])

    def _meets_goal(self, value: float, target: float) -> bool:
        return value >= target if self._raises else value < target

    def _settings(self) -> dict[str, Any]:
        relative = self._relative is not None
        return {
            "scorer": self._scorer._settings(),
            "aggregate": plain(self._aggregate),
            "goal": "raise" if self._raises else "lower",
            **({"relative": self._relative} if relative else {"threshold": self._threshold}),
            "bounds": list(self._bounds),
            **({"cutoff": self._cutoff} if self._aggregate == "rate" else {}),
        }

    def __repr__(self) -> str:
        return f"Trait({', '.join(f'{k}={v!r}' for k, v in self._settings().items())})"


def check_trait(trait: object) -> None:
    if not isinstance(trait, Trait):
        raise InputError(f"trait must be a Trait, as in butfor.Trait(scorer), not {trait!r}.")


def check_confidence(confidence: Any) -> None:
    if not (_is_number(confidence) and 0.5 <= confidence < 1):
        raise InputError(f"confidence must be from 0.5 to below 1, not {confidence!r}.")


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def _checked_bounds(bounds: Any) -> tuple[float, float]:
    pair = isinstance(bounds, Sequence) and len(bounds) == 2 and all(map(_is_number, bounds))
    if not (pair and bounds[0] < bounds[1]):
        raise InputError(f"bounds must be two finite numbers, the lower first, not {bounds!r}.")
    return float(bounds[0]), float(bounds[1])


def _checked_aggregate(aggregate: Any) -> Aggregate:
    if _is_number(aggregate):
        if not 0 < aggregate < 1:
            raise InputError(f"A quantile lies between 0 and 1, such as 0.9, not {aggregate!r}.")
        return float(aggregate)
    if not callable(aggregate):
        check_choice("aggregate", aggregate, _AGGREGATES)
    checked: Aggregate = aggregate
    return checked


def _is_raising(goal: str | None, relative: float | None) -> bool:
    if goal is not None:
        check_choice("goal", goal, ("lower", "raise"))
    if relative is None:
        return goal == "raise"
    if not _is_number(relative) or relative <= 0 or relative == 1:
        raise InputError(f"relative must be a multiple such as 0.5 or 2, not {relative!r}.")
    if goal is not None and (goal == "raise") != (relative > 1):
        raise InputError(f"relative={relative!r} contradicts goal={goal!r}. Omit the goal.")
    return relative > 1


def _call_aggregate(aggregate: Callable[[list[float]], float], scores: Sequence[float]) -> float:
    try:
        value = float(aggregate(list(scores)))
    except Exception as error:
        raise InputError(
            f"The aggregate {name_of(aggregate)} raised {first_line(error)}"
        ) from error
    if not math.isfinite(value):
        raise InputError(f"The aggregate {name_of(aggregate)} returned {value}, not a number.")
    return value
