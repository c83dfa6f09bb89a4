"""A run's summary for the page, in which each bar lists the cases behind it."""

import base64
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from butfor._core.results import Result
from butfor._core.summaries import Summary
from butfor._report import summary_tables, wording
from butfor._report.html import shown_settings
from butfor._report.members import Members
from butfor._report.summary import summarize
from butfor._report.summary_tables import Bar, Table
from butfor._report.viewer.about import Fact, about

_MOST_BARS, _MOST_SETTINGS, _MOST_NAMED = 200, 20, 3

_KINDS = {
    "status": ("{}", ""),
    "feature": ("Changes {}", "A longer bar means that the advice leans on it more."),
    "slot": ("Changes {}", "A longer bar means that the decisions lean on it more."),
    "reason": ("Reason: {}", "A longer bar is worse: it holds more people back."),
    "word": ("Explained by “{}”", "A longer bar makes the word a likelier cause."),
    "group": ("Group: {}", "A longer bar is worse: that group must change more."),
    "lacking": ("No recourse: {}", "A longer bar is worse."),
}
"""For each kind of bar, what it is called as a filter, and how to read it."""

_EXCLUSIVE = ("status", "group", "lacking")


@dataclass(frozen=True)
class Survey:
    summary: Summary
    total: int
    overview: dict[str, Any]


def survey(results: Iterable[Result], *, by: Any = None) -> Survey:
    """One pass over the results."""
    members, origins = Members(), _Origins()
    summary = summarize(origins.noting(results), by=by, members=members)
    total = sum(summary.statuses.values())
    statuses = [
        Bar(wording.STATUS[status], f"{count:,}", "", count / total, None, status)
        for status, count in summary.statuses.items()
    ]
    tables = [Table("Outcomes", "", statuses, "status"), *summary_tables.tables(summary)]
    first, *charts = (chart(table, members, total) for table in tables)
    overview = {
        "counts": summary_tables.counts(summary),
        "about": origins.facts(),
        "notes": summary.notes,
        "statuses": first,
        "charts": charts,
        "settings": origins.settings,
    }
    return Survey(summary, total, overview)


def chart(table: Table, members: Members, total: int) -> dict[str, Any]:
    label, reading = _KINDS[table.kind]
    bars = [
        asdict(bar)
        | {
            "key": f"{table.kind}:{bar.key}",
            "label": wording.capitalized(label.format(bar.name)),
            "members": bits(members.of(table.kind, bar.key), total),
        }
        for bar in table.bars[:_MOST_BARS]
    ]
    return {
        "key": table.kind,
        "title": table.title,
        "caption": table.caption and f"{table.caption}, with its 95% interval.",
        "reading": reading,
        "exclusive": table.kind in _EXCLUSIVE,
        "bars": bars,
        "omitted": len(table.bars) - len(bars),
    }


def bits(positions: Sequence[int], total: int) -> str:
    flags = bytearray(-(-total // 8))
    for position in positions:
        flags[position >> 3] |= 1 << (position & 7)
    return base64.b64encode(flags).decode()


class _Origins:
    """The different models, dates and settings among the results."""

    def __init__(self) -> None:
        self.settings: list[list[Fact]] = []
        self._facts: defaultdict[str, dict[str, None]] = defaultdict(dict)

    def noting(self, results: Iterable[Result]) -> Iterator[Result]:
        seen: list[Any] = []
        for result in results:
            origin = result.kind, result.target, result.seed, result.provenance, result.settings
            if origin not in seen:
                seen = [origin, *seen[:_MOST_SETTINGS]]
                self._add(result)
            yield result

    def _add(self, result: Result) -> None:
        for name, value in about(result):
            self._facts[name][value] = None
        own = {"explainer": result.kind, **result.settings, "seed": result.seed}
        shown = list(shown_settings(own).items())
        if shown not in self.settings and len(self.settings) < _MOST_SETTINGS:
            self.settings.append(shown)

    def facts(self) -> list[Fact]:
        facts = []
        for name, values in self._facts.items():
            named, rest = list(values)[:_MOST_NAMED], len(values) - _MOST_NAMED
            if name == "Date" and len(values) > 1:
                named, rest = [f"{min(values)} to {max(values)}"], 0
            facts.append((name, "; ".join(named) + f"; and {rest:,} more" * (rest > 0)))
        return facts
