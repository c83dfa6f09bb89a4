"""A difference between two groups, as every audit reports it."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Gap:
    """How far two groups differ in one measure.

    Attributes:
        groups: The two groups, by name.
        measure: What is compared, such as "effort" or "no_recourse".
        difference: The first group's figure minus the second's.
        low: The lower end of an interval for the true difference.
        high: Its upper end.
        significant: Whether the difference is beyond chance, allowing for all the comparisons
            that the audit made.

    Example:
        >>> gap = butfor.Gap(("women", "men"), "effort", 0.08, 0.03, 0.13, significant=True)
        >>> gap.low < gap.difference < gap.high
        True
    """

    groups: tuple[Any, Any]
    measure: str
    difference: float
    low: float
    high: float
    significant: bool
