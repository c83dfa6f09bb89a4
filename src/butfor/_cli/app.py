"""The `butfor` command: its subcommands, and errors as one line with exit status 2."""

import io
import os
import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Annotated

import typer

import butfor
from butfor._cli.shared import notice, say

app = typer.Typer(
    help="Counterfactual explanations: the smallest change to an input that changes the outcome.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for _name in ("demo", "tabular", "prompt", "decision", "recheck", "report"):
    if find_spec(f"butfor._cli.{_name}"):
        app.command()(getattr(import_module(f"butfor._cli.{_name}"), _name))
if find_spec("butfor._cli.driving"):
    app.add_typer(import_module("butfor._cli.driving").driving, name="driving")


def _print_version(wanted: bool) -> None:
    if wanted:
        say(f"butfor {butfor.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    # These libraries' own logs would bury a one-line error.
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="butfor")
    except butfor.ButforError as error:
        notice(f"Error: {error}", "red")
        sys.exit(2)
