"""What the commands share: options, progress bars, notices and printing results.

An explain command builds its explainer, then ends with:

    with progress_bars():
        results = explainer.explain_many(inputs, out=out, workers=workers, cluster=cluster, ...)
    show(results, as_json=as_json, out=out)
"""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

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

_MOST_SHOWN = 10
"""With --out, a longer run prints its summary in place of every result."""

_PANEL = "Run"
Count = Annotated[int, typer.Option(help="Most explanations an input.", rich_help_panel=_PANEL)]
Seed = Annotated[int, typer.Option(help="The same seed, the same answers.", rich_help_panel=_PANEL)]
Out = Annotated[
    Path | None,
    typer.Option(
        help="Results file (.jsonl). Repeat the command to resume.", rich_help_panel=_PANEL
    ),
]
Workers = Annotated[int, typer.Option(help="Processes to use.", rich_help_panel=_PANEL)]
Cluster = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="A Dask scheduler to run on.", rich_help_panel=_PANEL),
]
AsJson = Annotated[
    bool, typer.Option("--json", help="Print one JSON line an input.", rich_help_panel=_PANEL)
]
Device = Annotated[str | None, typer.Option(help="cpu, cuda, cuda:1, mps. Default: a GPU if any.")]
Dtype = Annotated[str | None, typer.Option(help="float32, bfloat16, float16 or auto.")]

stdout = Console(markup=False, highlight=False, emoji=False)
stderr = Console(markup=False, highlight=False, emoji=False, stderr=True)


def in_panel(panel: str, text: str, *names: str, **more: Any) -> Any:
    """An option that the help shows under `panel`."""
    return typer.Option(*names, help=text, rich_help_panel=panel, **more)


def say(content: RenderableType = "") -> None:
    """Print to standard output. A string is users' text: no markup, no control codes."""
    if isinstance(content, str):
        content = Text(printable(content, keep_lines=True))
    stdout.print(content, soft_wrap=isinstance(content, Text))


def notice(message: str, style: str = "dim") -> None:
    """Print one line to standard error."""
    stderr.print(Text(printable(message), style=style), soft_wrap=True)


def comma_list(text: str | None) -> list[str]:
    """The names in an option such as `--fixed age,sex`."""
    return [name.strip() for name in (text or "").split(",") if name.strip()]


@contextmanager
def progress_bars() -> Iterator[None]:
    """Show the library's progress on standard error."""
    with Bars(stderr) as bars, on_progress(bars.update):
        yield


def show(results: Explanations, *, as_json: bool = False, out: Path | None = None) -> None:
    """Print the results, and exit with 1 if some inputs failed; with 2 if the only one did."""
    if len(results) == 1 and results[0].status == "failed":
        raise InputError(results[0].reason)
    brief = out is not None and len(results) > _MOST_SHOWN
    statuses: Counter[str] = Counter()
    for number, result in enumerate(results, 1):
        statuses[result.status] += 1
        if as_json:
            sys.stdout.buffer.write(to_line(result))
        elif not brief:
            _show_numbered(describe(result), number, results)
    sys.stdout.flush()
    if len(results) > 1 and not as_json:
        say(str(results.summary()))
    if out is not None:
        notice(f"Saved to {out}. For a report: butfor report {out} --out report.html")
    if statuses["failed"]:
        notice(f"{statuses['failed']:,} of {len(results):,} inputs failed.", "red")
        raise typer.Exit(1)


def _show_numbered(text: Text, number: int, results: Sequence[object]) -> None:
    if len(results) > 1:
        text = Text.assemble((f"Input {number:,}\n", "bold underline"), text, "\n")
    say(text)
