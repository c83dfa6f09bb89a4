"""`butfor report`: saved results as a page, a CSV file or a summary in the terminal."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from butfor._cli.output import notice, say
from butfor._core.errors import InputError
from butfor._core.paths import replacing

if TYPE_CHECKING:
    from butfor._core.results import Result


@dataclass
class _Joined:
    """Several files as one run, which can be read more than once."""

    runs: list[Iterable["Result"]]

    def __iter__(self) -> Iterator["Result"]:
        return chain.from_iterable(self.runs)


def report(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN.jsonl...", help="Results files.")],
    out: Annotated[
        Path | None, typer.Option(help="A .html or .csv file. Without it, print the summary.")
    ] = None,
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Compare the cost of recourse by group.")
    ] = None,
) -> None:
    """Turn saved results into an HTML report or a CSV file."""
    from butfor._core.explanations import load
    from butfor._report.frame import write_csv
    from butfor._report.html import page_pieces
    from butfor._report.summary import summarize

    results = _Joined([load(run, lazy=True) for run in runs])
    if out is None:
        say(str(summarize(results, by=by)))
        return
    if out.suffix.lower() == ".csv":
        write_csv(results, out)
    elif out.suffix.lower() in (".html", ".htm"):
        with replacing(out) as stream:
            stream.writelines(piece.encode() for piece in page_pieces(results, by=by))
    else:
        raise InputError(f"Cannot tell what to write to '{out}'. Name it .html or .csv.")
    notice(f"Wrote {out}")
