"""The values in a text that is JSON, so that each can be edited and the text stays JSON."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from butfor._core.logs.nodes import Keys

_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[{}\[\],:]|[^\s{}\[\],:]+')
_CHARACTER = re.compile(
    r"\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|\\u\w{4}|\\.|.",  # A surrogate pair is one.
    re.DOTALL,
)
_SCALAR = re.compile(r"true|false|null|-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?")
_MOST_NESTING = 3
"""JSON within a string of JSON is common in tools' results. Each level doubles the escapes."""


class Value(NamedTuple):
    text: str
    """Without quotes or escapes."""
    keys: Keys
    starts: Sequence[int]
    """Where each of its characters starts in the whole text, and where the last one ends."""
    escapes: int
    """How many strings it lies within."""
    is_string: bool


def is_json(text: str) -> bool:
    if text.lstrip()[:1] not in ("{", "["):
        return False
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def values_in(text: str, depth: int = 0) -> Iterator[Value]:
    """In order. A key counts as a value if it is a phrase, as one that holds an instruction is."""
    keys: list[str | int] = []
    wants_key = False
    for match in _TOKEN.finditer(text):
        token = match[0]
        if token in "{[":
            keys.append("" if token == "{" else 0)
            wants_key = token == "{"
        elif token in "}]":
            keys.pop()
        elif token == ",":
            wants_key = isinstance(last := keys[-1], str)
            keys[-1] = last + 1 if isinstance(last, int) else last
        elif token == ":":
            wants_key = False
        elif token[0] != '"':
            yield Value(token, tuple(keys), range(match.start(), match.end() + 1), 0, False)
        elif wants_key:
            keys[-1] = key = json.loads(token)
            yield from _of_string(match, tuple(keys[:-1]), depth) if key.count(" ") > 1 else ()
        else:
            yield from _of_string(match, tuple(keys), depth)


def _of_string(literal: re.Match[str], keys: Keys, depth: int) -> Iterator[Value]:
    text, first, last = json.loads(literal[0]), literal.start() + 1, literal.end() - 1
    starts: Sequence[int] = range(first, last + 1)
    if len(text) < last - first:
        starts = (*(m.start() for m in _CHARACTER.finditer(literal.string, first, last)), last)
    if depth == _MOST_NESTING or not is_json(text):
        yield Value(text, keys, starts, 1, True)
        return
    for inner in values_in(text, depth + 1):
        placed = tuple(starts[at] for at in inner.starts)
        yield Value(inner.text, keys + inner.keys, placed, inner.escapes + 1, inner.is_string)


def escaped(text: str, times: int) -> str:
    for _ in range(times):
        text = json.dumps(text, ensure_ascii=False)[1:-1]
    return text


def scalar(text: str) -> Any:
    """What takes the place of a number or a truth value: another, a string, or null if deleted."""
    return json.loads(text) if _SCALAR.fullmatch(text) else text or None
