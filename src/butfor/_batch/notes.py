"""Notes that hold for a whole run, such as what was guessed in reading its files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

from butfor._batch.job import Job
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

    def explain(inputs: Sequence[Any]) -> list[Result]:
        return [replace(result, notes=(*result.notes, *notes)) for result in job.explain(inputs)]

    return replace(job, explain=explain) if notes else job
