"""The rules that advice obeys: as the user states them, and as arrays to search with."""

from butfor._tabular.constraints.rules import Constraints

__all__ = ["Constraints"]
