"""A population's audit as a run: its findings, and its figures as bars that lead to the people."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from butfor._core.audits import Audit
from butfor._core.intervals import share_interval
from butfor._core.results import Result, Status
from butfor._report.audits import findings, text
from butfor._report.members import Members
from butfor._report.summary_tables import Bar, Table
from butfor._report.viewer import entries
from butfor._report.viewer.overview import Reading, Survey, chart, tiles
from butfor._report.viewer.runs import Run

_STANDINGS: dict[str, tuple[str, Status]] = {
    "accepted": ("accepted", "nothing_to_explain"),
    "has_recourse": ("rejected, with recourse", "found"),
    "impossible": ("no recourse, proved", "none_found"),
    "not_found": ("no recourse found", "none_found"),
    "failed": ("failed", "failed"),
}
_WORSE = "A longer bar is worse."
_EFFORT = f"{_WORSE} Only the findings say whether a gap is beyond chance."


def stand_ins(audit: Audit) -> list[Result]:
    """A result for each person, from what the audit itself keeps."""
    people, note = audit.people, "The audit's results file is not beside it, so no row is shown."
    named = {"id": audit.settings["id"]} if "id" in audit.settings else {}
    return [
        Result(
            "tabular",
            _STANDINGS[standing][1],
            {},
            reason=advice or "The model accepts this row as it is.",
            target=audit.settings.get("target"),
            notes=(note,),
            settings=named,
            id=name,
        )
        for name, standing, advice in zip(people.id, people.standing, people.advice, strict=True)
    ]


def belongs_to(audit: Audit, results: Sequence[Result]) -> bool:
    """Whether these are the audit's own results, by their number and a sample of them."""
    people = audit.people
    if len(results) != len(people.id):
        return False
    places = range(0, len(results), len(results) // 200 + 1)
    return all(
        (results[at].status, results[at].id)
        == (_STANDINGS[people.standing[at]][1], _listed(people.id[at]))
        for at in places
    )


def _listed(name: Any) -> Any:
    return list(name) if isinstance(name, tuple) else name


@dataclass(frozen=True, kw_only=True)
class AuditRun(Run):
    audit: Audit

    def survey(self, results: Iterable[Result]) -> Survey:
        found, audit = super().survey(results), self.audit
        members, total = _members(audit), len(audit.people.id)
        names = {key: name for key, (name, _) in _STANDINGS.items()}
        own = [chart(table, how, members, total) for table, how in _tables(audit) if table.bars]
        notes = (*audit.notes, *audit.actions.notes, *found.overview["notes"])
        overview = found.overview | {
            "counts": text.counts_text(audit),
            "findings": [(each.text, each.is_alarm) for each in findings.findings(audit)],
            "notes": list(dict.fromkeys(notes)),
            "statuses": tiles(names, members, total),
            "charts": [*own, *found.overview["charts"]],
            "document": "Download the full report, with curves and gaps",
        }
        return replace(found, overview=overview)

    def document(self) -> str:
        return self.audit.to_html()

    def entry(self, result: Result, number: int) -> entries.Entry:
        found, people = super().entry(result, number), self.audit.people
        if result.original:
            return found
        advice = people.advice[number - 1]
        key, words = entries.digest(advice), entries.folded(advice)
        return found._replace(words=words, input=found.title, columns=key, advice=key)

    def brief(self, result: Result, number: int) -> dict[str, Any]:
        standing = _STANDINGS[self.audit.people.standing[number - 1]][0]
        return super().brief(result, number) | {"statusText": standing}

    def case(self, result: Result, number: int, told: Collection[str]) -> dict[str, Any]:
        found, people = super().case(result, number, told), self.audit.people
        if self.audit.by:
            found["about"].insert(0, ("Group", self.audit.groups[people.group[number - 1]].label))
        if (action := people.action[number - 1]) is not None:
            found["claims"].append(f"A common action is enough: {self.audit.actions[action].text}.")
        return found


def _members(audit: Audit) -> Members:
    members, people = Members(), audit.people
    for at, (group, standing) in enumerate(zip(people.group, people.standing, strict=True)):
        members.add("status", [standing], at)
        if standing not in ("accepted", "failed"):
            for kind in ("rejected", "effort", "lacking")[: 2 + (standing != "has_recourse")]:
                members.add(kind, [group], at)
    lists = {
        "subgroup": [each.people for each in audit.subgroups],
        "flips": [(*each.would_be_accepted, *each.would_be_rejected) for each in audit.dependence],
        "action": [each.people for each in audit.actions],
    }
    for kind, each in lists.items():
        for key, positions in enumerate(each):
            for at in positions:
                members.add(kind, [key], at)
    return members


def _share(name: str, count: int, total: int, key: int) -> Bar:
    rate, interval = count / (total or 1), share_interval(count, total) if total else None
    return Bar(name, findings.share(count, total), f"{count:,} of {total:,}", rate, interval, key)


def _tables(audit: Audit) -> Iterator[tuple[Table, Reading]]:
    groups = [(at, g.label + " (small)" * g.is_small, g) for at, g in enumerate(audit.groups)]
    bars = [_share(name, g.rejected, g.rows, at) for at, name, g in groups]
    yield (
        Table("Rejected", "Share of the group", bars, "rejected"),
        Reading("Rejected: {}", _WORSE, exclusive=True),
    )
    bars = [_share(name, g.no_recourse, g.rejected, at) for at, name, g in groups]
    yield (
        Table("No recourse", "Share of the rejected with no way out", bars, "lacking"),
        Reading("No recourse: {}", _WORSE, exclusive=True),
    )
    most = max((group.effort or 0 for group in audit.groups), default=0) or 1
    bars = [
        Bar(name, findings.effort(g.effort), _usual(g.usual_change), g.effort / most, None, at)
        for at, name, g in groups
        if g.effort is not None
    ]
    yield (
        Table("Effort", "Mean size of the least change that gets a row accepted", bars, "effort"),
        Reading("Rejected: {}", f"{text.ceiling_text(audit)} {_EFFORT}".strip(), exclusive=True),
    )
    rejected = sum(group.rejected for group in audit.groups)
    bars = [
        replace(_share(each.text, len(each.people), rejected, at), interval=None)
        for at, each in enumerate(audit.subgroups)
    ]
    yield (
        Table("Subgroups that fare worse", "Share of the rejected rows", bars, "subgroup"),
        Reading("Subgroup: {}", "A longer bar means that more people are affected."),
    )
    bars = [
        _share(d.label, d.count, d.total, at) for at, d in enumerate(audit.dependence) if d.total
    ]
    yield (
        Table("Direct dependence", "Share of decisions that flip with this alone", bars, "flips"),
        Reading("Flips with {}", _WORSE),
    )
    actions = audit.actions
    bars = [_share(each.text, each.covered, actions.total, at) for at, each in enumerate(actions)]
    caption = "Share of the held-out rows for which it is enough"
    yield (
        Table("Common actions", caption, bars * bool(actions.total), "action"),
        Reading("Covered: {}", "A longer bar is better."),
    )


def _usual(change: str | None) -> str:
    return f"most often to {change}" if change else ""
