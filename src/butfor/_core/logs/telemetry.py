"""Spans and events in OpenTelemetry's GenAI conventions, from version 1.37 on."""

from typing import Any

from butfor._core.errors import InputError
from butfor._core.logs.conversation import (
    Block,
    Call,
    Conversation,
    Data,
    Media,
    Other,
    Text,
    ToolResult,
    Turn,
    data_url,
    text_at,
    tools_at,
    without_none,
)
from butfor._core.logs.nodes import Node

_MESSAGES = "gen_ai.input.messages"
_SETTINGS = ("max_tokens", "temperature", "top_p", "top_k", "frequency_penalty", "presence_penalty")
_INFERENCE = (None, "chat", "text_completion", "generate_content")
_STAND_IN = {"type": "text", "content": "_"}
NO_MESSAGES = (
    f"{_MESSAGES}. Have the instrumentation capture message content, with "
    "OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental."
)


def attributes(span: Node) -> dict[str, Node]:
    """Of a span as the protocol's JSON or an SDK writes it, or of its attributes alone."""
    held = span.at("attributes")
    if isinstance(held.value, list):
        return {str(pair.at("key").value): pair.at("value").unwrapped() for pair in held.items()}
    held = held if isinstance(held.value, dict) else span
    return {str(name): held.at(name) for name in held.value}


def is_span(record: Any) -> bool:
    if not isinstance(record, dict):
        return False
    if "attributes" in record and record.keys() & {"spanId", "span_id", "context", "traceId"}:
        return True
    held = record.get("attributes", record)
    names = [Node(pair).at("key").value for pair in held] if isinstance(held, list) else held
    return isinstance(names, list | dict) and any(str(n).startswith("gen_ai.") for n in names)


def _all_attributes(span: Node) -> dict[str, Node]:
    """The content may be on an event of the span."""
    holders = [event for event in span.at("events").items() if isinstance(event.value, dict)]
    return {name: node for holder in [*holders, span] for name, node in attributes(holder).items()}


def holds_a_request(span: Any) -> bool:
    """An agent's span has messages too, but they are not what any one call of a model read."""
    found = _all_attributes(Node(span))
    return _MESSAGES in found and found.get("gen_ai.operation.name", Node(None)).value in _INFERENCE


def are_messages(items: list[Any]) -> bool:
    parts = [Node(item).at("parts").value for item in items]
    return bool(parts) and all(
        isinstance(own, list) and all(Node(part).at("type").value for part in own) for own in parts
    )


def read_span(span: Node) -> Conversation:
    """From a span, or from the bare list of its messages."""
    found = {_MESSAGES: span} if isinstance(span.value, list) else _all_attributes(span)
    if _MESSAGES not in found:
        raise InputError(f"This span has no {NO_MESSAGES}")

    def attribute(name: str) -> Node:
        return found.get(f"gen_ai.{name}", Node(None))

    system = _parts(attribute("system_instructions").parsed())
    turns = [Turn("system", system, place="the system instructions")] if system else []
    for index, message in enumerate(found[_MESSAGES].parsed().items()):
        if not (isinstance(message.at("role").value, str) and "parts" in message.value):
            raise message.not_a("message with a role and parts")
        turns.append(Turn(message.at("role").value, _parts(message.at("parts")), index))
    settings = {name: attribute(f"request.{name}").value for name in _SETTINGS}
    settings["stop"] = attribute("request.stop_sequences").value
    if attribute("output.type").value == "json":
        settings["response_format"] = {"type": "json_object"}
    return Conversation(
        span,
        (),
        turns,
        tools_at(attribute("tool.definitions")),
        without_none(settings),
        answer=_answer(attribute("output.messages")),
        ignored=(span.path,),
    )


def _answer(outputs: Node) -> str | None:
    try:
        blocks = _parts(outputs.parsed().items()[0].at("parts"))
    except (InputError, IndexError):  # The request is whole without it.
        return None
    return "\n".join(block.node.value for block in blocks if isinstance(block, Text)) or None


def _parts(parts: Node) -> list[Block]:
    return [block for part in parts.items() for block in _blocks(part)]


def _blocks(part: Node) -> list[Block]:
    kind, identifier = part.at("type").value, part.at("id").value
    if not isinstance(kind, str):
        raise part.not_a("part with a type")
    if kind == "text":
        return text_at(part.at("content", "text"))
    if kind == "tool_call":
        return [Call(identifier, str(part.at("name").value), part.at("arguments"))]
    if kind == "tool_call_response":
        result = part.at("response", "result")
        block = Text(result) if isinstance(result.value, str) else Data(result)
        return [ToolResult(identifier, part.at("name").value, [block])]
    if kind in ("blob", "uri", "file"):
        mime, data = part.at("mime_type").value, part.at("content").value
        modality = str(part.at("modality").value or mime).partition("/")[0]
        url = data_url(mime, data) if data else part.at("uri").value
        return [Media(part, modality if modality in ("image", "audio") else "file", url, _STAND_IN)]
    return [Other(part, kind, kind == "reasoning")]
