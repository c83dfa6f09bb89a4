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
    from butfor._decision import (
        Choice,
        DecisionExplainer,
        DecisionMetrics,
        Derived,
        Number,
        Repeated,
        Template,
        Text,
    )
    from butfor._prompt import (
        ClassifierScorer,
        Cost,
        Effect,
        HuggingFaceGenerator,
        JudgeScorer,
        OpenAIGenerator,
        PromptExperiment,
        PromptExplainer,
        RegexScorer,
        Trait,
        VaderScorer,
        ZeroShotScorer,
    )
    from butfor._report.summary import Summary
    from butfor._tabular import Constraints, TableMetrics, TabularExplainer
    from butfor._tabular.evaluation import recheck

__version__ = "0.1.0"

__all__ = [
    "ButforError",
    "Choice",
    "ClassifierScorer",
    "Constraints",
    "Cost",
    "Counterfactual",
    "DecisionExplainer",
    "DecisionMetrics",
    "Derived",
    "Effect",
    "Evidence",
    "Explanations",
    "FeatureChange",
    "HuggingFaceGenerator",
    "InputError",
    "JudgeScorer",
    "ModelError",
    "Number",
    "OpenAIGenerator",
    "Progress",
    "PromptExperiment",
    "PromptExplainer",
    "RegexScorer",
    "Repeated",
    "Result",
    "SimilarCase",
    "Summary",
    "TableMetrics",
    "TabularExplainer",
    "Template",
    "Text",
    "TextChange",
    "Trait",
    "Usage",
    "VaderScorer",
    "ZeroShotScorer",
    "load",
    "on_progress",
    "recheck",
]

if not TYPE_CHECKING:
    # The explainers load on first use, so that `butfor --help` does not wait for scikit-learn.
    _LAZY = {
        "_decision": [
            "Choice",
            "DecisionExplainer",
            "DecisionMetrics",
            "Derived",
            "Number",
            "Repeated",
            "Template",
            "Text",
        ],
        "_prompt": [
            "ClassifierScorer",
            "Cost",
            "Effect",
            "HuggingFaceGenerator",
            "JudgeScorer",
            "OpenAIGenerator",
            "PromptExperiment",
            "PromptExplainer",
            "RegexScorer",
            "Trait",
            "VaderScorer",
            "ZeroShotScorer",
        ],
        "_report.summary": ["Summary"],
        "_tabular": ["Constraints", "TableMetrics", "TabularExplainer", "recheck"],
    }

    def __getattr__(name: str) -> Any:
        for package, names in _LAZY.items():
            if name in names:
                return getattr(import_module(f"butfor.{package}"), name)
        raise AttributeError(f"module 'butfor' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
