"""`butfor menu`: what can each small set of a row's columns do?"""

import json
from typing import Annotated

import typer

from butfor._cli.options import with_groups
from butfor._cli.output import notice, print_json, say
from butfor._runs.descriptions.tabular import MenuRun


@with_groups
def menu(
    run: MenuRun,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON line a set.")] = False,
) -> None:
    """For each set of up to --max-changes columns (2), its least change or a proof of none."""
    from butfor._core.errors import InputError
    from butfor._core.plain import encode, plain
    from butfor._runs.menus import menus_of

    has_failed = False
    for number, made in enumerate(menus_of(run, notice)):
        if isinstance(made, InputError):
            has_failed = True
            notice(f"Input {number + 1:,} failed: {made}", "red")
        elif as_json:
            for item in made:
                line = {"input": number, "id": encode(plain(made.id))} | encode(item)
                print_json(json.dumps(line) + "\n")
        else:
            if made.id is None:
                say(f"Input {number + 1:,}", "bold underline")
            say(f"{made}\n")
    if has_failed:
        raise typer.Exit(1)
