"""Counterfactuals for models over tables: T-COL, and the batched search that builds on it."""

from butfor._tabular.constraints.rules import Constraints
from butfor._tabular.evaluation.metrics import TableMetrics
from butfor._tabular.explainer import TabularExplainer
from butfor._tabular.rechecking.recheck import recheck

__all__ = ["Constraints", "TableMetrics", "TabularExplainer", "recheck"]
