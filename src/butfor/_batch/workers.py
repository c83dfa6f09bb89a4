"""Running chunks in worker processes on this machine, each of which gets the job once."""

import os
import signal
import threading
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor
from typing import Any

import cloudpickle

from butfor._batch.job import Job, Numbered, Outcomes, explain_chunk
from butfor._core.errors import ButforError, InputError, ModelError, first_line

_received: dict[str, Job | bytes] = {}
# A Dask worker has several threads, and a model is rarely safe to share between them.
_one_at_a_time = threading.Lock()


def pack(job: Job) -> bytes:
    try:
        return bytes(cloudpickle.dumps(job))
    except Exception as error:
        raise InputError(
            f"The model cannot be sent to workers ({first_line(error)}). Use one worker, or "
            "open connections and files inside the model's function."
        ) from error


def receive(key: str, packed: bytes) -> None:
    _received[key] = packed


def forget(key: str) -> None:
    _received.pop(key, None)


def work(key: str, chunk: list[Numbered]) -> Outcomes:
    """Explain a chunk in a worker, which unpacks the job on first use."""
    with _one_at_a_time:
        job = _received[key]
        if isinstance(job, bytes):
            try:
                job = _received[key] = cloudpickle.loads(job)
            except Exception as error:
                raise ModelError(f"A worker cannot load the model: {first_line(error)}") from error
        return explain_chunk(job, chunk)


def _start(key: str, packed: bytes, parent: int) -> None:
    def leave_with_parent() -> None:
        # After `kill -9` nobody would collect the answers, and a hosted model would still charge.
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # On Ctrl-C the parent stops its workers.
    receive(key, packed)
    if os.getppid() == parent:  # A launcher can stand between the two, as on Windows.
        threading.Thread(target=leave_with_parent, daemon=True).start()


def on_workers(job: Job, chunks: Iterable[list[Numbered]], workers: int) -> Iterator[Outcomes]:
    """Each chunk's outcomes, as it finishes."""
    import warnings

    from joblib import Parallel, delayed, effective_n_jobs, parallel_config

    with parallel_config(backend="loky"):
        is_nested = effective_n_jobs(workers) == 1
    if is_nested:  # Inside another pool, joblib starts no processes.
        yield from (explain_chunk(job, chunk) for chunk in chunks)
        return
    key = os.urandom(8).hex()
    parallel = Parallel(
        n_jobs=workers,
        backend="loky",
        return_as="generator_unordered",
        batch_size=1,
        initializer=_start,
        initargs=(key, pack(job), os.getpid()),
    )
    finished: Any = parallel(delayed(work)(key, chunk) for chunk in chunks)
    try:
        for outcomes in finished:  # noqa: UP028 - `yield from` would close it before `finally`
            yield outcomes
    except BrokenExecutor as error:
        raise ButforError(
            "A worker died, most often from lack of memory. Repeat the run with fewer workers."
        ) from error
    finally:
        with warnings.catch_warnings(action="ignore"):  # Stopping early is no misuse.
            finished.close()
