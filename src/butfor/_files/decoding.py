"""From a path to text, whichever way it was saved."""

import codecs
import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any

from butfor._core.errors import InputError
from butfor._core.paths import StrPath
from butfor._files.limits import MIB
from butfor._files.opening import File

Notice = Callable[[str], None]
"""Tells the user of a choice that was made for them."""

# The encodings that editors and spreadsheets write unasked, the likeliest first. Among more of
# them, a short file is often taken for another script.
_PRECEDENCE = {"utf_8": 0, "utf_16": 0, "utf_32": 0, "cp1252": 1, "utf_16_le": 2, "utf_16_be": 2}
# Tables and code look garbled to a measure made for prose. UTF-16 read byte by byte scores more.
_MOST_MESS = 2
_STRAY_ZEROS = 0.1  # More of a text than this are the other halves of UTF-16's letters.
_RANKED_CHARACTERS = 4096
_SAMPLE_BYTES = MIB // 4
LINE_END = r"\r+\n|\r"


class NotTextError(InputError):
    """A file's bytes are not text, in the given encoding or a usual one."""


def quiet(message: str) -> None:
    """A `Notice` that tells nobody."""


def read_bytes(path: StrPath) -> bytes:
    """As they are on disk."""
    return File(path, unpack=False).read()


def read_text(path: StrPath, *, encoding: str | None = None, notice: Notice = quiet) -> str:
    """A whole text file, with `\\n` for line ends."""
    with TextFile(File(path), encoding, notice).open() as stream:
        return stream.lines()


class TextFile:
    """A file and its encoding. Raises `NotTextError` at once for a binary format."""

    def __init__(self, file: File, encoding: str | None, notice: Notice) -> None:
        self.file, self.path = file, file.path
        self._encoding = encoding or _detected(_sample(file), file.path)
        self._newline: str | None = ""
        self._is_direct = False
        with self.open() as stream:
            start = stream.utf8(_SAMPLE_BYTES)
        # Python's csv module ends lines in \r\r\n on Windows, which must not count as two.
        self._newline = None if re.search(rb"\r(?!\r*\n)", start) else "\n"
        is_utf8 = codecs.lookup(self._encoding).name == "utf-8"
        self._is_direct = is_utf8 and self._newline == "\n"
        if encoding is None and _PRECEDENCE[self._encoding]:
            notice(
                f"'{self.path}' is not UTF-8, so it was read as "
                f"{self._encoding.replace('_', '-')}. If that is wrong: --encoding."
            )

    @contextmanager
    def open(self) -> Iterator["TextStream"]:
        name = self._encoding
        with self.file.open() as binary:
            try:
                text = io.TextIOWrapper(binary, name, newline=self._newline)
            except LookupError:
                raise InputError(f"Unknown encoding {name!r}. Give one such as cp1250.") from None
            try:
                yield TextStream(binary if self._is_direct else text, self.path)
            except UnicodeError as error:
                cause = str(error)
                if isinstance(error, UnicodeDecodeError):  # It counts from its own block's start.
                    position = binary.tell() - len(error.object) + error.start
                    cause = f"{error.reason} at position {position:,}"
                raise NotTextError(
                    f"'{self.path}' is not {name.replace('_', '-')} text: {cause}. "
                    "Name its encoding with --encoding, or save it as UTF-8."
                ) from error


class TextStream:
    """Whole lines, from a stream of text or of UTF-8."""

    def __init__(self, stream: IO[Any], path: StrPath) -> None:
        self._stream, self._path = stream, path
        self._mark = codecs.BOM_UTF8

    def lines(self, characters: int = -1) -> str:
        """That many characters and the rest of their last line; by default, all that is left."""
        return as_text(self.utf8(characters))

    def utf8(self, characters: int) -> bytes:
        """The same as valid UTF-8, whose lines may end in any way."""
        data: Any = self._stream.read(characters) + self._stream.readline()
        if isinstance(data, str):
            data = data.encode()
        elif not data.isascii():
            data.decode()
        if b"\0" in data:
            raise NotTextError(
                f"'{self._path}' is not text: it holds zero bytes. Save it as UTF-8."
            )
        data, self._mark = data.removeprefix(self._mark), b""
        return bytes(data.removesuffix(b"\x1a"))  # DOS programs end a file with Ctrl-Z.


def as_text(utf8: bytes) -> str:
    """With `\\n` for line ends."""
    return re.sub(LINE_END, "\n", utf8.decode()) if b"\r" in utf8 else utf8.decode()


def _sample(file: File) -> bytes:
    """The file's start and, as ASCII shows no encoding, the first stretch that is more than it."""
    with file.open() as stream:
        sample = stream.read(_SAMPLE_BYTES)
        if sample.isascii():
            stretches = iter(lambda: stream.read(_SAMPLE_BYTES), b"")
            sample += next((stretch for stretch in stretches if not stretch.isascii()), b"")
        rest = stream.read(_SAMPLE_BYTES)
    # After two ASCII bytes at a multiple of 4, no letter is cut in half in any of the encodings.
    ends = (end for end in range(4, len(rest), 4) if rest[end - 2 : end].isascii())
    return sample + rest[: next(ends, len(rest))]


def _detected(sample: bytes, path: StrPath) -> str:
    from charset_normalizer import from_bytes

    matches = from_bytes(
        sample, cp_isolation=list(_PRECEDENCE), threshold=_MOST_MESS, preemptive_behaviour=False
    )
    if not matches:
        raise NotTextError(f"'{path}' is not text in a usual encoding. Save it as UTF-8.")
    return str(min(matches, key=_rank).encoding)


def _rank(match: Any) -> tuple[bool, int, int]:
    """Of UTF-16's two byte orders, the wrong one turns ASCII into Chinese."""
    text = str(match)[:_RANKED_CHARACTERS]
    zeros = text.count("\0") > _STRAY_ZEROS * len(text)
    return zeros, _PRECEDENCE[match.encoding], -sum(map(str.isascii, text))
