"""What saved results are put to, and the rules that they were made under."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from butfor._core.errors import InputError
from butfor._core.results import Result
from butfor._tabular.constraints.rules import Constraints
from butfor._tabular.constraints.sources import RowRules

UNSAVED = (
    "The saved rules cannot be rebuilt: a results file holds only the name of a function. "
    "Give the rules again as constraints, from Python."
)


@dataclass(frozen=True)
class Today:
    model: Any
    data: Any
    labels: Any
    threshold: float | None
    constraints: RowRules
    """In place of the saved rules."""
    also: Sequence[Any]

    def threshold_for(self, result: Result) -> float | None:
        return result.settings.get("threshold") if self.threshold is None else self.threshold

    def rules_for(self, result: Result) -> list[RowRules]:
        if self.constraints is not None:
            return [self.constraints]
        stated = result.settings.get("constraints", ())
        if not all(isinstance(rules, dict) for rules in stated):
            raise InputError(UNSAVED)
        try:
            return [Constraints(**rules) for rules in stated]
        except InputError as error:
            raise InputError(f"{UNSAVED} {error}") from error
