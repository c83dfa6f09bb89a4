"""Work that outlasts its request: it reports its progress and cost, and can be cancelled."""

import secrets
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any

from butfor._core.costs import metered
from butfor._core.deadlines import Cancelled, cancelled_by, check_cancelled
from butfor._core.errors import ButforError, ModelError, first_line
from butfor._core.progress import Progress, on_progress
from butfor._web.guards import RefusalError
from butfor._web.text.messages import State

MOST_UNFINISHED, _MOST_KEPT = 32, 200
_SECONDS_TO_STOP = 10


@dataclass(eq=False)
class Job:
    action: str
    input: str
    most_samples: int
    id: str = field(default_factory=lambda: secrets.token_hex(6))
    state: State = "waiting"
    samples: int = 0
    replies: list[int] = field(default_factory=list)
    """The tokens of each reply from a server. Threads add to it, also after a cancellation."""
    result: Any = None
    error: ButforError | None = None
    started: float | None = None
    ended: float | None = None
    stop: threading.Event = field(default_factory=threading.Event)
    over: Future[None] = field(default_factory=Future)
    """Done once its thread has let go of the model."""

    @property
    def seconds(self) -> float:
        return 0.0 if self.started is None else (self.ended or time.monotonic()) - self.started


class Jobs:
    """With `in_turn` they run one at a time, as a model in this process needs."""

    def __init__(self, *, in_turn: bool) -> None:
        self._model: AbstractContextManager[Any] = threading.Lock() if in_turn else nullcontext()
        self._jobs: dict[str, Job] = {}
        self._lock = threading.Lock()

    def all(self) -> list[Job]:
        """The latest first."""
        with self._lock:
            return list(reversed(self._jobs.values()))

    def get(self, name: str) -> Job:
        if (job := self._jobs.get(name)) is None:
            way_out = f"The server keeps the last {_MOST_KEPT} until it stops."
            raise RefusalError(404, "job", f"There is no such job. {way_out}")
        return job

    def start(self, job: Job, work: Callable[[], Any]) -> Job:
        with self._lock:
            finished = [name for name, one in self._jobs.items() if one.over.done()]
            if len(self._jobs) - len(finished) >= MOST_UNFINISHED:
                raise RefusalError(429, None, "Too many jobs are under way. Wait, or cancel one.")
            for name in finished[: max(0, len(self._jobs) + 1 - _MOST_KEPT)]:
                del self._jobs[name]
            self._jobs[job.id] = job
        job.over.set_running_or_notify_cancel()  # So that a waiter who leaves cannot cancel it.
        threading.Thread(target=self._run, args=(job, work), daemon=True).start()
        return job

    def cancel(self, job: Job) -> None:
        """No further call of a model starts. Its thread ends when the one under way has."""
        job.stop.set()
        self._move(job, "cancelled")

    def close(self) -> None:
        """Cancel them all. To exit while a local model computes would abort the process."""
        jobs, deadline = self.all(), time.monotonic() + _SECONDS_TO_STOP
        for job in jobs:
            self.cancel(job)
        while time.monotonic() < deadline and not all(job.over.done() for job in jobs):
            time.sleep(0.02)

    def _move(self, job: Job, state: State) -> None:
        with self._lock:
            if job.state in ("waiting", "running"):
                now = time.monotonic()
                job.started, job.ended = (now, None) if state == "running" else (job.started, now)
                job.state = state

    def _run(self, job: Job, work: Callable[[], Any]) -> None:
        def advance(progress: Progress) -> None:
            job.samples = progress.done
            if not progress.finished:
                check_cancelled()

        try:
            with self._model, cancelled_by(job.stop), on_progress(advance):
                check_cancelled()
                self._move(job, "running")
                with metered(job.replies.append):
                    job.result = work()
            self._move(job, "done")
        except Cancelled:
            pass
        except BaseException as error:  # Or the page would wait for ever.
            job.error = error if isinstance(error, ButforError) else ModelError(first_line(error))
            self._move(job, "failed")
        finally:
            job.over.set_result(None)
