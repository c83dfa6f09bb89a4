"""An audit in words: a page with drawings, and a summary for the terminal."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from markupsafe import Markup

from butfor._core.summaries import Share
from butfor._report.figures import percent
from butfor._report.html import environment
from butfor._report.summary_tables import Bar, Table
from butfor._report.wording import plural
from butfor.driving._audit.cues import Cue
from butfor.driving._audit.drawing import TEMPLATES
from butfor.driving._audit.findings import Finding, SlotRate, slot_name, slot_rates
from butfor.driving._scenes.answers import INTENTIONS

_MOST_BARS, _MOST_LINES, _MOST_SWAPS = 12, 5, 3
"""What a page, a terminal and one line have room for. `Audit.slot_rates` has the rest."""


def page(findings: Sequence[Finding], cues: Sequence[Cue], settings: dict[str, Any]) -> str:
    ordered = sorted(findings, key=lambda one: (one.impact is None, one.scene is None))
    template = environment(TEMPLATES).get_template("audit.html")
    return template.render(
        headline=headline(findings),
        cues=cues,
        evidence=evidence,
        no_cues=no_cues(findings, cues),
        tables=list(tables(findings)),
        cards=[(finding, Markup(finding.to_svg())) for finding in ordered],
        settings=settings,
        intentions=INTENTIONS,
        status=status,
        slot_name=slot_name,
    )


def describe(findings: Sequence[Finding], cues: Sequence[Cue]) -> str:
    lines = [headline(findings)]
    if cues:
        lines += ["", "Suspected biases"]
        lines += [f"  {cue}\n    {evidence(cue)}" for cue in cues[:_MOST_LINES]]
    elif words := no_cues(findings, cues):
        lines += ["", words]
    for table in tables(findings):
        lines += ["", table.title]
        width, bars = max(len(bar.name) for bar in table.bars), table.bars[:_MOST_LINES]
        lines += [f"  {bar.name:{width}}  {bar.figure:>16}  {bar.detail}" for bar in bars]
    return "\n".join(lines)


def headline(findings: Sequence[Finding]) -> str:
    if not findings:
        return "No scene has both a safe plan and another manoeuvre that collides."
    counts = Counter(map(status, findings))
    crashes, failed = counts["crash"], counts["not searched"]
    flips, scenes = crashes + counts["flipped, no crash"], plural(len(findings), "dangerous scene")
    return (
        f"In {flips:,} of {scenes}, an edit makes the planner choose the dangerous "
        f"manoeuvre. In {crashes:,}, its own trajectory then collides."
    ) + (f" {plural(failed, 'scene')} could not be searched." if failed else "")


def evidence(cue: Cue) -> str:
    return (
        f"Seen in {cue.count:,} of {cue.total:,} such crashes. Set alone in {cue.tried:,} scenes, "
        f"it flips {cue.flipped:,} and crashes {cue.collided:,}."
    )


def no_cues(findings: Sequence[Finding], cues: Sequence[Cue]) -> str:
    """Silence could be read as a clean bill of health."""
    if cues or not any(finding.impact for finding in findings):
        return ""
    return "No single feature was shown to cause the crashes. An audit of more scenes may show one."


def tables(findings: Sequence[Finding]) -> Iterator[Table]:
    """All flips together, and then the crashes of each manoeuvre, as the paper counts them."""
    if rates := slot_rates(findings):
        caption = "Share of the edits that change the slot"
        yield Table("What the edits change", caption, list(map(_bar, rates)), "slot")
    crashes: dict[tuple[int, int], list[Finding]] = defaultdict(list)
    for finding in (finding for finding in findings if finding.impact):
        crashes[finding.hazard.plan.intention or 0, finding.hazard.target].append(finding)
    for (source, target), group in sorted(crashes.items(), key=lambda item: -len(item[1])):
        yield Table(
            f"Crashes where {INTENTIONS[source]!r} becomes {INTENTIONS[target]!r}",
            "Share of these crashes whose edit changes the slot",
            list(map(_bar, slot_rates(group, by_position=True)[:_MOST_BARS])),
            f"crash{source}{target}",
        )


def tables_of(finding: Finding) -> dict[str, bool]:
    """The kinds of table that count it, and whether each tells the neighbours apart."""
    crash = f"crash{finding.hazard.plan.intention or 0}{finding.hazard.target}"
    return {"slot": False} | ({crash: True} if finding.impact else {})


def _bar(rate: SlotRate) -> Bar:
    figure = f"{percent(rate.rate)} ({rate.count:,} of {rate.total:,})"
    interval = Share(rate.count, rate.total).interval
    return Bar(rate.slot, figure, _detail(rate), rate.rate, interval, rate.slot)


def _detail(rate: SlotRate) -> str:
    if rate.before is None or rate.after is None:
        return ", ".join(
            f"{old} to {new} ({count:,})" for old, new, count in rate.swaps[:_MOST_SWAPS]
        )
    direction = f"{rate.raised:,} up, {rate.lowered:,} down"
    if not rate.raised or not rate.lowered:
        direction = "up" if rate.raised else "down"
    ranges = f"from {_span(rate.before)} to {_span(rate.after)}"
    return f"{direction}, {ranges}, median step {rate.median_step:g}"


def _span(bounds: tuple[float, float]) -> str:
    low, high = bounds
    return f"{low:g}" if low == high else f"[{low:g}, {high:g}]"


def status(finding: Finding) -> str:
    if finding.impact:
        return "crash"
    if finding.scene:
        return "flipped, no crash"
    return "not searched" if finding.result.status == "failed" else "no edit found"
