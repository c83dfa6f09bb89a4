"""What the commands print: results on standard output, notices and progress on standard error."""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer
from rich.console import Console, RenderableType
from rich.text import Text

from butfor._cli.bars import Bars
from butfor._core.errors import InputError
from butfor._core.explanations import Explanations
from butfor._core.progress import on_progress
from butfor._core.results_file import to_line
from butfor._report.text import describe
from butfor._report.wording import printable
from butfor._runs.descriptions.shared import BatchOptions

if TYPE_CHECKING:
    from butfor._runs.prepared import PreparedRun

_MOST_SHOWN = 10
"""With --out, a longer run prints its summary in place of every result."""

stdout = Console(markup=False, highlight=False, emoji=False)
stderr = Console(markup=False, highlight=False, emoji=False, stderr=True)


def say(content: RenderableType = "") -> None:
    """Print to standard output. A string is users' text: no markup, no control codes."""
    if isinstance(content, str):
        content = Text(printable(content, keep_lines=True))
    stdout.print(content, soft_wrap=isinstance(content, Text))


def notice(message: str, style: str = "dim") -> None:
    """Print one line to standard error."""
    stderr.print(Text(printable(message), style=style), soft_wrap=True)


@contextmanager
def progress_bars() -> Iterator[None]:
    """Show the library's progress on standard error."""
    with Bars(stderr) as bars, on_progress(bars.update):
        yield


def explain_and_show(run: "PreparedRun[Any]", batch: BatchOptions, as_json: bool) -> Explanations:
    with progress_bars():
        results = run.explain(batch)
    _show(results, as_json, batch.out)
    return results


def _show(results: Explanations, as_json: bool, out: Path | None) -> None:
    """Print the results, and exit with 1 if some inputs failed; with 2 if the only one did."""
    if len(results) == 1 and results[0].status == "failed":
        raise InputError(results[0].reason)
    brief = out is not None and len(results) > _MOST_SHOWN
    statuses: Counter[str] = Counter()
    for number, result in enumerate(results, 1):
        statuses[result.status] += 1
        if as_json:
            sys.stdout.buffer.write(to_line(result))
        elif len(results) == 1:
            say(describe(result))
        elif not brief:
            say(Text.assemble((f"Input {number:,}\n", "bold underline"), describe(result), "\n"))
    sys.stdout.flush()
    if len(results) > 1 and not as_json:
        say(str(results.summary()))
    if out is not None:
        notice(f"Saved to {out}. For a report: butfor report {out} --out report.html")
    if statuses["failed"]:
        notice(f"{statuses['failed']:,} of {len(results):,} inputs failed.", "red")
        raise typer.Exit(1)
