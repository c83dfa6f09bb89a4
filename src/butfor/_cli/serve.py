"""`butfor serve`: a live model, in the browser and over HTTP."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from butfor._cli.options import with_groups
from butfor._cli.output import notice
from butfor._cli.serving import ServerOptions, run_server
from butfor._runs.descriptions.tabular import TabularRun

if TYPE_CHECKING:
    from butfor._web.app import Part


@with_groups
def serve(
    run: TabularRun,
    server: ServerOptions,
    template: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your own Jinja template for letters.")
    ] = None,
) -> None:
    """Try what-ifs on a table's live model in the browser, and serve explanations over HTTP.

    For a language model: `butfor serve prompt` or `butfor serve decision`.
    """

    def parts() -> list["Part"]:
        from butfor._runs.tabular import prepare_tabular
        from butfor._web.table.desk import Desk
        from butfor._web.table.routes import table_part

        ready = prepare_tabular(run, notice)
        desk = Desk(
            ready.explainer, ready.inputs, ready.options, notes=ready.notes, template=template
        )
        desk.warm_up()
        return [table_part(desk)]

    run_server(server, parts)
