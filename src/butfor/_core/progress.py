"""How long-running work tells a listener where it stands. The library itself never prints."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    """Where one task stands. `total` is the most that it can take, or None if unknown."""

    task: str
    done: int
    total: int | None
    finished: bool = False


_listener: ContextVar[Callable[[Progress], None] | None] = ContextVar("listener", default=None)


@contextmanager
def on_progress(listener: Callable[[Progress], None]) -> Iterator[None]:
    """Call `listener` whenever work inside the block starts, advances or finishes a task."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def task(name: str, total: int | None = None, done: int = 0) -> Iterator[Callable[[int], None]]:
    """Report a task: `with task("Sampling", 500) as advance: advance(8)`."""
    listener = _listener.get() or (lambda progress: None)

    def advance(steps: int) -> None:
        nonlocal done
        done += steps
        listener(Progress(name, done, total))

    advance(0)
    try:
        yield advance
    finally:
        listener(Progress(name, done, total, finished=True))
