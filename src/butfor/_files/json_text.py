"""JSON and JSON Lines, and the checks that every nested format gets."""

import json
from collections.abc import Iterator
from typing import Any

from butfor._core.errors import InputError
from butfor._core.paths import StrPath
from butfor._files.decoding import TextFile
from butfor._files.limits import MIB
from butfor._files.opening import ending

_LINES_ENDINGS = (".jsonl", ".ndjson")
JSON_ENDINGS = (".json", *_LINES_ENDINGS)

MOST_NESTING = 64  # Far past any real request, and far short of Python's recursion limit.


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
    if text.count("[") + text.count("{") > MOST_NESTING:
        check_nesting(value, where)
    return value


def json_records(text: str, path: StrPath) -> Iterator[tuple[str, Any]]:
    """The values of a JSON Lines file, or the items of a JSON one, each with where it stands."""
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    named_as_lines = ending(path) in _LINES_ENDINGS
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


def streamed_records(file: TextFile) -> Iterator[tuple[str, Any]]:
    """The same. A JSON Lines file is never held whole."""
    with file.open() as stream:
        text, number = stream.lines(MIB), 0
        if ending(file.path) not in _LINES_ENDINGS or not _is_json(text.partition("\n")[0]):
            yield from json_records(text + stream.lines(), file.path)
            return
        while text:
            for line in text.removesuffix("\n").split("\n"):
                number += 1
                if line.strip():
                    where = f"Line {number} of '{file.path}'"
                    yield where, parse_json(line, where)
            text = stream.lines(MIB)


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
