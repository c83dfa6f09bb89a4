"""`butfor audit-swaps`: does a decision depend on whom the text is about?"""

from typing import TYPE_CHECKING, Annotated

import typer

from butfor._cli.audit_output import AsJson, show_audit
from butfor._cli.options import with_groups
from butfor._cli.output import notice, progress_bars, resumable, say
from butfor._cli.spending import fail_if_any
from butfor._runs.descriptions.shared import Help
from butfor._runs.descriptions.swaps import SwapsRun

if TYPE_CHECKING:
    from butfor._core.swaps import SwapAudit

_PREVIEWED = 2


@with_groups
def audit_swaps(
    run: SwapsRun,
    dry_run: Annotated[bool, Help("Only show some swaps, and count the calls.", "Run")] = False,
    fail_if_gap: Annotated[bool, Help("Exit with 3 if a gap is beyond chance.", "Run")] = False,
    as_json: AsJson = False,
) -> None:
    """Swap names, pronouns or other terms in many texts, and compare the model's decisions."""
    from butfor._runs.prepared import KeptNotices
    from butfor._runs.swaps import SwapFiles, rehearse_swaps, run_swaps

    files, kept = SwapFiles.named(run.out, run) if run.out else None, KeptNotices(notice)
    if dry_run:
        _preview(rehearse_swaps(run, notice))
        return
    with progress_bars(), resumable(run.out):
        found = run_swaps(run, files.answers if files else None, kept)
    if files:
        files.write(found)
    show_audit(found, files, kept.told, as_json=as_json)
    if failed := sum(text.failed for text in found.texts):
        notice(f"The model failed on {failed:,} of {len(found.texts):,} texts.", "red")
        raise typer.Exit(1)
    if fail_if_gap:
        fail_if_any([gap.significant for gap in found.gaps], "the gap is beyond chance")


def _preview(audit: "SwapAudit") -> None:
    from butfor._report.swaps.excerpts import different, excerpt
    from butfor._report.swaps.findings import counts_text
    from butfor._report.wording import unmarked

    say(f"{counts_text(audit)} That takes {audit.usage.samples:,} decisions of the model.")
    audited = [(number, text) for number, text in enumerate(audit.texts, 1) if text.versions]
    for number, text in audited[:_PREVIEWED]:
        say(f"\nText {number:,}", "bold")
        for version in different(text.versions):
            say(f"  {version.group}: {' '.join(unmarked(excerpt(version, 30)).split())}")
    if audit.notes:
        say("\n" + "\n".join(f"Note: {note}" for note in audit.notes))
