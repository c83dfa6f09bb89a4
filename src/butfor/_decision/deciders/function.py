"""Decisions by a plain function from a text to `{label: probability}`, or to a label."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from butfor._core.awaiting import UserFunction, concurrent_up_to
from butfor._core.errors import ButforError, ModelError, first_line, suggest
from butfor._decision.budget import Budget
from butfor._decision.deciders.base import Decider, Decision
from butfor._decision.deciders.json_answers import label_in_json
from butfor._decision.deciders.task import Task

_IF_BATCHED = "If it takes a list of texts, pass batched=True."
_WANTS_A_LIST = "Iterable over raw text documents expected"
"""How scikit-learn's vectorisers refuse one text."""
_ROUNDING = 1e-6
"""How far a probability that was summed in single precision may pass 1."""


class FunctionDecider(Decider):
    """An async function gets `concurrency` texts at once."""

    def __init__(
        self, function: Callable[[Any], Any], task: Task, budget: Budget, concurrency: int = 1
    ) -> None:
        super().__init__(task, budget)
        self._calls, self._names, self._concurrency = (
            UserFunction(function),
            task.names,
            concurrency,
        )

    def verify(self, text: str) -> Decision:
        return self.decide([text])[0]

    def decide(self, texts: Sequence[str]) -> list[Decision]:
        for _ in texts:
            self.budget.record_call()
        try:
            with concurrent_up_to(self._concurrency):
                answers = self._calls.map([self.task.fill(text) for text in texts])
                self.batch_size = self._calls.concurrency
        except ButforError:
            raise
        except Exception as error:
            way_out = f" {_IF_BATCHED}" if _WANTS_A_LIST in str(error) else ""
            raise ModelError(f"The model raised {first_line(error)}{way_out}") from error
        return list(map(self.read, answers))

    def read(self, answer: Any) -> Decision:
        if isinstance(answer, Mapping):
            return self._from_mapping({str(label): value for label, value in answer.items()})
        if str(answer) in self._names:
            return Decision.from_probabilities([float(str(answer) == n) for n in self._names])
        if isinstance(answer, str) and (found := label_in_json(answer, self._names)):
            return self.read(self._names[found.label])
        is_batch = isinstance(answer, list) or getattr(answer, "ndim", 0) > 0
        way_out = _IF_BATCHED if is_batch else suggest(answer, self._names)
        return self._unusable(
            f"The model returned {repr(answer)[:60]}, which is neither {{label: probability}} "
            f"nor a label. {way_out}"
        )

    def _from_mapping(self, answer: dict[str, Any]) -> Decision:
        for name in self._names:
            if name not in answer and answer.keys() == {"label", "score"}:
                return self._unusable(
                    "The model gave the score of only one label. Give butfor the Hugging Face "
                    "pipeline itself, or return {label: probability} for every label."
                )
            if name not in answer:
                return self._unusable(
                    f"The model gave no probability for the label {name!r}. {suggest(name, answer)}"
                )
        # Classes that the user did not list still compete: one of them may be the decision.
        names = list(dict.fromkeys([*self._names, *answer]))
        values = [_as_float(answer[name]) for name in names]
        for name, value in zip(names, values, strict=True):
            if not 0 <= value <= 1 + _ROUNDING:
                shown = "NaN" if repr(answer[name]).count("nan") else repr(answer[name])[:60]
                return self._unusable(
                    f"The model returned {shown} for {name!r}, not a probability from 0 to 1."
                )
        whole, count = Decision.from_probabilities(values), len(self._names)
        listed = whole.outcome is not None and whole.outcome < count
        return Decision(whole.outcome if listed else None, values[:count], whole.margins[:count])

    def _unusable(self, error: str) -> Decision:
        return Decision.unusable(len(self._names), error)


def _as_float(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        return math.nan
