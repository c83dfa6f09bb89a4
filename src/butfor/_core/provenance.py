"""What a result says of where it came from: the day, and for a row the model and the data."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import date

_files: ContextVar[dict[str, str] | None] = ContextVar("files", default=None)


def dated(**names: str) -> dict[str, str]:
    return {**names, "date": date.today().isoformat()}


@contextmanager
def read_from(**files: str) -> Iterator[None]:
    """An explainer that is made inside a `with` block names these files in its results."""
    token = _files.set(files)
    try:
        yield
    finally:
        _files.reset(token)


def with_files(**names: str) -> dict[str, str]:
    files = _files.get() or {}
    return {key: f"{files[key]} ({name})" if key in files else name for key, name in names.items()}
