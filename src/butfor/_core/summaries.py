"""What many explanations have in common, as plain records."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from butfor._core.intervals import share_interval

By = str | Sequence[str] | None
"""A column, or several to cross."""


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
class ReasonSummary(Share):
    """Of the rows that were given reasons, how many have one feature among them."""

    name: Any
    first: int
    """How many have it as their weightiest."""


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
    effort: float | None = None
    """The mean, in percentiles, over all of `total`. A row without advice counts as a hard one."""
    effort_interval: tuple[float, float] | None = None
    usual_change: str | None = None
    """What its answers ask for most often, in words and in the column's own units."""


@dataclass(frozen=True)
class Summary:
    """What many explanations have in common. Each input counts once; the most telling comes first.

    The items of the tuples are shares, with `count`, `total`, `rate` and a 95% `interval`.

    Attributes:
        statuses: How many inputs have each status.
        features: For each feature, the best answers that change it: its `name`, how many
            `raised` and `lowered` it, its `median_change`, `change_range` and `commonest`.
        slots: The same for a template's slots.
        words: For each `word`, the inputs that hold it and have it in an explanation. Words that
            explain two inputs or more come first, by the lower end of the interval. Ties go to the
            word that moved the score most.
        groups: For each `group` of `by`, the rows that got advice, with its mean distance
            (`cost`, `cost_interval`), mean number of `changes` and `usual_change`. Compare groups
            by `effort` and `effort_interval`, which count the rows without advice too.
        by: The column that makes the groups, or a tuple of several.
        reasons: For each feature, the rows that have it among their reasons: its `name`, and how
            many have it `first`.
        glossary: The results' words for the features and groups.
        notes: The notes that all the results share, if there are several. Reports show them once.

    Example:
        >>> import pandas as pd
        >>> data = pd.DataFrame({"income": range(100)})
        >>> explainer = butfor.TabularExplainer(lambda rows: rows.income >= 50, data, True)
        >>> results = explainer.explain_many(data[48:51], prefer="easiest")
        >>> income = results.summary().features[0]
        >>> income.name, income.rate, income.median_change
        ('income', 1.0, 1.5)
    """

    statuses: dict[str, int]
    features: tuple[ChangeSummary, ...] = ()
    slots: tuple[ChangeSummary, ...] = ()
    words: tuple[WordSummary, ...] = ()
    groups: tuple[GroupSummary, ...] = ()
    by: By = None
    reasons: tuple[ReasonSummary, ...] = ()
    glossary: dict[str, Any] | None = field(default=None, repr=False)
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        from butfor._report.summary_tables import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from butfor._report.html import summary_cell

        return summary_cell(self)
