"""Groups of options, declared once as dataclasses and taken by any command."""

from collections.abc import Callable, Iterator
from dataclasses import is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Annotated, Any, get_args

import typer

from butfor._runs.descriptions.shared import Help

AsJson = Annotated[
    bool, typer.Option("--json", help="Print one JSON line an input.", rich_help_panel="Run")
]


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer each field of a command's dataclass parameters as a parameter of its own."""

    @wraps(command)
    def flat(**values: Any) -> None:
        _call(command, values)

    parameters = list(_flattened(command))
    flat.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    flat.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return flat


def _flattened(function: Any) -> Iterator[Parameter]:
    for parameter in signature(function).parameters.values():
        if is_dataclass(parameter.annotation):
            yield from _flattened(parameter.annotation)
        else:
            yield parameter.replace(kind=Parameter.KEYWORD_ONLY, annotation=_for_typer(parameter))


def _for_typer(parameter: Parameter) -> Any:
    kind, shown = get_args(parameter.annotation)
    if not isinstance(shown, Help):
        return parameter.annotation
    if shown.positional:
        return Annotated[kind, typer.Argument(help=shown.text)]
    # Unless a switch is named, typer gives it a --no- twin.
    names = [f"--{parameter.name.replace('_', '-')}"] if kind is bool else []
    option = typer.Option(
        *names, help=shown.text, rich_help_panel=shown.panel, metavar=shown.metavar
    )
    return Annotated[kind, option]


def _call(function: Any, values: dict[str, Any]) -> Any:
    """Call a command or a dataclass, with each of its groups built from the flat values."""
    arguments = {
        name: _call(p.annotation, values) if is_dataclass(p.annotation) else values[name]
        for name, p in signature(function).parameters.items()
    }
    return function(**arguments)
