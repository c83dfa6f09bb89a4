"""Candidates on which the model fails, and rows whose time ran out: neither stops a search."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from butfor._core.errors import ModelError, UnavailableError
from butfor._core.results import Result
from butfor._core.retries import without_waiting
from butfor._tabular.arrays import Bools, Floats, Ints, differs

UNANSWERED = -50.0
"""The margin of a candidate that the model failed on, or was not asked about: below any other."""

_MOST_FAILED_CALLS = 200
"""For one row and one set of candidates. The groups that still fail are then left out whole."""


class NotFiniteError(ModelError):
    """The model gave NaN or infinity. `finite` marks the other rows, which spares halving."""

    def __init__(self, message: str, finite: Bools | None = None) -> None:
        super().__init__(message)
        self.finite = np.zeros(0, bool) if finite is None else finite


@dataclass
class Setbacks:
    """What got in the way of one row's search."""

    timed_out: bool = False
    failed: int = 0
    """How many candidates were left out because the model fails on them."""
    first_error: str = ""
    bad_values: set[tuple[int, float]] = field(default_factory=set)
    """Each feature and value that makes the model fail as the row's only change."""

    def margins(self, ask: Callable[[Ints], Floats], points: Floats, origin: Floats) -> Floats:
        """The margins of those points that the model answers for, found by halving the rest.

        `ask` gives the margins of the points at some positions, or raises.
        """
        margins = np.full(len(points), UNANSWERED)
        waiting, failed_calls = deque([np.flatnonzero(~self._holds_bad_value(points))]), 0
        while waiting:
            if not len(group := waiting.popleft()):
                continue
            try:
                with without_waiting():
                    margins[group] = ask(group)
            except UnavailableError:
                raise
            except ModelError as error:
                self.first_error, failed_calls = self.first_error or str(error), failed_calls + 1
                if isinstance(error, NotFiniteError) and len(error.finite) == len(group):
                    waiting.append(group[error.finite])
                elif len(group) == 1:
                    self._learn(points[group[0]], origin)
                elif failed_calls < _MOST_FAILED_CALLS:
                    waiting += np.array_split(group, 2)
        self.failed += int((margins == UNANSWERED).sum())
        return margins

    def _holds_bad_value(self, points: Floats) -> Bools:
        holds = np.zeros(len(points), bool)
        for feature, value in self.bad_values:
            holds |= points[:, feature] == value
        return holds

    def _learn(self, point: Floats, origin: Floats) -> None:
        if len(changed := np.flatnonzero(differs(point, origin))) == 1:
            self.bad_values.add((int(changed[0]), float(point[changed[0]])))

    def stated_in(self, result: Result) -> Result:
        """The result, with these setbacks in its notes, ending and reason."""
        if self.failed:
            note = (
                f"{self.failed:,} changed rows were left out, since the model fails on them or on "
                f"rows like them, so other or smaller answers may exist. {self.first_error}"
            )
            result = replace(result, notes=(*result.notes, note))
        if self.timed_out and result.status == "found":
            note = "The search stopped at its time limit, so other or smaller answers may exist."
            return replace(result, ending="time_limit", notes=(*result.notes, note))
        if self.timed_out and result.status == "none_found":
            reason = "The search reached time_limit with no answer; raise it to go on."
            return replace(result, ending="time_limit", reason=reason)
        return result
