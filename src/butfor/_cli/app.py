"""The `butfor` command: its subcommands, and errors as one line with exit status 2."""

import atexit
import gc
import io
import os
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import butfor
from butfor._cli.audit import audit
from butfor._cli.decision import decision
from butfor._cli.demo import demo
from butfor._cli.driving import driving
from butfor._cli.menu import menu
from butfor._cli.output import notice, say
from butfor._cli.prompt import prompt
from butfor._cli.recheck import recheck
from butfor._cli.report import report
from butfor._cli.rules import rules
from butfor._cli.serve import serve
from butfor._cli.serve_text import serve_decision, serve_prompt
from butfor._cli.swaps import audit_swaps
from butfor._cli.tabular import tabular
from butfor._cli.view import view


class _PlainGroup(TyperGroup):
    """Lists the commands without Rich's panels, whose imports double the time of `--help`."""

    def format_help(self, ctx: Any, formatter: Any) -> None:
        self.rich_markup_mode = None
        super().format_help(ctx, formatter)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        """`serve` takes a table, so it cannot be a group, and "serve prompt" is one name."""
        name = " ".join(args[:2])
        return super().resolve_command(ctx, [name, *args[2:]] if name in self.commands else args)


app = typer.Typer(
    cls=_PlainGroup,
    help="Counterfactual explanations: the smallest change to an input that changes the outcome.",
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command(short_help="Compute one explanation of each kind.")(demo)
app.command(short_help="Find what rows of a table should change.")(tabular)
app.command(short_help="List what each small set of a row's columns can do.")(menu)
app.command(short_help="Compare groups' recourse, and find common actions.")(audit)
app.command(short_help="Draft a table's rules and glossary from its data.")(rules)
app.command(short_help="Find the part of a prompt that causes a trait.")(prompt)
app.command(short_help="Find the edit that flips a language model's decision.")(decision)
app.command(short_help="Test whether a decision depends on names or pronouns.")(audit_swaps)
app.command(short_help="Test saved advice against a new model.")(recheck)
app.command(short_help="Explore saved results in the browser.")(view)
app.command(short_help="Try what-ifs in the browser, and serve explanations.")(serve)
app.command("serve prompt", short_help="The same, for prompts.")(serve_prompt)
app.command("serve decision", short_help="The same, for decisions.")(serve_decision)
app.command(short_help="Turn saved results into a page or a CSV file.")(report)
app.add_typer(driving, name="driving")


def _print_version(wanted: bool) -> None:
    if wanted:
        say(f"butfor {butfor.__version__}")
        raise typer.Exit


@app.callback(invoke_without_command=True)
def _options(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    # Under `no_args_is_help`, some versions of typer print nothing for a plain group.
    if context.invoked_subcommand is None:
        typer.echo(context.get_help(), err=True)
        raise typer.Exit(2)


def main(arguments: list[str] | None = None) -> None:
    # These libraries' own logs would bury a one-line error.
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if arguments is None:  # The process is our own.
        # Much of a short run would go on looking for garbage among the libraries that it imports.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
    try:
        app(arguments, prog_name="butfor")
    except butfor.ButforError as error:
        notice(f"Error: {error}", "red")
        sys.exit(2)
