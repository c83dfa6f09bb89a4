"""The tuned path: tree ensembles read into arrays over the table's own features."""

from butfor._tabular.models.trees.forest import Forest, compile_estimator, compile_model

__all__ = ["Forest", "compile_estimator", "compile_model"]
