"""A run whose files are read and whose explainer is built."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from butfor._batch import noting
from butfor._core.explanations import Explanations
from butfor._files.decoding import Notice
from butfor._runs.descriptions.shared import BatchOptions

if TYPE_CHECKING:
    from butfor import DecisionExplainer, PromptExplainer, TabularExplainer

_ExplainerT = TypeVar("_ExplainerT", bound="TabularExplainer | PromptExplainer | DecisionExplainer")


class KeptNotices:
    """A `Notice` that tells each thing once, and keeps it for the results' notes."""

    def __init__(self, notice: Notice) -> None:
        self._notice = notice
        self.told: tuple[str, ...] = ()

    def __call__(self, message: str) -> None:
        if message not in self.told:
            self.told += (message,)
            self._notice(message)


@dataclass(frozen=True)
class PreparedRun(Generic[_ExplainerT]):
    """A front end explains all the inputs, or keeps the explainer for inputs of its own."""

    explainer: _ExplainerT
    inputs: Any
    options: dict[str, Any]
    """Keyword arguments of the explainer's `explain`."""
    notes: tuple[str, ...] = ()
    """What was dropped or guessed in preparing the run. Every result carries these."""

    def explain(self, batch: BatchOptions) -> Explanations:
        with noting(self.notes):
            return self.explainer.explain_many(self.inputs, **asdict(batch), **self.options)
