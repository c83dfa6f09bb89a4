"""Calling a user's model again after a fault that tends to pass, such as a dropped connection."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from butfor._core.deadlines import check_time
from butfor._core.errors import ButforError

_WAITS = (0.1, 0.4, 1.0)
"""Seconds before each further try. A longer outage stops the run, which can be resumed."""

_PASSING_NAMES = re.compile(
    r"Connect|Timeout|RateLimit|Overloaded|InternalServer|ServiceUnavailable"
    r"|Transport|Protocol|IncompleteRead|ChunkedEncoding|URLError"
)
"""HTTP and vendors' clients share no base class for these faults, but they name them alike."""

_T = TypeVar("_T")
_waits = ContextVar("waits", default=True)


def retried(call: Callable[[], _T]) -> _T:
    """What `call` returns. A fault that does not look like a passing one gets one more try."""
    for tries, wait in enumerate(_WAITS):
        try:
            return call()
        except Exception as error:
            passes = is_passing(error)
            if isinstance(error, ButforError) or not (passes or (_waits.get() and not tries)):
                raise
        time.sleep(wait if passes and _waits.get() else 0)
        check_time()
    return call()


@contextmanager
def without_waiting() -> Iterator[None]:
    """Retry only passing faults, and at once: a model may fail on thousands of candidates."""
    token = _waits.set(False)
    try:
        yield
    finally:
        _waits.reset(token)


def is_passing(error: BaseException) -> bool:
    """Whether the error is of the network or of an overloaded server, and not of the input."""
    response = getattr(error, "response", error)
    status = getattr(response, "status_code", getattr(error, "code", None))
    if isinstance(status, int):
        return status in (408, 429) or 500 <= status < 600
    return any(_PASSING_NAMES.search(kind.__name__) for kind in type(error).__mro__)
