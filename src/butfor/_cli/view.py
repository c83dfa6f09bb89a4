"""`butfor view`: saved results in the browser."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from butfor._cli.options import with_groups
from butfor._cli.output import notice
from butfor._cli.serving import ServerOptions, run_server
from butfor._core.errors import InputError
from butfor._core.paths import replacing

if TYPE_CHECKING:
    from butfor._web.app import Part


@with_groups
def view(
    runs: Annotated[
        list[Path],
        typer.Argument(metavar="RUN...", help="Results files, saved audits, or folders."),
    ],
    server: ServerOptions,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Compare a column's groups. Repeatable."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write the page, and start no server.")
    ] = None,
) -> None:
    """Explore saved results in the browser, and compare one run with another."""
    from butfor._runs.saved import open_saved

    if out is not None and out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out writes a page, so name it .html, not '{out}'.")

    def parts() -> list["Part"]:
        from butfor._web.viewing import viewing

        return [viewing(open_saved(runs, by or ()))]

    if out is None:
        return run_server(server, parts)
    from butfor._report.viewer.page import report

    with replacing(out) as stream:
        stream.writelines(piece.encode() for piece in report(open_saved(runs, by or ())))
    return notice(f"Wrote {out}")
