"""From a path to text, whichever way it was saved."""

import codecs
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from butfor._core.errors import InputError
from butfor._core.paths import StrPath

Notice = Callable[[str], None]
"""Tells the user of a choice that was made for them."""

MOST_BYTES = 2 * 2**30
MOST_NESTING = 64

_MARKS = (  # UTF-32's mark begins with UTF-16's, so it comes first.
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)


def quiet(message: str) -> None:
    """A `Notice` that tells nobody."""


def read_bytes(path: StrPath) -> bytes:
    try:
        if Path(path).stat().st_size > MOST_BYTES:
            raise InputError(f"'{path}' is over the limit of {MOST_BYTES // 2**30} GiB. Split it.")
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read '{path}': {error.strerror}.") from error


def read_text(path: StrPath, *, notice: Notice = quiet) -> str:
    """A whole text file, with `\\n` for line ends."""
    return decode(read_bytes(path), path, notice)


def decode(data: bytes, path: StrPath, notice: Notice) -> str:
    """UTF-8, or what a byte order mark says, or else cp1252. Guessing further corrupts text."""
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), None)
    if encoding is None and b"\0" in data[:2]:
        encoding = "utf-16-be" if data[0] == 0 else "utf-16-le"
    try:
        text = data.decode(encoding or "utf-8")
    except UnicodeDecodeError as error:
        if encoding:
            raise InputError(f"'{path}' is damaged at byte {error.start:,}.") from error
        try:
            text = data.decode("cp1252")
        except UnicodeDecodeError:
            raise InputError(f"'{path}' is neither UTF-8 nor cp1252. Save it as UTF-8.") from None
        notice(f"'{path}' is not UTF-8, so it was read as cp1252 (Western European).")
    if "\0" in text:
        raise InputError(f"'{path}' is not a text file.")
    return re.sub(r"\r+\n|\r", "\n", text).removesuffix("\x1a")


def parse_json(text: str, where: str) -> Any:
    try:
        value = json.loads(text, object_pairs_hook=lambda pairs: unique_keys(pairs, where))
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if "\n" in text else ""
        raise InputError(
            f"{where} is not valid JSON: {error.msg} ({line}column {error.colno})."
        ) from error
    except RecursionError:
        raise too_deep(where) from None
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{where} holds a number with too many digits.") from error
    check_nesting(value, where)
    return value


def json_records(text: str, path: StrPath) -> Iterator[tuple[str, Any]]:
    """The values of a JSON Lines file, or the items of a JSON one, each with where it stands."""
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    named_as_lines = Path(path).suffix.lower() in (".jsonl", ".ndjson")
    if lines and not _is_json(lines[0][1]):  # A value that is laid out over several lines.
        whole = not named_as_lines or _is_json(text)
    else:
        whole = len(lines) == 1 and not named_as_lines
    if whole:
        value = parse_json(text, f"'{path}'")
        for number, item in enumerate(value if isinstance(value, list) else [value], 1):
            yield f"Item {number} of '{path}'", item
        return
    for number, line in lines:
        where = f"Line {number} of '{path}'"
        yield where, parse_json(line, where)


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def unique_keys(pairs: list[tuple[Any, Any]], where: str) -> dict[Any, Any]:
    """Parsers keep the last of two equal keys, which would drop a rule without a word."""
    found: dict[Any, Any] = {}
    for key, value in pairs:
        if key in found:
            raise InputError(f"{where} has the key {key!r} twice. Merge the two.")
        found[key] = value
    return found


def check_nesting(value: Any, where: str) -> None:
    level = [value]
    for _ in range(MOST_NESTING + 1):
        # By identity, since YAML's aliases can repeat one list billions of times.
        nested = {id(item): item for item in level if isinstance(item, dict | list)}.values()
        if not nested:
            return
        level = [
            part for item in nested for part in (item.values() if type(item) is dict else item)
        ]
    raise too_deep(where)


def too_deep(where: str) -> InputError:
    return InputError(f"{where} is nested more than {MOST_NESTING} levels deep.")
