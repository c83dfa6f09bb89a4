"""`explain_many`, for every explainer."""

from collections.abc import Generator, Iterable, Iterator, Mapping, Sized
from contextlib import ExitStack, closing
from itertools import chain, islice
from typing import Any

from butfor._batch.failures import FinishedInputs, Triage
from butfor._batch.job import Job, Numbered, Outcomes, explain_chunk
from butfor._batch.journal import Journal, open_journal
from butfor._batch.notes import with_notes
from butfor._batch.processes import on_workers
from butfor._batch.rechecking import rechecking, storing
from butfor._core.errors import ButforError, InputError, require
from butfor._core.explanations import Explanations, StoredResults
from butfor._core.paths import StrPath
from butfor._core.progress import task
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
    with open_journal(out, job) as journal:
        try:
            remaining = chain(journal.skip_done(numbered), numbered)
            _recheck(rechecking(job, f"A line of '{out}'"), journal, cluster)
            journal.resume()
            done, known_good = journal.done, journal.known_good
            batches = _finished(storing(job), remaining, workers, cluster, total, done, known_good)
            with closing(batches):
                for finished in batches:
                    journal.append(finished)
        except KeyboardInterrupt as interrupt:
            count = f"{journal.done:,}" + ("" if total is None else f" of {total:,}")
            interrupt.add_note(
                f"Results saved in '{out}': {count}. To resume, repeat the same command or call."
            )
            raise
        stored = StoredResults(out, is_sound=True)
        return Explanations(stored if journal.done > _MOST_KEPT_IN_MEMORY else list(stored))


def _recheck(job: Job, journal: Journal, cluster: Any) -> None:
    """Refuse to add to results that the model no longer gives.

    This is too quick to repay starting workers, but a cluster may be where the model can run.
    """
    if not journal.done:
        return
    lines = journal.stored()
    chunks = iter(lambda: list(islice(lines, job.chunk_size)), [])
    with ExitStack() as stack:
        advance = stack.enter_context(task("Rechecking", journal.done))
        for outcomes in stack.enter_context(closing(_outcomes(job, chunks, 1, cluster))):
            for (position, _), change in outcomes:
                if isinstance(change, ButforError):
                    raise type(change)(
                        f"Cannot resume: the stored result for input {position + 1:,} could not "
                        f"be rechecked. {change}"
                    ) from change
                if change:
                    raise journal.outdated(position, change)
            advance(len(outcomes))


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
