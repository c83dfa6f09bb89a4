"""A run whose files are read and whose explainer is built."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from butfor._core.explanations import Explanations
from butfor._runs.descriptions.shared import BatchOptions

if TYPE_CHECKING:
    from butfor import DecisionExplainer, PromptExplainer, TabularExplainer

_ExplainerT = TypeVar("_ExplainerT", bound="TabularExplainer | PromptExplainer | DecisionExplainer")


@dataclass(frozen=True)
class PreparedRun(Generic[_ExplainerT]):
    """A front end explains all the inputs, or keeps the explainer for inputs of its own."""

    explainer: _ExplainerT
    inputs: Any
    options: dict[str, Any]
    """Keyword arguments of the explainer's `explain`."""

    def explain(self, batch: BatchOptions) -> Explanations:
        return self.explainer.explain_many(self.inputs, **asdict(batch), **self.options)
