"""What the commands print: results on standard output, notices and progress on standard error."""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from butfor._core.errors import InputError
from butfor._core.progress import on_progress
from butfor._runs.descriptions.shared import BatchOptions

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

    from butfor._core.explanations import Explanations
    from butfor._runs.prepared import PreparedRun

_MOST_SHOWN = 10
"""With --out, a longer run prints its summary in place of every result."""


def say(text: "str | Text", style: str = "") -> None:
    """Print to standard output. A string is users' text: no markup, no control codes."""
    from butfor._report.wording import printable

    if isinstance(text, str):
        text = printable(text, keep_lines=True)
    _console(stderr=False).print(text, style=style, soft_wrap=True)


def notice(message: str, style: str = "dim") -> None:
    """Print one line to standard error."""
    from butfor._report.wording import printable

    _console(stderr=True).print(printable(message), style=style, soft_wrap=True)


@cache
def _console(*, stderr: bool) -> "Console":
    from rich.console import Console

    return Console(markup=False, highlight=False, emoji=False, stderr=stderr)


@contextmanager
def progress_bars() -> Iterator[None]:
    """Show the library's progress on standard error."""
    from butfor._cli.bars import Bars

    with Bars(_console(stderr=True)) as bars, on_progress(bars.update):
        yield


def explain_and_show(run: "PreparedRun[Any]", batch: BatchOptions, as_json: bool) -> "Explanations":
    with progress_bars():
        results = run.explain(batch)
    _show(results, as_json, batch.out)
    return results


def _show(results: "Explanations", as_json: bool, out: Path | None) -> None:
    """Print the results, and exit with 1 if some inputs failed; with 2 if the only one did."""
    from butfor._core.results_file import to_line
    from butfor._report.text import describe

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
            say(f"Input {number:,}", "bold underline")
            say(describe(result) + "\n")
    sys.stdout.flush()
    if len(results) > 1 and not as_json:
        say(str(results.summary()))
    if out is not None:
        notice(f"Saved to {out}. For a report: butfor report {out} --out report.html")
    if statuses["failed"]:
        notice(f"{statuses['failed']:,} of {len(results):,} inputs failed.", "red")
        raise typer.Exit(1)
