"""The results file: JSON Lines, one result a line, each line with its format version."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from butfor._core.errors import InputError
from butfor._core.exports import StrPath
from butfor._core.plain import decode_object, encode
from butfor._core.results import Result

if TYPE_CHECKING:
    from pydantic import TypeAdapter

FORMAT = 1
_OPENING = b'{"format": '


def to_line(result: Result) -> bytes:
    """One line of a results file, with its line end."""
    return _line({"format": FORMAT, **encode(result)})


def with_fields(line: bytes, **fields: Any) -> bytes:
    """The line with more fields at its end."""
    return line.removesuffix(b"}\n") + b", " + _line(encode(fields)).removeprefix(b"{")


def _line(record: dict[str, Any]) -> bytes:
    try:
        return json.dumps(record, ensure_ascii=False, allow_nan=False).encode() + b"\n"
    except UnicodeEncodeError:  # Half of a surrogate pair survives only as an escape.
        return json.dumps(record, allow_nan=False).encode() + b"\n"


def to_record(line: bytes, where: str) -> dict[str, Any]:
    """The fields of one line, with the format checked."""
    try:
        record = json.loads(line, object_hook=decode_object)
    except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
        raise InputError(f"{where} is not a butfor result: it is not valid JSON.") from error
    if not isinstance(record, dict) or type(record.get("format")) is not int:
        raise InputError(f"{where} is not a butfor result: it has no format version.")
    if record["format"] > FORMAT:
        raise InputError(
            f"{where} has format {record['format']}, and this butfor reads up to format {FORMAT}. "
            "Upgrade butfor to open it."
        )
    return record


def to_result(record: dict[str, Any], where: str) -> Result:
    """A validated result. Unknown fields are ignored, so that later releases can add some."""
    from pydantic import ValidationError

    try:
        return _adapter().validate_python(record)
    except ValidationError as error:
        fault = error.errors()[0]
        field = ".".join(str(part) for part in fault["loc"])
        raise InputError(f"{where} is not a butfor result: {field}: {fault['msg']}.") from error


@cache
def _adapter() -> "TypeAdapter[Result]":
    from pydantic import TypeAdapter

    return TypeAdapter(Result)


def whole_lines(stream: IO[bytes]) -> Iterator[tuple[int, int, bytes]]:
    """Each line's number, offset and bytes, less blank ones and the torn end of a killed run."""
    offset = 0
    for number, line in enumerate(stream, 1):
        if line.strip() and (line.endswith(b"\n") or not _is_torn(line)):
            yield number, offset, line
        offset += len(line)


def _is_torn(line: bytes) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        # A power cut can leave zeros where the data had not reached the disk.
        return _OPENING.startswith(line.rstrip(b"\0")[: len(_OPENING)])
    return False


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


def save(results: Iterable[Result], path: StrPath) -> None:
    with replacing(path) as stream:
        stream.writelines(to_line(result) for result in results)
