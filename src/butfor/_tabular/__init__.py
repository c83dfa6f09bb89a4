"""Counterfactuals for models over tables: T-COL, and the batched search that builds on it."""

from butfor._tabular.constraints import Constraints
from butfor._tabular.explainer import TabularExplainer
from butfor._tabular.metrics import TableMetrics
from butfor._tabular.recheck import recheck

__all__ = ["Constraints", "TableMetrics", "TabularExplainer", "recheck"]
