"""What many explanations have in common, as plain records."""

from dataclasses import dataclass
from typing import Any

from butfor._core.intervals import share_interval


@dataclass(frozen=True)
class Share:
    """`count` out of `total`, with Wilson's interval."""

    count: int
    total: int

    @property
    def rate(self) -> float:
        return self.count / self.total if self.total else 0.0

    @property
    def interval(self) -> tuple[float, float]:
        return share_interval(self.count, self.total)


@dataclass(frozen=True)
class ChangeSummary(Share):
    """How many of the best answers change one feature or slot, and how."""

    name: Any
    raised: int
    lowered: int
    median_change: float | None
    change_range: tuple[float, float] | None
    commonest: str | None
    """The value that it most often becomes, where that is not a number."""


@dataclass(frozen=True)
class WordSummary(Share):
    """Of the inputs that hold a word, how many have it in an explanation."""

    word: str


@dataclass(frozen=True)
class GroupSummary(Share):
    """Of a group's rows that needed advice, how many got some, and what it costs them."""

    group: Any
    cost: float | None
    """The mean distance of the best answer."""
    cost_interval: tuple[float, float] | None
    changes: float | None
    """The mean number of changes in the best answer."""


@dataclass(frozen=True)
class Summary:
    """Features, slots and words come most telling first."""

    statuses: dict[str, int]
    features: tuple[ChangeSummary, ...] = ()
    slots: tuple[ChangeSummary, ...] = ()
    words: tuple[WordSummary, ...] = ()
    groups: tuple[GroupSummary, ...] = ()
    by: str | None = None

    def __str__(self) -> str:
        from butfor._report.summary_tables import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from butfor._report.html import summary_cell

        return summary_cell(self)
