"""`butfor audit`: who is rejected, who has no way out, and who must do more?"""

import typer

from butfor._cli.audit_output import AsJson, show_audit
from butfor._cli.options import with_groups
from butfor._cli.output import notice, progress_bars, resumable
from butfor._runs.descriptions.audit import AuditBatchOptions, AuditRun


@with_groups
def audit(run: AuditRun, batch: AuditBatchOptions, as_json: AsJson = False) -> None:
    """Compare groups in rejection and recourse, and find a few actions that cover most rows."""
    from butfor._runs.audits import AuditFiles, run_audit
    from butfor._runs.prepared import KeptNotices

    files, kept = AuditFiles.named(batch.out, run) if batch.out else None, KeptNotices(notice)
    with progress_bars(), resumable(batch.out):
        found = run_audit(run, batch, files.results if files else None, kept)
    if files:
        files.write(found)
    show_audit(found, files, kept.told, as_json=as_json)
    if failed := found.people.standing.count("failed"):
        notice(f"{failed:,} of {len(found.people.standing):,} rows failed.", "red")
        raise typer.Exit(1)
