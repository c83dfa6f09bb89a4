"""What one explanation may spend, and what it has spent."""

import time
from collections.abc import Callable

from butfor._core.results import Usage

clock = time.monotonic


class BudgetSpent(Exception):  # Never reaches users: it ends a search, whose best answer stands.
    """Its argument is the result's `ending`."""


class Budget:
    def __init__(
        self,
        max_samples: int,
        time_limit: float | None = None,
        advance: Callable[[int], None] = lambda steps: None,
    ) -> None:
        self.max_samples = max_samples
        self.reserve = 0
        """Samples that the search must leave for verifying its answers."""
        self.held = 0.0
        """The share of the samples and of the time that is kept for a later stage."""
        self.samples = self.model_calls = self.tokens = 0
        self._time_limit, self._advance, self._started = time_limit, advance, clock()

    @property
    def left(self) -> int:
        return self.max_samples - self.reserve - self.samples

    def check(self) -> None:
        if self.left <= self.held * self.max_samples:
            raise BudgetSpent("budget_spent")
        if self._time_limit and clock() - self._started >= (1 - self.held) * self._time_limit:
            raise BudgetSpent("time_limit")

    def spend(self, samples: int) -> None:
        self.samples += samples
        self._advance(samples)

    def record_call(self, tokens: int = 0) -> None:
        self.model_calls += 1
        self.tokens += tokens

    def usage(self) -> Usage:
        return Usage(
            model_calls=self.model_calls,
            samples=self.samples,
            tokens=self.tokens,
            seconds=clock() - self._started,
        )
