"""Decisions of language models: templates, DRIV-EX, its baselines and the slot search."""

from butfor._decision.explainer import DecisionExplainer
from butfor._decision.metrics import DecisionMetrics
from butfor._decision.templates.slots import Choice, Number, Text
from butfor._decision.templates.structure import Derived, Repeated
from butfor._decision.templates.template import Template

__all__ = [
    "Choice",
    "DecisionExplainer",
    "DecisionMetrics",
    "Derived",
    "Number",
    "Repeated",
    "Template",
    "Text",
]
