"""An audit and its actions, for the terminal."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len

from butfor._core.actions import Actions
from butfor._core.audits import Audit, Group
from butfor._report.audits.findings import coverage_text, effort, share
from butfor._report.wording import plural, printable, shortened


def counts_text(audit: Audit) -> str:
    rows, rejected = (sum(getattr(g, part) for g in audit.groups) for part in ("rows", "rejected"))
    failed = sum(group.failed for group in audit.groups)
    text = f"{plural(rows, 'row')}: {rejected:,} rejected ({share(rejected, rows)})."
    return text + f" {failed:,} more failed, and count in no figure." * bool(failed)


def ceiling_text(audit: Audit) -> str:
    if not any(group.no_recourse for group in audit.groups) or audit.ceiling is None:
        return ""
    ceiling = effort(audit.ceiling)
    return f"In a mean effort, a person without recourse counts as {ceiling}, and nobody as more."


def audit_text(audit: Audit) -> str:
    lines = [counts_text(audit), "", *(f"- {finding}" for finding in audit.findings), ""]
    heading = ["", "Rows", "Rejected", "No recourse", "Mean effort", "Asked most often to"]
    lines += [*_table([heading, *map(_cells, audit.groups)]), *filter(None, [ceiling_text(audit)])]
    if audit.actions:
        lines += ["", "Common actions:", *_rules(audit.actions)]
    if notes := [f"Note: {note}" for note in (*audit.notes, *audit.actions.notes)]:
        lines += ["", *notes]
    return "\n".join(map(printable, lines))


def _cells(group: Group) -> list[str]:
    return [
        shortened(group.label, 60) + " (small)" * group.is_small,
        f"{group.rows:,}",
        share(group.rejected, group.rows),
        f"{group.no_recourse:,} of {group.rejected:,}",
        effort(group.effort),
        group.usual_change or "",
    ]


def _table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """The first and the last column are text, and the others figures."""
    rows = [list(map(printable, row)) for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for first, *figures, last in rows:
        middle = (cell.rjust(width) for cell, width in zip(figures, widths[1:], strict=False))
        yield "  ".join([first + " " * (widths[0] - cell_len(first)), *middle, last]).rstrip()


def _rules(actions: Actions) -> Iterator[str]:
    for number, action in enumerate(actions, 1):
        yield f"  {number}. {action.text}"
        if actions.total:
            enough, easiest = (share(n, actions.total) for n in (action.covered, action.cheapest))
            yield f"     (enough for {enough}, and the easiest for {easiest})"


def actions_text(actions: Actions) -> str:
    lines = [coverage_text(actions)] if actions.total else []
    lines += _rules(actions)
    if actions.total:
        rows = [["", "Actions", "Covered", "Mean effort", "Own least effort", ""]]
        for each in actions.tradeoff:
            efforts = effort(each.effort), effort(each.individual_effort)
            rows.append(["", str(each.count), share(each.covered, actions.total), *efforts, ""])
        lines += ["", *_table(rows)]
    return "\n".join(map(printable, [*lines, *(f"Note: {note}" for note in actions.notes)]))
