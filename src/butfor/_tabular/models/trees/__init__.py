"""Tree ensembles as arrays over the table's own features."""

from butfor._tabular.models.trees.forest import Forest, compile_estimator

__all__ = ["Forest", "compile_estimator"]
