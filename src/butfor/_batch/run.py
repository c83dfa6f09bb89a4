"""`explain_many`, for every explainer."""

from collections.abc import Generator, Iterable, Iterator, Mapping, Sized
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from butfor._batch.failures import FinishedInputs, Triage
from butfor._batch.job import Job, Numbered, Outcomes, explain_chunk
from butfor._batch.journal import open_journal
from butfor._batch.notes import with_notes
from butfor._batch.workers import on_workers
from butfor._core.errors import InputError, require
from butfor._core.explanations import Explanations, load
from butfor._core.paths import StrPath
from butfor._core.progress import task
from butfor._core.results_file import to_line
from butfor._core.validation import (
    PositiveInt,
    validate,
)

_MOST_KEPT_IN_MEMORY = 1000
"""The results of a longer run that writes a file are read from it on demand."""

_CHUNKS_A_WORKER = 4
"""A short run is cut at least this fine, so that the workers finish together."""


def run_many(
    job: Job,
    inputs: Iterable[Any],
    *,
    out: StrPath | None = None,
    workers: int = 1,
    cluster: Any = None,
    total: int | None = None,
) -> Explanations:
    """Stream the inputs through the job. `total` is their number, where they have no `len`."""
    _check(inputs, workers, cluster)
    job = with_notes(job)
    total = len(inputs) if isinstance(inputs, Sized) else total
    numbered: Iterator[Numbered] = enumerate(inputs)
    if out is None:
        with closing(_finished(job, numbered, workers, cluster, total)) as batches:
            finished = sorted(chain.from_iterable(batches), key=lambda pair: pair[0][0])
        return Explanations(result for _, result in finished)
    job = replace(job, finish=to_line)
    with open_journal(out, job) as journal:
        remaining = chain(journal.skip_done(numbered), numbered)
        batches = _finished(
            job, remaining, workers, cluster, total, journal.done, journal.known_good
        )
        with closing(batches):
            for finished in batches:
                journal.append(finished)
        return load(out, lazy=journal.done > _MOST_KEPT_IN_MEMORY)


def _check(inputs: Any, workers: int, cluster: Any) -> None:
    validate("workers", workers, PositiveInt)
    if cluster is not None and workers != 1:
        raise InputError("Give workers or a cluster, not both: a cluster brings its own workers.")
    if isinstance(inputs, str | bytes | Mapping) or not isinstance(inputs, Iterable):
        raise InputError(
            f"explain_many takes many inputs, not one {type(inputs).__name__}. "
            "Use explain, or put it in a list."
        )


def _finished(
    job: Job,
    inputs: Iterator[Numbered],
    workers: int,
    cluster: Any,
    total: int | None,
    done: int = 0,
    known_good: Numbered | None = None,
) -> Generator[FinishedInputs]:
    size = job.chunk_size
    if total is not None and (workers > 1 or cluster is not None):
        size = max(1, min(size, (total - done) // (max(2, workers) * _CHUNKS_A_WORKER)))
    chunks = iter(lambda: list(islice(inputs, size)), [])
    triage = Triage(job, known_good)
    with ExitStack() as stack:
        advance = stack.enter_context(task("Explaining", total, done))
        for outcomes in stack.enter_context(closing(_outcomes(job, chunks, workers, cluster))):
            yield triage.sort(outcomes)
            advance(len(outcomes))
        yield triage.settle()


def _outcomes(
    job: Job, chunks: Iterator[list[Numbered]], workers: int, cluster: Any
) -> Generator[Outcomes]:
    if cluster is not None:
        require("distributed", "cluster")
        from butfor._batch.cluster import on_cluster

        yield from on_cluster(job, chunks, cluster)
    elif workers > 1:
        yield from on_workers(job, chunks, workers)
    else:
        yield from (explain_chunk(job, chunk) for chunk in chunks)
