"""Counterfactual explanations: the smallest change to an input that changes a model's outcome."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from butfor._core.errors import ButforError, InputError, ModelError
from butfor._core.explanations import Explanations, load
from butfor._core.progress import Progress, on_progress
from butfor._core.results import (
    Counterfactual,
    Evidence,
    FeatureChange,
    Result,
    SimilarCase,
    TextChange,
    Usage,
)

if TYPE_CHECKING:
    from butfor._decision import Choice, DecisionExplainer, Number, Template
    from butfor._prompt import HuggingFaceGenerator, OpenAIGenerator, PromptExplainer, Trait
    from butfor._tabular import Constraints, TabularExplainer

__version__ = "0.1.0"

__all__ = [
    "ButforError",
    "Choice",
    "Constraints",
    "Counterfactual",
    "DecisionExplainer",
    "Evidence",
    "Explanations",
    "FeatureChange",
    "HuggingFaceGenerator",
    "InputError",
    "ModelError",
    "Number",
    "OpenAIGenerator",
    "Progress",
    "PromptExplainer",
    "Result",
    "SimilarCase",
    "TabularExplainer",
    "Template",
    "TextChange",
    "Trait",
    "Usage",
    "load",
    "on_progress",
]

# The explainers load on first use, so that `butfor --help` does not wait for scikit-learn.
_LAZY = {
    "_tabular": ["Constraints", "TabularExplainer"],
    "_prompt": ["HuggingFaceGenerator", "OpenAIGenerator", "PromptExplainer", "Trait"],
    "_decision": ["Choice", "DecisionExplainer", "Number", "Template"],
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for package, names in _LAZY.items():
            if name in names:
                return getattr(import_module(f"butfor.{package}"), name)
        raise AttributeError(f"module 'butfor' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
