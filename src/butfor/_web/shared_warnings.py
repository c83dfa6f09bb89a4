"""Keeping Python's warning filters whole while several threads call a model.

Each prediction of a scikit-learn ensemble empties the filters and refills them. Two at once can
leave them empty for good, and from then on every tree of every prediction prints a warning.
"""

import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

_ON_EMPTY_FILTERS = "`sklearn.utils.parallel.delayed` should be used with"

_lock, _restore = threading.Lock(), ExitStack()
_inside = 0


@contextmanager
def shared_warnings() -> Iterator[None]:
    """The first thread in saves the filters, and the last one out puts them back."""
    global _inside
    with _lock:
        if not _inside:
            _restore.enter_context(warnings.catch_warnings())
            warnings.showwarning = _once_each(warnings.showwarning)
        _inside += 1
    try:
        yield
    finally:
        with _lock:
            _inside -= 1
            if not _inside:
                _restore.close()


def _once_each(show: Any) -> Any:
    seen = set()

    def show_once(message: Warning | str, *details: Any, **more: Any) -> None:
        if (text := str(message)) not in seen and not text.startswith(_ON_EMPTY_FILTERS):
            seen.add(text)
            show(message, *details, **more)

    return show_once
