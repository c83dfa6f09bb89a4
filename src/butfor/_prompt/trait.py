"""What to look for in the outputs, and what counts as having changed it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from annotated_types import Interval, Len

from butfor._core.errors import InputError, ModelError, check_choice
from butfor._core.plain import name_of, plain
from butfor._core.validation import PositiveFloat, validate
from butfor._models.errors import reported_as
from butfor._models.scorers.base import ScorerBackend, scorer_backend

Aggregate = str | float | Callable[[list[float]], float]

_ROUNDING = 1e-6
"""The share of its range by which a score may overshoot, as a sum of float32 probabilities does."""


class Trait:
    """A property of a model's outputs, present while their aggregate score reaches a threshold.

    An explanation takes the aggregate below the threshold, or up to it with `goal="raise"`. The
    nearer a prompt lies to the threshold, the more samples that takes to show.

    Args:
        scorer: A built-in scorer, or a function from one output to a number within `bounds`. A
            function of two parameters, `(output, prompt)`, also gets the prompt as the model did.
        threshold: The trait is present from here up.
        aggregate: How scores combine: "mean"; "rate", the share of scores that reach `cutoff`;
            "median", or any quantile as a number such as 0.9; "max", "min", or a function of a
            list of scores. The last three allow no statistical guarantee.
        goal: "lower" to find what causes the trait, or "raise" to find what holds it back. By
            default it is "lower", unless `relative` is above 1.
        relative: In place of `threshold`, a multiple of the original prompt's mean or rate,
            counted from the lower bound: 0.5 asks to halve it, and 2 to double it.
        bounds: The lowest and the highest score. By default they are a built-in scorer's own, or
            else 0 and 1. A score outside them is an error.
        cutoff: For "rate", the least score that counts. By default it is the middle of `bounds`.

    Raises:
        InputError: An argument is out of range, or two of them contradict each other.

    Example:
        >>> from butfor import PromptExplainer, Trait
        >>> def assistant(prompt):  # In place of a language model.
        ...     return "word " * (90 if "thoroughly" in prompt else 20)
        >>> wordy = Trait(lambda reply: len(reply.split()), threshold=60, bounds=(0, 100))
        >>> result = PromptExplainer(assistant, wordy).explain("Answer thoroughly in English")
        >>> result.score, result.counterfactuals[0].input, result.counterfactuals[0].score
        (90.0, 'Answer _ in English', 20.0)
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
        backend = scorer_backend(scorer)
        bounds = backend.bounds if bounds is None else bounds
        low, high = validate("bounds", bounds, Annotated[Sequence[float], Len(2, 2)])
        if low >= high:
            raise InputError(f"bounds must have the lower number first, not {bounds!r}.")
        if isinstance(aggregate, str):
            check_choice("aggregate", aggregate, ("mean", "rate", "median", "max", "min"))
        elif not callable(aggregate):
            aggregate = validate("A quantile", aggregate, Annotated[float, Interval(gt=0, lt=1)])
        cutoff = validate("cutoff", cutoff, Annotated[float, Interval(ge=low, le=high)] | None)
        if cutoff is not None and aggregate != "rate":
            raise InputError(f"cutoff={cutoff!r} applies only with aggregate='rate'.")
        relative = validate("relative", relative, PositiveFloat | None)
        if relative is not None and aggregate not in ("mean", "rate"):
            raise InputError(f"A relative goal needs a mean or a rate, not {plain(aggregate)!r}.")
        threshold = validate("threshold", threshold, float) if relative is None else math.nan
        cutoff, raises = (low + high) / 2 if cutoff is None else cutoff, _raises(goal, relative)
        self._criterion = Criterion(
            backend, (low, high), aggregate, cutoff, raises, threshold, relative
        )
        low, high = self._criterion.range
        if relative is None and not low < threshold <= high:
            raise InputError(
                f"threshold must be above {low:g} and at most {high:g}, not {threshold:g}: the "
                "trait is absent only strictly below it. For other scores, give bounds=(low, high)."
            )

    def __repr__(self) -> str:
        return f"Trait({', '.join(f'{k}={v!r}' for k, v in self._criterion.settings().items())})"


@dataclass(frozen=True)
class Criterion:
    """A trait's checked arguments, and their arithmetic. `threshold` is NaN if it is `relative`."""

    scorer: ScorerBackend
    bounds: tuple[float, float]
    aggregate: Aggregate
    cutoff: float
    raises: bool
    threshold: float
    relative: float | None

    @property
    def range(self) -> tuple[float, float]:
        """The values that the aggregate can take."""
        if callable(self.aggregate):
            return -math.inf, math.inf
        return (0.0, 1.0) if self.aggregate == "rate" else self.bounds

    @property
    def line(self) -> float:
        """From this score up, one output can be said to show the trait."""
        return self.cutoff if self.aggregate == "rate" or self.relative else self.threshold

    @property
    def quantile(self) -> float | None:
        if self.aggregate == "median":
            return 0.5
        return self.aggregate if isinstance(self.aggregate, float) else None

    def checked_score(self, score: Any, output: Any) -> float:
        """A score as a float. One outside the bounds would void every test, so it is an error."""
        low, high = self.bounds
        slack, number = _ROUNDING * (high - low), plain(score)
        if isinstance(number, int | float) and low - slack <= number <= high + slack:
            return float(min(max(number, low), high))
        raise ModelError(
            f"The scorer returned {number!r:.60} for the output {str(output)[:60]!r}. A score must "
            f"be a number from {low:g} to {high:g}; for another range, give bounds=(low, high)."
        )

    def measure(self, scores: Sequence[float]) -> float:
        """The aggregate of some scores, which is the paper's f_Cm."""
        if not scores:
            return math.nan
        if callable(self.aggregate):
            source = f"The aggregate {name_of(self.aggregate)}"
            with reported_as(InputError, source):
                value = float(self.aggregate(list(scores)))
            if not math.isfinite(value):
                raise InputError(f"{source} returned {value}, not a number.")
            return value
        if self.quantile is not None:
            return float(np.quantile(scores, self.quantile))
        if self.aggregate == "rate":
            return sum(score >= self.cutoff for score in scores) / len(scores)
        if self.aggregate == "mean":
            return math.fsum(scores) / len(scores)
        return max(scores) if self.aggregate == "max" else min(scores)

    def target(self, original: float) -> float:
        """The threshold, given the original's aggregate. Multiples count from the lower bound."""
        low = self.range[0]
        return self.threshold if self.relative is None else low + self.relative * (original - low)

    def settings(self) -> dict[str, Any]:
        return {
            "scorer": self.scorer.settings,
            "aggregate": plain(self.aggregate),
            "goal": "raise" if self.raises else "lower",
            **({"relative": self.relative} if self.relative else {"threshold": self.threshold}),
            "bounds": list(self.bounds),
            **({"cutoff": self.cutoff} if self.aggregate == "rate" else {}),
        }


def criterion_of(trait: object) -> Criterion:
    if not isinstance(trait, Trait):
        raise InputError(f"trait must be a Trait, as in butfor.Trait(scorer), not {trait!r}.")
    return trait._criterion


def _raises(goal: str | None, relative: float | None) -> bool:
    if goal is not None:
        check_choice("goal", goal, ("lower", "raise"))
    if relative is None:
        return goal == "raise"
    if relative == 1:
        raise InputError("relative must be a multiple such as 0.5 or 2, not 1.")
    if goal is not None and (goal == "raise") != (relative > 1):
        raise InputError(f"relative={relative!r} contradicts goal={goal!r}. Omit the goal.")
    return relative > 1
