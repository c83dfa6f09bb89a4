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
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from itertools import chain, repeat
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
    future = _scheduled(value)
    try:
        return _first_done([future]).pop().result()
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
        yield from self._overlapped(waiting)

    def _overlapped(self, waiting: deque[tuple[int, Any]]) -> Iterator[tuple[int, Any]]:
        running: dict[Future[Any], tuple[int, Any]] = {}
        repeats: set[Future[Any]] = set()
        failure: BaseException | None = None
        try:
            while running or (waiting and not failure):
                while waiting and not failure and len(running) < self.concurrency:
                    call = waiting.popleft()
                    running[_scheduled(self._first_try(call[1]))] = call
                for future in _first_done(running):
                    position, argument = call = running.pop(future)
                    if not (error := future.exception()):
                        yield position, future.result()
                    elif future in repeats:
                        failure = failure or error
                    else:  # Only retries take a thread: starting one for each call is slow.
                        repeats.add(again := in_background(partial(self._retry, future, argument)))
                        running[again] = call
        finally:
            for future in running.keys() - repeats:
                future.cancel()
        if failure:
            raise failure

    async def _first_try(self, argument: Any) -> Any:
        value = self._function(argument)
        return await value if inspect.isawaitable(value) else value

    def _retry(self, failed: Future[Any], argument: Any) -> Any:
        tries: Iterator[Callable[[], Any]] = chain(
            [failed.result], repeat(partial(self._call, argument))
        )
        return retried(lambda: next(tries)())


def _scheduled(value: Awaitable[Any]) -> Future[Any]:
    if threading.current_thread().name == _THREAD:
        raise InputError(
            "An async function that butfor runs cannot wait for another through butfor. "
            "Await that one itself, or call butfor with asyncio.to_thread."
        )
    return asyncio.run_coroutine_threadsafe(_result_of(value), _loop())


def _first_done(futures: Iterable[Future[Any]]) -> set[Future[Any]]:
    seconds = None if math.isinf(left := seconds_left()) else left
    if not (done := wait(futures, seconds, FIRST_COMPLETED).done):
        raise TimeLimitError
    return done


async def _result_of(value: Awaitable[Any]) -> Any:
    return await value


def _loop() -> asyncio.AbstractEventLoop:
    with _STARTING:
        if os.getpid() not in _loops:
            loop = _loops[os.getpid()] = asyncio.new_event_loop()
            threading.Thread(target=loop.run_forever, name=_THREAD, daemon=True).start()
        return _loops[os.getpid()]
