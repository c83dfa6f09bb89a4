"""Running chunks in worker processes on this machine."""

import gc
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack
from functools import cache
from itertools import islice
from queue import SimpleQueue
from typing import Any

from butfor._batch.job import Job, Numbered, Outcomes, explain_chunk
from butfor._batch.workers import pack, receive, work
from butfor._core.errors import ButforError

_KEY = "job"
_THREAD_POOLS = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA", "NUMEXPR")

_Replies = SimpleQueue[Outcomes | BaseException | None]
"""None says that a process has no more to do."""


def on_workers(job: Job, chunks: Iterator[list[Numbered]], workers: int) -> Iterator[Outcomes]:
    """Each chunk's outcomes, as it finishes."""
    from joblib import cpu_count, effective_n_jobs, parallel_config
    from joblib.externals.loky import ProcessPoolExecutor
    from threadpoolctl import threadpool_limits

    with parallel_config(backend="loky"):
        is_nested = effective_n_jobs(workers) == 1
    if is_nested:  # Inside another pool, no processes can be started.
        yield from (explain_chunk(job, chunk) for chunk in chunks)
        return
    packed, lock, replies = pack(job), threading.Lock(), _Replies()
    cores = max(1, cpu_count() // workers)
    names = [*(f"{pool}_NUM_THREADS" for pool in _THREAD_POOLS), "VECLIB_MAXIMUM_THREADS"]
    limits = {name: os.environ.get(name, str(cores)) for name in names}

    def take() -> list[Numbered]:
        with lock:
            return next(chunks, [])

    firsts = list(islice(chunks, workers - job.caller_works))
    with ExitStack() as stack:
        for chunk in firsts:
            process = ProcessPoolExecutor(
                1, initializer=_start, initargs=(packed, os.getpid()), env=limits
            )
            stack.push(_stopping(process))
            threading.Thread(
                target=_feed, args=(process, chunk, take, replies), daemon=True
            ).start()
        if job.caller_works and "OMP_NUM_THREADS" not in os.environ:
            stack.enter_context(threadpool_limits(cores))
        busy = len(firsts)
        while busy:
            if job.caller_works and replies.empty() and (chunk := take()):
                yield explain_chunk(job, chunk)
            elif (reply := replies.get()) is None:
                busy -= 1
            elif isinstance(reply, BrokenExecutor):
                raise ButforError(
                    "A worker died, most often from lack of memory. "
                    "Repeat the run with fewer workers."
                ) from reply
            elif isinstance(reply, BaseException):
                raise reply
            else:
                yield reply


def _stopping(process: Any) -> Callable[..., None]:
    def stop(failure: type[BaseException] | None, *_: object) -> None:
        process.shutdown(wait=bool(failure), kill_workers=bool(failure))

    return stop


def _feed(
    process: Any, chunk: list[Numbered], take: Callable[[], list[Numbered]], replies: _Replies
) -> None:
    """One chunk at a time, so that none waits in a queue while another worker is idle."""
    try:
        while chunk:
            replies.put(process.submit(_work, chunk).result())
            chunk = take()
        replies.put(None)
    except BaseException as error:
        replies.put(error)


def _start(packed: bytes, parent: int) -> None:
    def leave_with_parent() -> None:
        # After `kill -9` nobody would collect the answers, and a hosted model would still charge.
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # On Ctrl-C the parent stops its workers.
    # Much of its start would go on looking for garbage among the libraries that it imports.
    gc.set_threshold(50_000)
    receive(_KEY, packed)
    # On Windows a launcher can stand between the two. Elsewhere the parent has died meanwhile.
    if os.getppid() == parent or os.name == "posix":
        threading.Thread(target=leave_with_parent, daemon=True).start()


def _work(chunk: list[Numbered]) -> Outcomes:
    outcomes = work(_KEY, chunk)
    _freeze_once()
    return outcomes


_freeze_once = cache(gc.freeze)
"""Where psutil is missing, loky collects garbage every second. This spares it the libraries."""
