"""A model's decision on a text, and what a search may ask of any kind of model."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from butfor._core.errors import InputError
from butfor._decision.budget import Budget
from butfor._decision.deciders.task import Task

_LEAST_PROBABILITY = 1e-300
"""Stands for zero, whose logarithm would make margins infinite."""


class NoGradients(InputError):
    def __init__(self, why: str) -> None:
        super().__init__(f"This method needs gradients, and {why}. Use method 'slots' or 'auto'.")


@dataclass(frozen=True)
class Decision:
    """What the model made of one text."""

    outcome: int | None
    """The label that it chose, by position; None if it chose none."""
    probabilities: Sequence[float]
    margins: Sequence[float]
    """How near each label is to winning, in log-odds. This guides searches and decides nothing."""
    reasoning: str | None = None
    error: str | None = None
    """Why the answer is unusable. It is raised for the original, and is a miss for a candidate."""
    trace: Any = field(default=None, compare=False, repr=False)
    """What the decider that made this needs to look at it again."""

    def runner_up(self) -> int:
        order = sorted(range(len(self.margins)), key=lambda label: -self.probabilities[label])
        return order[1] if self.outcome is None else next(i for i in order if i != self.outcome)

    @classmethod
    def unusable(cls, labels: int, error: str, reasoning: str | None = None) -> "Decision":
        return cls(None, [0.0] * labels, [-math.inf] * labels, reasoning, error)

    @classmethod
    def from_probabilities(cls, probabilities: Sequence[float]) -> "Decision":
        """The likeliest label wins. A tie decides nothing."""
        margins = margins_of([math.log(max(p, _LEAST_PROBABILITY)) for p in probabilities])
        best = max(probabilities)
        outcome = probabilities.index(best) if probabilities.count(best) == 1 else None
        return cls(outcome, probabilities, margins)


def margins_of(log_probabilities: Sequence[float]) -> list[float]:
    """Each label's lead over the best of the others."""
    first, second = sorted(log_probabilities, reverse=True)[:2]
    return [value - (second if value == first else first) for value in log_probabilities]


class Hint(NamedTuple):
    """What a model's gradient says of one word."""

    weight: float
    """How much the decision depends on it."""
    replacements: Sequence[str] = ()
    """Similar words that would move the decision towards the target."""


class Decider(ABC):
    """One model, for the length of one explanation. Only `verify` has no default."""

    batch_size = 1

    def __init__(self, task: Task, budget: Budget) -> None:
        self.task, self.budget = task, budget
        self.notes: list[str] = []

    @abstractmethod
    def verify(self, text: str) -> Decision:
        """The decision on the whole text, read afresh and alone."""

    def begin(self, text: str) -> Decision:
        """The decision on the original input."""
        return self.verify(text)

    def decide(self, texts: Sequence[str]) -> list[Decision]:
        """Decisions on up to `batch_size` candidates, by the quickest route."""
        return [self.verify(text) for text in texts]

    def sample_as_set(self) -> None:
        """Decide at the temperature that the user gave the model, if any. A search needs 0."""
        return

    def is_cut(self, text: str) -> bool:
        """Whether the model reads only a part of it."""
        return False

    def find_branches(self, target: int) -> bool:
        """Look for the place where reasoning decides. True if margins are taken there from now."""
        return False

    def hints(self, text: str, spans: Sequence[tuple[int, int]], target: int) -> list[Hint] | None:
        """One for the word at each span, if the model has gradients that no other search uses."""
        return None

    def telling_words(self, target: int) -> list[str]:
        """Words that the model is known to take as signs of the target."""
        return []

    def min_fluency(self, text: str, spans: Iterable[tuple[int, int]]) -> float | None:
        """The least probability of any token in these spans, if the model can tell."""
        return None
