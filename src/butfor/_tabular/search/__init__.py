"""`method="auto"`: one search, run in step for all the rows of a batch."""

from butfor._tabular.search.plan import search
from butfor._tabular.search.preferences import PREFERENCES

__all__ = ["PREFERENCES", "search"]
