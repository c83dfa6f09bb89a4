"""Decisions by a plain function from a text to `{label: probability}`, or to a label."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from butfor._core.errors import ButforError, ModelError, first_line, suggest
from butfor._decision.budget import Budget
from butfor._decision.deciders.base import Decision, Question


class FunctionDecider:
    batch_size = 1

    def __init__(self, function: Callable[[Any], Any], question: Question, budget: Budget) -> None:
        self.notes: list[str] = []
        self._function, self._question, self._budget = function, question, budget
        self._names = [str(label) for label in question.labels]

    def begin(self, text: str) -> Decision:
        return self.verify(text)

    def aim(self, target: int) -> None:
        """A function needs no preparation."""

    def decide(self, texts: Sequence[str]) -> list[Decision]:
        return [self.verify(text) for text in texts]

    def verify(self, text: str) -> Decision:
        self._budget.record_call()
        try:
            answer = self._function(self._question.fill(text))
        except ButforError:
            raise
        except Exception as error:
            raise ModelError(f"The model raised {first_line(error)}") from error
        if isinstance(answer, Mapping):
            return self._from_mapping({str(label): value for label, value in answer.items()})
        if str(answer) in self._names:
            return Decision.from_probabilities([float(str(answer) == n) for n in self._names])
        return self._unusable(
            f"The model returned {repr(answer)[:60]}, which is neither {{label: probability}} "
            f"nor a label. {suggest(answer, self._names)}"
        )

    def _from_mapping(self, answer: dict[str, Any]) -> Decision:
        for name in self._names:
            if name not in answer:
                return self._unusable(
                    f"The model gave no probability for the label {name!r}. {suggest(name, answer)}"
                )
        # Classes that the user did not list still compete: one of them may be the decision.
        names = list(dict.fromkeys([*self._names, *answer]))
        values = [_as_float(answer[name]) for name in names]
        for name, value in zip(names, values, strict=True):
            if not 0 <= value <= 1 + 1e-6:
                shown = "NaN" if repr(answer[name]).count("nan") else repr(answer[name])[:60]
                return self._unusable(
                    f"The model returned {shown} for {name!r}, not a probability from 0 to 1."
                )
        whole, count = Decision.from_probabilities(values), len(self._names)
        listed = whole.outcome is not None and whole.outcome < count
        return Decision(whole.outcome if listed else None, values[:count], whole.margins[:count])

    def _unusable(self, fault: str) -> Decision:
        return Decision.unusable(len(self._names), fault)


def _as_float(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        return math.nan
