"""From a path to bytes, which can be read more than once. Compressed files are unpacked."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from butfor._core.errors import InputError, first_line
from butfor._core.paths import StrPath
from butfor._files.limits import MIB, MOST_BYTES, UNPACKED, check_size

DAMAGED_ARCHIVE = (EOFError, RuntimeError, lzma.LZMAError, zipfile.BadZipFile, zlib.error)
"""What unpacking raises besides OSError. zipfile reports a password as a RuntimeError."""


def _only_member(stream: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(stream)
    # macOS adds a folder of its own to every archive.
    names = [n for n in archive.namelist() if not n.endswith("/") and not n.startswith("__MACOSX")]
    if len(names) != 1:
        raise zipfile.BadZipFile(f"it holds {len(names)} files. Unpack it, and name one")
    return archive.open(names[0])


_UNPACKERS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
}


def ending(path: StrPath) -> str:
    """`.csv`, also for `Loans.CSV.gz`."""
    name = Path(Path(path).name.lower())
    return Path(name.stem).suffix if name.suffix in _UNPACKERS else name.suffix


class File:
    """A file within the limits of size. `size` is its bytes on disk."""

    def __init__(self, path: StrPath, *, unpack: bool = True) -> None:
        self.path = path
        self._unpack = _UNPACKERS.get(Path(path).suffix.lower()) if unpack else None
        self._piped: bytes | None = None
        with self._errors_worded():
            if not Path(path).is_file():  # A pipe gives its bytes only once.
                with Path(path).open("rb") as pipe:
                    self._piped = pipe.read(MOST_BYTES + 1)
            self.size = Path(path).stat().st_size if self._piped is None else len(self._piped)
            check_size(self.size, path)
            if self._unpack is not None:
                self._check_unpacked(self._unpack)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with self._errors_worded(), self._on_disk() as stream:
            yield stream if self._unpack is None else self._unpack(stream)

    def read(self) -> bytes:
        with self.open() as stream:
            return stream.read()

    def _on_disk(self) -> IO[bytes]:
        return Path(self.path).open("rb") if self._piped is None else io.BytesIO(self._piped)

    def _check_unpacked(self, unpack: Callable[[IO[bytes]], Any]) -> None:
        """Against the bytes read so far, so that a large file is refused as soon as a small one."""
        length = 0
        with self._on_disk() as packed, unpack(packed) as stream:
            while piece := stream.read(MIB):
                length += len(piece)
                UNPACKED.check(length, packed.tell(), self.path, "If it is sound, unpack it first.")
                check_size(length, self.path)

    @contextmanager
    def _errors_worded(self) -> Iterator[None]:
        try:
            yield
        except (OSError, *DAMAGED_ARCHIVE) as error:
            if cause := getattr(error, "strerror", None):
                raise InputError(f"Cannot read '{self.path}': {cause}.") from error
            cause = first_line(error).partition(": ")[2]
            raise InputError(f"Cannot unpack '{self.path}': {cause}.") from error


def check_archive(data: bytes, path: StrPath, way_out: str) -> None:
    """Refuse a zip-based format, such as xlsx, that says it unpacks past the limit."""
    try:
        members = zipfile.ZipFile(io.BytesIO(data)).infolist()
    except (ValueError, *DAMAGED_ARCHIVE):
        return  # The format's own reader says what else it is.
    UNPACKED.check(sum(member.file_size for member in members), len(data), path, way_out)
