"""From a path to text, whichever way it was saved."""

import re
from collections.abc import Callable
from pathlib import Path

from butfor._core.errors import InputError
from butfor._core.paths import StrPath

Notice = Callable[[str], None]
"""Tells the user of a choice that was made for them."""

_GIB = 2**30
_MOST_BYTES = 2 * _GIB  # A file is held in memory whole.

# The encodings that editors and spreadsheets write unasked, the likeliest first. Among more of
# them, a short file is often taken for another script.
_PRECEDENCE = {"utf_8": 0, "utf_16": 0, "utf_32": 0, "cp1252": 1, "utf_16_le": 2, "utf_16_be": 2}
# Tables and code look garbled to a measure made for prose. UTF-16 read byte by byte scores more.
_MOST_MESS = 2


class NotTextError(InputError):
    """A file's bytes are not text, in the given encoding or a usual one."""


def quiet(message: str) -> None:
    """A `Notice` that tells nobody."""


def read_bytes(path: StrPath) -> bytes:
    try:
        if Path(path).stat().st_size > _MOST_BYTES:
            raise InputError(f"'{path}' is over the limit of {_MOST_BYTES // _GIB} GiB. Split it.")
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read '{path}': {error.strerror}.") from error


def read_text(path: StrPath, *, encoding: str | None = None, notice: Notice = quiet) -> str:
    """A whole text file, with `\\n` for line ends."""
    return decode(read_bytes(path), path, encoding, notice)


def decode(data: bytes, path: StrPath, encoding: str | None, notice: Notice) -> str:
    text = _detected(data, path, notice) if encoding is None else _stated(data, path, encoding)
    # DOS programs end a file with Ctrl-Z.
    return re.sub(r"\r+\n|\r", "\n", text).removesuffix("\x1a")


def _detected(data: bytes, path: StrPath, notice: Notice) -> str:
    from charset_normalizer import from_bytes

    matches = from_bytes(
        data, cp_isolation=list(_PRECEDENCE), threshold=_MOST_MESS, preemptive_behaviour=False
    )
    match = min(matches, key=lambda match: _PRECEDENCE[match.encoding], default=None)
    if match is None:
        raise NotTextError(f"'{path}' is not text in a usual encoding. Save it as UTF-8.")
    text = _without_zeros(str(match), path)
    if _PRECEDENCE[match.encoding]:
        name = match.encoding.replace("_", "-")
        notice(f"'{path}' is not UTF-8, so it was read as {name}. If that is wrong: --encoding.")
    return text


def _stated(data: bytes, path: StrPath, encoding: str) -> str:
    try:
        text = data.decode(encoding)
    except LookupError:
        raise InputError(f"Unknown encoding {encoding!r}. Give one such as cp1250.") from None
    except UnicodeError as error:
        raise NotTextError(f"'{path}' is not {encoding} text: {error}.") from error
    return _without_zeros(text, path).removeprefix("\ufeff")


def _without_zeros(text: str, path: StrPath) -> str:
    if "\0" in text:
        raise NotTextError(f"'{path}' is not text: it holds zero bytes. Save it as UTF-8.")
    return text
