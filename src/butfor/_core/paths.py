"""Paths, and writing a file without ever leaving half of it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from butfor._core.errors import InputError

StrPath = str | os.PathLike[str]


@contextmanager
def replacing(path: StrPath) -> Iterator[IO[bytes]]:
    """A stream whose content replaces `path` only once it is complete."""
    target = Path(path).resolve()
    in_place = target.exists() and not target.is_file()  # a pipe or a device
    draft = target if in_place else target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        with draft.open("wb") as stream:
            yield stream
        if not in_place:
            draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write '{path}': {error.strerror}.") from error
    finally:
        if not in_place and draft.is_file():
            draft.unlink()
