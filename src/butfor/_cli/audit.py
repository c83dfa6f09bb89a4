"""`butfor audit`: who is rejected, who has no way out, and who must do more?"""

from dataclasses import replace
from typing import Annotated

import typer

from butfor._cli.options import with_groups
from butfor._cli.output import notice, print_json, progress_bars, resumable, say
from butfor._runs.descriptions.audit import AuditBatchOptions, AuditRun

_AsJson = Annotated[
    bool, typer.Option("--json", help="Print the audit as JSON.", rich_help_panel="Run")
]


@with_groups
def audit(run: AuditRun, batch: AuditBatchOptions, as_json: _AsJson = False) -> None:
    """Compare groups in rejection and recourse, and find a few actions that cover most rows."""
    from butfor._runs.audits import AuditFiles, run_audit
    from butfor._runs.prepared import KeptNotices

    files, kept = batch.out and AuditFiles.named(batch.out, run), KeptNotices(notice)
    with progress_bars(), resumable(batch.out):
        found = run_audit(run, batch, files.results if files else None, kept)
    if files:
        files.write(found)
    if as_json:
        print_json(found.to_json() + "\n")
    else:
        say(str(replace(found, notes=tuple(n for n in found.notes if n not in kept.told))))
    if files:
        notice(f"Wrote {', '.join(map(str, dict.fromkeys(files)))}")
    if failed := found.people.standing.count("failed"):
        notice(f"{failed:,} of {len(found.people.standing):,} rows failed.", "red")
        raise typer.Exit(1)
