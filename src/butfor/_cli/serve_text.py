"""`butfor serve prompt` and `butfor serve decision`: a live language model."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

from butfor._cli.options import with_groups
from butfor._cli.output import notice
from butfor._cli.serving import ServerOptions, run_server
from butfor._runs.descriptions.decision import DecisionRun
from butfor._runs.descriptions.prompt import PromptRun
from butfor._runs.descriptions.shared import Help

if TYPE_CHECKING:
    from butfor._runs.live import LiveRun
    from butfor._web.app import Part

_Free = Annotated[
    bool, Help("Your server or function costs nothing: run without asking first.", "Server")
]


@with_groups
def serve_prompt(run: PromptRun, server: ServerOptions, free: _Free = False) -> None:
    """Find a prompt's causes and try edits on the live model, in the browser and over HTTP."""
    from butfor._runs.live import live_prompt

    with TemporaryDirectory(prefix="butfor-", ignore_cleanup_errors=True) as folder:
        spare_cache = Path(folder) / "samples.db"
        run_server(server, lambda: _parts(live_prompt(run, notice, spare_cache), free))


@with_groups
def serve_decision(run: DecisionRun, server: ServerOptions, free: _Free = False) -> None:
    """Find what flips a decision and try edits on the live model, in the browser and over HTTP."""
    from butfor._runs.live import live_decision

    run_server(server, lambda: _parts(live_decision(run, notice), free))


def _parts(run: "LiveRun", is_free: bool) -> list["Part"]:
    from butfor._web.text.bench import Bench
    from butfor._web.text.routes import text_part

    return [text_part(Bench(run, is_free=is_free))]
