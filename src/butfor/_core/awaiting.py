"""Users' functions, which may be async, from code that is not.

Coroutines run on one event loop of our own, in a thread. So it makes no difference whether the
caller is inside a loop, as a notebook is, and a client's connections last from call to call.
"""

import asyncio
import inspect
import math
import os
import threading
from collections import deque
from collections.abc import Awaitable, Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

from butfor._core.deadlines import TimeLimitError, check_time, in_background, seconds_left
from butfor._core.errors import InputError
from butfor._core.retries import retried

CONCURRENCY = 32
"""A search asks for a few dozen samples at a time, and waits for them all."""

_concurrency = ContextVar("concurrency", default=CONCURRENCY)
_loops: dict[int, asyncio.AbstractEventLoop] = {}
"""By process, since a fork does not copy the thread."""
_STARTING = threading.Lock()
_THREAD = "butfor-async"


@contextmanager
def concurrent_up_to(calls: int) -> Iterator[None]:
    """Set how many calls of an async function the work inside may have under way."""
    token = _concurrency.set(calls)
    try:
        yield
    finally:
        _concurrency.reset(token)


def awaited(value: Any) -> Any:
    """The value, or what it gives if it is awaitable. At the time limit that is cancelled."""
    if not inspect.isawaitable(value):
        return value
    if threading.current_thread().name == _THREAD:
        raise InputError(
            "An async function that butfor runs cannot wait for another through butfor. "
            "Await that one itself, or call butfor with asyncio.to_thread."
        )
    future = asyncio.run_coroutine_threadsafe(_result_of(value), _loop())
    try:
        if not wait([future], None if math.isinf(left := seconds_left()) else left).done:
            raise TimeLimitError
        return future.result()
    finally:
        future.cancel()


def is_async(function: Callable[..., Any]) -> bool:
    return any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))


class UserFunction:
    """Calls a function of one argument, with retries; if it is async, several times at once."""

    def __init__(self, function: Callable[..., Any], wraps_async: bool = False) -> None:
        self._function, self._is_async = function, wraps_async or is_async(function)

    @property
    def concurrency(self) -> int:
        return _concurrency.get() if self._is_async else 1

    def __call__(self, argument: Any) -> Any:
        return retried(lambda: self._call(argument))

    def _call(self, argument: Any) -> Any:
        value = self._function(argument)
        self._is_async |= inspect.isawaitable(value)  # A lambda shows it only now.
        return awaited(value)

    def map(self, arguments: Sequence[Any]) -> list[Any]:
        results = dict(self.as_completed(arguments))
        return [results[at] for at in range(len(arguments))]

    def as_completed(self, arguments: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        """Each position and result. After a failure, the calls under way are still handed over."""
        waiting = deque(enumerate(arguments))
        while waiting and not self._is_async:
            check_time()
            position, argument = waiting.popleft()
            yield position, self(argument)
        running: dict[Future[Any], int] = {}
        failure: BaseException | None = None
        while running or (waiting and not failure):
            while waiting and not failure and len(running) < self.concurrency:
                position, argument = waiting.popleft()
                running[in_background(partial(self, argument))] = position
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                position = running.pop(future)
                if error := future.exception():
                    failure = failure or error
                else:
                    yield position, future.result()
        if failure:
            raise failure


async def _result_of(value: Awaitable[Any]) -> Any:
    return await value


def _loop() -> asyncio.AbstractEventLoop:
    with _STARTING:
        if os.getpid() not in _loops:
            loop = _loops[os.getpid()] = asyncio.new_event_loop()
            threading.Thread(target=loop.run_forever, name=_THREAD, daemon=True).start()
        return _loops[os.getpid()]
