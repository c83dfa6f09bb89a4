"""Putting the results of a stopped run to today's model, before any more are added to them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from butfor._batch.job import Job, Stored
from butfor._core.explanations import to_result
from butfor._core.results_file import to_line, to_record, with_fields


def storing(job: Job) -> Job:
    """The job whose results come out as lines of a results file."""

    def line_of(stored: Any) -> bytes:
        result, misses = stored if isinstance(stored, Stored) else Stored(stored)  # A failure.
        line = to_line(result)
        return with_fields(line, near_misses=list(misses)) if misses else line

    explain: Any = job.stored_results
    return replace(job, explain=explain, finish=line_of)


def rechecking(job: Job, where: str) -> Job:
    """The job that takes such lines, and gives for each why it no longer holds, or None."""

    def recheck(lines: Sequence[bytes]) -> Any:
        records = [to_record(line, where) for line in lines]
        return job.recheck([Stored(to_result(r, where), r.get("near_misses", ())) for r in records])

    return replace(job, explain=recheck, finish=lambda cause: cause)
