"""What the commands print: results on standard output, notices and progress on standard error."""

import os
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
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

_CONTROL_CODE = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
"""Those that JSON itself leaves unescaped."""


def say(text: "str | Text", style: str = "") -> None:
    """Print to standard output. A string is users' text: no markup, no control codes."""
    from butfor._report.wording import printable

    if isinstance(text, str):
        text = printable(text, keep_lines=True)
    with _writing():
        _console(stderr=False).print(text, style=style, soft_wrap=True)


def print_json(line: str) -> None:
    """Print a line of JSON, with the same values but no code that a terminal would act on."""
    escaped = _CONTROL_CODE.sub(lambda match: f"\\u{ord(match[0]):04x}", line)
    with _writing():
        sys.stdout.buffer.write(escaped.encode())
        sys.stdout.flush()


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # The reader has seen enough, as `head` does. typer then exits quietly.
    except OSError as error:
        # Or Python would fail again at exit, on what is left in the buffer.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise InputError(f"Cannot write to standard output: {error.strerror}.") from error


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
    """Show the library's progress on standard error, and after Ctrl-C how to go on."""
    from butfor._cli.bars import Bars

    try:
        with Bars(_console(stderr=True)) as bars, on_progress(bars.update):
            yield
    except KeyboardInterrupt as interrupt:
        notice(" ".join(["Stopped.", *getattr(interrupt, "__notes__", ())]), "yellow")
        raise


@contextmanager
def resumable(out: Path | None) -> Iterator[None]:
    """After Ctrl-C, say how the work could have been kept."""
    try:
        yield
    except KeyboardInterrupt as interrupt:
        if out is None:
            interrupt.add_note("No results were saved. With --out FILE, a run can resume.")
        raise


def explain_and_show(run: "PreparedRun[Any]", batch: BatchOptions, as_json: bool) -> "Explanations":
    with progress_bars(), resumable(batch.out):
        results = run.explain(batch)
    _show(results, as_json, batch.out, run.notes)
    return results


def _show(results: "Explanations", as_json: bool, out: Path | None, told: Sequence[str]) -> None:
    """Print the results, and exit with 1 if some inputs failed; with 2 if the only one did."""
    from butfor._core.results_file import to_line
    from butfor._report.shared_notes import without
    from butfor._report.terms import heading
    from butfor._report.text import describe
    from butfor._report.wording import printable

    if len(results) == 1 and results[0].status == "failed":
        raise InputError(results[0].reason)
    brief = out is not None and len(results) > _MOST_SHOWN
    summary = results.summary() if len(results) > 1 and not as_json else None
    shared = summary.notes if summary else ()
    statuses: Counter[str] = Counter()
    for number, result in enumerate(results, 1):
        statuses[result.status] += 1
        if as_json:
            print_json(to_line(result).decode())
            continue
        if not brief and (title := heading(result, number if len(results) > 1 else None)):
            say(printable(title), "bold underline")
        if not brief:
            say(describe(without(result, [*told, *shared])) + "\n" * (len(results) > 1))
    if summary:
        say(str(without(summary, told)))
    if out is not None:
        notice(f"Saved to {out}. To explore it: butfor view {out}")
    if statuses["failed"]:
        notice(f"{statuses['failed']:,} of {len(results):,} inputs failed.", "red")
        raise typer.Exit(1)
