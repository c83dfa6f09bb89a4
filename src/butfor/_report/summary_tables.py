"""A summary laid out as tables with a bar a row, for the terminal and for a page."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from rich.cells import cell_len

from butfor._core.glossary import Glossary
from butfor._core.summaries import ChangeSummary, GroupSummary, Share, Summary
from butfor._report import figures, wording
from butfor._report.grouping import columns_of
from butfor._report.terms import Terms

_MOST_IN_A_TERMINAL = 10


@dataclass(frozen=True)
class Bar:
    """One row. `length` and `interval` are shares of the longest possible bar."""

    name: str
    figure: str
    detail: str
    length: float
    interval: tuple[float, float] | None
    key: Any = None
    """With its table's `kind`, what `Members` knows it by."""


@dataclass(frozen=True)
class Table:
    title: str
    caption: str
    bars: list[Bar]
    kind: str = ""


def counts(summary: Summary) -> str:
    parts = [f"{count:,} {wording.STATUS[status]}" for status, count in summary.statuses.items()]
    total = wording.plural(sum(summary.statuses.values()), "input")
    return f"{total}: {', '.join(parts)}." if parts else f"{total}."


def tables(summary: Summary) -> Iterator[Table]:
    caption, terms = "Share of the best answers that change it", Terms(Glossary.of(summary))
    if summary.features:
        bars = [_change_bar(feature, terms) for feature in summary.features]
        yield Table("Features changed", caption, bars, "feature")
    if summary.reasons:
        bars = [
            _share_bar(terms.label(r.name), r, f"first for {r.first:,}", r.name)
            for r in summary.reasons
        ]
        among = "Share of the rows with reasons that have it among them"
        yield Table("Main reasons", among, bars, "reason")
    if summary.groups:
        yield from _group_tables(summary, terms)
    if summary.slots:
        bars = [_change_bar(slot, terms) for slot in summary.slots]
        yield Table("Slots changed", caption, bars, "slot")
    if summary.words:
        bars = [_share_bar(w.word, w, f"{w.count:,} of {w.total:,}", w.word) for w in summary.words]
        caption = "Share of the inputs holding the word that have it in an explanation"
        yield Table("Words in explanations", caption, bars, "word")


def _share_bar(name: str, share: Share, detail: str, key: Any) -> Bar:
    low, high = share.interval
    figure = f"{share.rate:.0%} ({low:.0%} to {high:.0%})"
    return Bar(name, figure, detail, share.rate, share.interval, key)


def _change_bar(change: ChangeSummary, terms: Terms) -> Bar:
    moves = {"up": change.raised, "down": change.lowered}
    parts = [f"{count:,} {way}" for way, count in moves.items() if count]
    if change.median_change is not None:
        parts.append(f"median {terms.step(change.name, change.median_change)}")
    if change.commonest is not None:
        commonest = terms.value(change.name, change.commonest)
        parts.append(f"most often to {wording.shortened(commonest, 40)}")
    return _share_bar(terms.label(change.name), change, ", ".join(parts), change.name)


def _group_tables(summary: Summary, terms: Terms) -> Iterator[Table]:
    columns, groups = columns_of(summary.by), summary.groups
    by = wording.listed(map(terms.label, columns))
    cells = [group.group if columns[1:] else [group.group] for group in groups]
    names = [", ".join(map(terms.value, columns, cell)) for cell in cells]
    caption = "Mean effort of the best answer"
    if any(group.count < group.total for group in groups):
        lacking = [Share(group.total - group.count, group.total) for group in groups]
        bars = [
            _share_bar(names[at], share, f"{share.count:,} of {share.total:,}", at)
            for at, share in enumerate(lacking)
        ]
        unadvised = "Share of the rejected that got no advice"
        yield Table(f"No recourse by {by}", unadvised, bars, "lacking")
        caption += ", with no advice counted as the hardest"
    if longest := max((g.effort_interval or (0, g.effort or 0))[1] for g in groups):
        bars = [_group_bar(names[at], group, longest, at) for at, group in enumerate(groups)]
        yield Table(f"Cost of recourse by {by}", caption, bars, "group")


def _group_bar(name: str, group: GroupSummary, longest: float, key: int) -> Bar:
    detail = f"advice for {group.count:,} of {group.total:,}"
    if group.usual_change:
        detail += f", most often to {group.usual_change}"
    figure, interval = figures.figure(group.effort or 0), None
    if group.effort_interval:
        low, high = group.effort_interval
        figure += f" ({low:.2g} to {high:.2g})"
        interval = (low / longest, high / longest)
    return Bar(name, figure, detail, (group.effort or 0) / longest, interval, key)


def as_text(summary: Summary) -> str:
    lines = [counts(summary)]
    for table in tables(summary):
        lines += ["", wording.printable(f"{table.title}. {table.caption} (95% interval):")]
        shown = table.bars[:_MOST_IN_A_TERMINAL]
        names = [wording.printable(wording.shortened(bar.name, 40)) for bar in shown]
        width, widest = max(map(cell_len, names)), max(len(bar.figure) for bar in shown)
        for name, bar in zip(names, shown, strict=True):
            name += " " * (width - cell_len(name))
            lines.append(f"  {name}  {bar.figure:>{widest}}  {wording.printable(bar.detail)}")
        if len(table.bars) > len(shown):
            lines.append(f"  and {len(table.bars) - len(shown):,} more")
    if summary.notes:
        lines += ["", *(wording.printable(f"Note: {note}") for note in summary.notes)]
    return "\n".join(lines)
