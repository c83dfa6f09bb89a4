"""The results file: JSON Lines, one result a line, each line with its format version."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import IO, Any

from butfor._core.errors import InputError
from butfor._core.paths import StrPath, replacing
from butfor._core.plain import decode_object, encode

FORMAT = 1
_OPENING = b'{"format": '
_BARE_RETURN = b"}\r{"
_POSITION = re.compile(rb', "position": (\d{1,18}), "input_hash": ')


def to_line(result: object) -> bytes:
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
        cause = "its lines end in CR, not LF" if _BARE_RETURN in line else "it is not valid JSON"
        raise InputError(f"{where} is not a butfor result: {cause}.") from error
    if isinstance(record, dict) and "swaps_format" in record:
        raise InputError(
            f"{where} is an audit of swaps, which has a report of its own: the --out page of "
            "butfor audit-swaps, or butfor.SwapAudit.load(path).to_html()."
        )
    if not isinstance(record, dict) or type(record.get("format")) is not int:
        raise InputError(f"{where} is not a butfor result: it has no format version.")
    if record["format"] > FORMAT:
        raise InputError(
            f"{where} has format {record['format']}, and this butfor reads up to format {FORMAT}. "
            "Upgrade butfor to open it."
        )
    return record


def position_in(line: bytes) -> int | None:
    """The position that a batch run put at the end of a line, without parsing the rest."""
    found = _POSITION.match(line, line.rfind(b', "position": '))
    return int(found[1]) if found else None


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
        start = line.rstrip(b"\0")[: len(_OPENING)]
        return _OPENING.startswith(start) and _BARE_RETURN not in line
    return False


def save(results: Iterable[object], path: StrPath) -> None:
    with replacing(path) as stream:
        stream.writelines(to_line(result) for result in results)
