"""An audit of a file's rows."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from butfor._runs.descriptions.shared import Cluster, Count, Help, Workers
from butfor._runs.descriptions.tabular import TabularRun, TabularSearchOptions

_OUT = "The report (.html), the audit (.json) or its people (.csv). Repeat the command to resume."


@dataclass(frozen=True, kw_only=True)
class AuditSearchOptions(TabularSearchOptions):
    """The same options, whose defaults here seek each row's least effort."""

    prefer: Annotated[str, Help("Which answer's effort counts, as in butfor tabular.")] = "easiest"
    effort: Annotated[str | None, Help("percentile or range.", metavar="KIND")] = "percentile"
    reasons: Annotated[int, Help("Most reasons for a row, in the results file.", metavar="N")] = 0
    count: Count = 1


@dataclass(frozen=True, kw_only=True)
class AuditRun(TabularRun):
    search: AuditSearchOptions = AuditSearchOptions()
    by: Annotated[
        list[str] | None, Help("Columns that make the groups. Several are crossed.", "Audit", "A,B")
    ] = None
    bands: Annotated[
        list[str] | None, Help("Where a column's bands start: age=30,50.", "Audit", "COLUMN=N,N")
    ] = None
    actions: Annotated[int, Help("Common actions to choose, 0 to 10.", "Audit", "N")] = 3


@dataclass(frozen=True, kw_only=True)
class AuditBatchOptions:
    """Where an audit works and writes. None of these changes a figure."""

    out: Annotated[Path | None, Help(_OUT, "Run", "FILE")] = None
    workers: Workers = 1
    cluster: Cluster = None
