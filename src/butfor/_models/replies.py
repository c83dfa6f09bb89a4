"""What a user's function returns, as the text that a scorer of text should read."""

import json
from collections.abc import Iterator, Mapping
from inspect import isasyncgen, isawaitable, isgenerator
from typing import Any

_CALLS = ("function_call", "tool_use")


def gathered(output: Any) -> Any:
    """A stream read to its end: one text, or else a list of its pieces. It may need awaiting."""
    if isawaitable(output) or isasyncgen(output):
        return _gathered_later(output)
    return _joined(list(output)) if isgenerator(output) else output


async def _gathered_later(output: Any) -> Any:
    while isawaitable(output):
        output = await output
    if isasyncgen(output):
        return _joined([piece async for piece in output])
    return gathered(output)


def _joined(pieces: list[Any]) -> Any:
    """A client's stream has None for each event without text."""
    pieces = [piece for piece in pieces if piece is not None]
    return ("".join(pieces) or None) if all(isinstance(p, str) for p in pieces) else pieces


def text_of(output: Any) -> str:
    """The words and calls of a message or a response, as a built-in generator would give them."""
    data = output.model_dump() if hasattr(output, "model_dump") else output
    if isinstance(data, Mapping):
        choices = data.get("choices")
        if choices and isinstance(choices, list) and isinstance(choices[0], Mapping):
            data = choices[0].get("message")
    if isinstance(data, Mapping):
        if data.get("role") == "assistant" and data.keys() & {"content", "tool_calls"}:
            return "\n".join(_lines(data))
        if data.get("object") == "response":
            return "\n".join(_lines(data.get("output")))
    return str(output)


def _lines(part: Any) -> Iterator[str]:
    if isinstance(part, str) and part:
        yield part
    elif isinstance(part, list):
        for item in part:
            yield from _lines(item)
    elif isinstance(part, Mapping) and part.get("type") != "reasoning":
        call = part if part.get("type") in _CALLS else part.get("function")
        if isinstance(call, Mapping):
            given = call.get("arguments", call.get("input"))
            given = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
            yield f"{call.get('name')}({given})"
        else:
            yield from _lines([part.get(k) for k in ("text", "content", "refusal", "tool_calls")])
