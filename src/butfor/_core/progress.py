"""How long-running work tells a listener where it stands. The library itself never prints."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    """Where one task stands, as `on_progress` reports it.

    Attributes:
        task: What is being done, such as "Explaining".
        done: The steps taken.
        total: The most steps that it can take, or None if that is unknown.
        finished: True in a task's last report.

    Example:
        >>> progress = butfor.Progress("Explaining", 30, 120)
        >>> f"{progress.task}: {progress.done / progress.total:.0%}"
        'Explaining: 25%'
    """

    task: str
    done: int
    total: int | None
    finished: bool = False


_listener: ContextVar[Callable[[Progress], None] | None] = ContextVar("listener", default=None)


@contextmanager
def on_progress(listener: Callable[[Progress], None]) -> Iterator[None]:
    """Follow the progress of the work inside a `with` block. The library itself never prints.

    Args:
        listener: Called with a `Progress` whenever a task starts, advances or finishes.

    Returns:
        A context manager.

    Example:
        >>> import pandas as pd
        >>> data = pd.DataFrame({"income": range(100)})
        >>> explainer = butfor.TabularExplainer(lambda rows: rows.income >= 50, data, True)
        >>> seen = []
        >>> with butfor.on_progress(seen.append):
        ...     results = explainer.explain_many(data[:3])
        >>> seen[-1]
        Progress(task='Explaining', done=3, total=3, finished=True)
    """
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
