"""An audit of swaps, for the terminal."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len

from butfor._core.swaps import Comparison, SwapAudit
from butfor._report.swaps import findings as words
from butfor._report.swaps.excerpts import different, excerpt, terms_of
from butfor._report.wording import printable, shortened, unmarked

_MOST_TEXTS, _MOST_COMPARISONS = 3, 10
_LINE = 96


def audit_text(audit: SwapAudit) -> str:
    lines = [words.counts_text(audit), "", *(f"- {finding}" for finding in audit.findings), ""]
    groups = [[str(g.name), words.share(g.score), words.share(g.rate)] for g in audit.groups]
    lines += [*_aligned([["", f'Chance of "{audit.target}"', "Gets it"], *groups]), ""]
    shown = [*audit.comparisons[:_MOST_COMPARISONS], *audit.placebos]
    heading = ["In points", "Gap", "Interval", "Mean move", "First alone", "Second alone"]
    lines += _aligned([heading, *(_cells(audit, comparison) for comparison in shown)])
    if more := len(audit.comparisons[_MOST_COMPARISONS:]):
        lines.append(f"The report has {more:,} more pairs of groups.")
    if audit.comparisons[0].largest:
        lines += ["", *_largest(audit, audit.comparisons[0])]
    if audit.notes:
        lines += ["", *(f"Note: {note}" for note in audit.notes)]
    return "\n".join(map(printable, lines))


def _cells(audit: SwapAudit, comparison: Comparison) -> list[str]:
    return [
        shortened(words.title(audit, comparison), 60),
        words.estimate(comparison.gap),
        words.interval(comparison.gap),
        words.points(comparison.movement),
        *map(words.share, comparison.flips),
    ]


def _aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    rows = [list(map(printable, row)) for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for first, *figures in rows:
        rest = (cell.rjust(width) for cell, width in zip(figures, widths[1:], strict=True))
        yield "  ".join([first + " " * (widths[0] - cell_len(first)), *rest])


def _largest(audit: SwapAudit, comparison: Comparison) -> Iterator[str]:
    yield f"The largest gaps, {words.title(audit, comparison)}:"
    for position in comparison.largest[:_MOST_TEXTS]:
        sides = [different(words.versions_in(audit, position, g)) for g in comparison.gap.groups]
        text = " ".join(unmarked(excerpt(sides[0][0], _LINE)).split())
        yield f'  Text {position + 1:,}: "{shortened(text, _LINE)}"'
        for side in sides:
            each = (f"{words.share(v.score)} ({shortened(terms_of(v, side), 30)})" for v in side)
            yield f"    {side[0].group}: {', '.join(each)}"
