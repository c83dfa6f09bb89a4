"""A time limit, or a cancellation, that reaches the code which waits for a language model."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import TypeVar

from butfor._core.errors import ButforError

_GRACE = 0.5
"""Seconds past the limit in which work under way may finish, so that it was not paid in vain."""

_deadline = ContextVar("deadline", default=math.inf)
_stop: ContextVar[threading.Event | None] = ContextVar("stop", default=None)
_T = TypeVar("_T")


class Cancelled(BaseException):
    """Like Ctrl-C, and unlike a time limit, it ends the work with no further call of the model."""


class TimeLimitError(ButforError):
    """The search has used the seconds that it was given. It ends with what it has."""

    def __init__(self, message: str = "The time limit was reached.") -> None:
        super().__init__(message)


@contextmanager
def limited_to(seconds: float | None) -> Iterator[None]:
    """Set the time limit of the work inside."""
    token = _deadline.set(math.inf if seconds is None else time.monotonic() + seconds + _GRACE)
    try:
        yield
    finally:
        _deadline.reset(token)


@contextmanager
def cancelled_by(stop: threading.Event) -> Iterator[None]:
    """Once `stop` is set, the work inside raises `Cancelled` at its next check."""
    token = _stop.set(stop)
    try:
        yield
    finally:
        _stop.reset(token)


def check_cancelled() -> None:
    if (stop := _stop.get()) and stop.is_set():
        raise Cancelled


def seconds_left() -> float:
    return max(0.0, _deadline.get() - time.monotonic())


def check_time() -> None:
    check_cancelled()
    if not seconds_left():
        raise TimeLimitError


def within(seconds: float, call: Callable[[], _T]) -> _T:
    """What `call` returns, or TimeoutError. A call that is late is left to end by itself."""
    return in_background(call).result(None if math.isinf(seconds) else seconds)


def in_background(call: Callable[[], _T]) -> Future[_T]:
    """Start `call` under the same time limit. A pool's thread would hold up the exit on Ctrl-C."""
    outcome = Future[_T]()

    def run() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=copy_context().run, args=(run,), daemon=True).start()
    return outcome
