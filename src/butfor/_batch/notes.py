"""Notes that hold for a whole run, such as what was guessed in reading its files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

from butfor._batch.job import Job, Stored
from butfor._core.results import Result

_notes: ContextVar[tuple[str, ...]] = ContextVar("notes", default=())


@contextmanager
def noting(notes: Sequence[str]) -> Iterator[None]:
    """Every result of the runs inside a `with` block carries these notes."""
    token = _notes.set(tuple(notes))
    try:
        yield
    finally:
        _notes.reset(token)


def with_notes(job: Job) -> Job:
    notes = _notes.get()

    def noted(result: Result) -> Result:
        return replace(result, notes=(*result.notes, *notes))

    def explain(inputs: Sequence[Any]) -> list[Result]:
        return list(map(noted, job.explain(inputs)))

    def explain_to_store(inputs: Sequence[Any]) -> list[Stored]:
        return [Stored(noted(result), misses) for result, misses in job.stored_results(inputs)]

    return replace(job, explain=explain, explain_to_store=explain_to_store) if notes else job
