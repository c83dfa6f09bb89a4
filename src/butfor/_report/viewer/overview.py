"""A run's summary for the page, in which each bar lists the cases behind it."""

import base64
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from butfor._core.results import Result
from butfor._core.summaries import Summary
from butfor._report import summary_tables, wording
from butfor._report.html import shown_settings
from butfor._report.members import Members
from butfor._report.summary import summarize
from butfor._report.summary_tables import Bar, Table
from butfor._report.viewer.about import Fact, about

_MOST_BARS, _MOST_SETTINGS, _MOST_NAMED = 200, 20, 3


class Reading(NamedTuple):
    """What a chart's bars are called as filters, and which way is worse."""

    label: str
    words: str
    exclusive: bool = False
    """Whether no case is in two bars."""


_READINGS = {
    "feature": Reading("Changes {}", "A longer bar means that the advice leans on it more."),
    "slot": Reading("Changes {}", "A longer bar means that the decisions lean on it more."),
    "reason": Reading("Reason: {}", "A longer bar is worse: it holds more people back."),
    "word": Reading("Explained by “{}”", "A longer bar makes the word a likelier cause."),
    "group": Reading("Group: {}", "A longer bar is worse: that group must change more.", True),
    "lacking": Reading("No recourse: {}", "A longer bar is worse.", True),
}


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
    tables = summary_tables.tables(summary)
    overview = {
        "counts": summary_tables.counts(summary),
        "about": origins.facts(),
        "notes": summary.notes,
        "statuses": tiles(wording.STATUS, members, total),
        "charts": [chart(table, _READINGS[table.kind], members, total) for table in tables],
        "settings": origins.settings,
    }
    return Survey(summary, total, overview)


def tiles(names: Mapping[str, str], members: Members, total: int) -> dict[str, Any]:
    """How many cases have each status that occurs."""
    counts = {key: count for key in names if (count := len(members.of("status", key)))}
    bars = [Bar(names[key], f"{n:,}", "", n / total, None, key) for key, n in counts.items()]
    return chart(Table("Outcomes", "", bars, "status"), Reading("{}", "", True), members, total)


def chart(table: Table, reading: Reading, members: Members, total: int) -> dict[str, Any]:
    interval = ", with its 95% interval" * any(bar.interval for bar in table.bars)
    bars = [
        asdict(bar)
        | {
            "key": f"{table.kind}:{bar.key if isinstance(bar.key, str) else bar.name}",
            "label": wording.capitalized(reading.label.format(bar.name)),
            "members": _bits(members.of(table.kind, bar.key), total),
        }
        for bar in table.bars[:_MOST_BARS]
    ]
    return {
        "key": table.kind,
        "title": table.title,
        "caption": table.caption and f"{table.caption}{interval}.",
        "reading": reading.words,
        "exclusive": reading.exclusive,
        "bars": bars,
        "omitted": len(table.bars) - len(bars),
    }


def _bits(positions: Sequence[int], total: int) -> str:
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
