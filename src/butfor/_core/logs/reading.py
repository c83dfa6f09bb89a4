"""Which format a prompt is in."""

from collections.abc import Mapping
from typing import Any

from butfor._core.errors import InputError
from butfor._core.logs import datasets, responses, telemetry
from butfor._core.logs.conversation import Conversation, Text, Turn
from butfor._core.logs.messages import read_messages
from butfor._core.logs.nodes import Node
from butfor._core.plain import plain

FORMATS = "Chat Completions, Responses, Anthropic Messages, OpenTelemetry, ShareGPT or Alpaca"


def as_plain(prompt: Any) -> Any:
    """A copy as plain data. A chat history often holds the `openai` client's own messages."""
    if hasattr(prompt, "model_dump"):
        return plain(prompt.model_dump(exclude_none=True))
    if isinstance(prompt, Mapping):
        return {key: as_plain(value) for key, value in prompt.items()}
    if isinstance(prompt, list | tuple):
        return [as_plain(item) for item in prompt]
    if prompt is None or isinstance(prompt, str | int | float) or hasattr(prompt, "tolist"):
        return plain(prompt)
    raise InputError(
        f"A prompt is text, chat messages or a request, and cannot hold a {type(prompt).__name__}."
    )


def conversation_of(prompt: Any) -> Conversation:
    """The outline of plain data: a text, a list of messages or a logged request."""
    body = unwrapped(Node(prompt))
    given = body.value
    if isinstance(given, str):
        return Conversation(body, (), [Turn("user", [Text(body)])])
    if isinstance(given, list):
        if datasets.are_turns(given):
            return datasets.read_sharegpt(body)
        if telemetry.are_messages(given):
            return telemetry.read_span(body)
        return (responses.read_responses if responses.are_items(given) else read_messages)(body)
    if isinstance(body.at("messages").value, list):
        return read_messages(body)
    if isinstance(body.at("prompt").value, str):
        turn, extras = Turn("user", [Text(body.at("prompt"))]), given.keys() - {"prompt"}
        return Conversation(body, ("chat",), [turn], extras=(*sorted(extras),), is_completion=True)
    if isinstance(body.at("conversations").value, list):
        return datasets.read_sharegpt(body)
    if isinstance(body.at("instruction").value, str):
        return datasets.read_alpaca(body)
    if body.at("input", "instructions").value is not None or body.at("prompt").at("id").value:
        return responses.read_responses(body)
    if telemetry.is_span(given):
        return telemetry.read_span(body)
    shown = f"one with the fields {list(given)}" if isinstance(given, dict) else repr(given)
    raise InputError(
        'A prompt is text, a list of chat messages, or a request with "messages" or "prompt", or '
        f"in the format of {FORMATS}; not {shown:.120}."
    )


def unwrapped(record: Node) -> Node:
    """The request in a line of OpenAI's or Anthropic's batch file. Anything else, as it is."""
    inner = record.at("body", "params" if record.at("custom_id").value is not None else "body")
    is_wrapper = isinstance(inner.value, dict) and not telemetry.is_span(record.value)
    return inner if is_wrapper and "messages" not in record.value else record
