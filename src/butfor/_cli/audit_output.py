"""How `butfor audit` and `butfor audit-swaps` print what they found."""

from collections.abc import Container, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from butfor._cli.output import notice, print_json, say

if TYPE_CHECKING:
    from butfor._core.audits import Audit
    from butfor._core.swaps import SwapAudit

AsJson = Annotated[
    bool, typer.Option("--json", help="Print the audit as JSON.", rich_help_panel="Run")
]


def show_audit(
    found: "Audit | SwapAudit", files: Sequence[Path] | None, told: Container[str], *, as_json: bool
) -> None:
    """The text leaves out the notes that were `told` while the audit ran."""
    if as_json:
        print_json(found.to_json() + "\n")
    else:
        say(str(replace(found, notes=tuple(n for n in found.notes if n not in told))))
    if files:
        notice(f"Wrote {', '.join(map(str, dict.fromkeys(files)))}")
