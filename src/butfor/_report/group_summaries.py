"""The groups of a summary: who got no advice, and how much the advice asks."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from butfor._core.comparisons import ceiling_of
from butfor._core.errors import InputError, suggest
from butfor._core.intervals import mean_interval
from butfor._core.results import FeatureChange, Result
from butfor._core.summaries import GroupSummary
from butfor._report.figures import is_number
from butfor._report.grouping import columns_of, crossed, levels_of, usual_change
from butfor._report.members import Members
from butfor._report.terms import Terms

_MOST_RANKED = 5_000
"""The first rows, among which a move is ranked if its result holds no effort in percentiles."""

_SWITCH = 0.5
"""The effort of a changed category."""


class _Row(NamedTuple):
    """A row that needed advice. One that got none has no distance."""

    position: int
    values: tuple[Any, ...]
    distance: float | None = None
    effort: float | None = None
    changes: tuple[FeatureChange, ...] = ()


class GroupSummaries:
    def __init__(self, by: Any) -> None:
        self.columns = columns_of(by)
        self.seen_a_row = False
        self._rows: list[_Row] = []
        self._numbers: defaultdict[Any, list[float]] = defaultdict(list)

    def add(self, result: Result, position: int) -> None:
        self.seen_a_row = True
        if not self.columns:
            return
        for column in self.columns:
            if column not in result.original:
                way_out = suggest(column, result.original)
                raise InputError(f"Column {column!r} is not in the results. {way_out}")
        for name, value in result.original.items():
            if len(self._numbers[name]) < _MOST_RANKED and is_number(value):
                self._numbers[name].append(value)
        values = tuple(result.original[column] for column in self.columns)
        if result.counterfactuals:
            best = result.counterfactuals[0]
            own = (c for c in best.changes if isinstance(c, FeatureChange) and not c.derived)
            effort = best.effort if _is_in_percentiles(result) else None
            self._rows.append(_Row(position, values, best.distance, effort, tuple(own)))
        elif result.status != "nothing_to_explain":
            self._rows.append(_Row(position, values))

    def done(self, terms: Terms, members: Members) -> tuple[GroupSummary, ...]:
        if not self._rows:
            return ()
        cells = zip(
            self.columns, zip(*(row.values for row in self._rows), strict=True), strict=True
        )
        levels = crossed([levels_of(column, values, terms) for column, values in cells])
        efforts = self._efforts(terms)
        ceiling = ceiling_of(efforts)
        rows: list[list[int]] = [[] for _ in levels.names]
        for at, (row, place) in enumerate(zip(self._rows, levels.places, strict=True)):
            rows[place].append(at)
            members.add("group", [place], row.position)
            members.add("lacking", [place] * (row.distance is None), row.position)
        return tuple(
            _group(
                name,
                [self._rows[at] for at in own],
                [] if ceiling is None else [min(efforts[at], ceiling) for at in own],
                terms,
            )
            for name, own in zip(levels.names, rows, strict=True)
        )

    def _efforts(self, terms: Terms) -> list[float]:
        """A share of a long-tailed range hides who must move furthest, so it is never compared."""
        advised = [row for row in self._rows if row.distance is not None]
        if all(row.effort is not None for row in advised):
            return [math.inf if row.effort is None else row.effort for row in self._rows]
        ranked = {name: np.sort(numbers) for name, numbers in self._numbers.items() if numbers}

        def effort(change: FeatureChange) -> float:
            known, ends = ranked.get(change.feature), [change.before, change.after]
            if known is None or not terms.are_quantities(change.feature, *ends):
                return _SWITCH
            ranks = (known.searchsorted(ends, "left") + known.searchsorted(ends, "right")) / 2
            span = max(known[-1], *ends) - min(known[0], *ends)
            return float(max(np.ptp(ranks) / len(known), np.ptp(ends) / (span or 1)))

        return [
            math.inf if row.distance is None else sum(map(effort, row.changes))
            for row in self._rows
        ]


def _is_in_percentiles(result: Result) -> bool:
    usual = "percentile" if result.settings.get("prefer") == "balanced" else "range"
    return bool(result.settings.get("effort", usual) == "percentile")


def _group(name: Any, rows: Sequence[_Row], efforts: list[float], terms: Terms) -> GroupSummary:
    costs = [row.distance for row in rows if row.distance is not None]
    return GroupSummary(
        len(costs),
        len(rows),
        name,
        cost=fmean(costs) if costs else None,
        cost_interval=_interval(costs),
        changes=sum(len(row.changes) for row in rows) / len(costs) if costs else None,
        effort=fmean(efforts) if efforts else None,
        effort_interval=_interval(efforts),
        usual_change=usual_change((change for row in rows for change in row.changes), terms),
    )


def _interval(values: list[float]) -> tuple[float, float] | None:
    interval = mean_interval(values)
    return interval and (max(0.0, interval[0]), interval[1])
