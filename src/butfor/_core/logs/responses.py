"""Requests to OpenAI's Responses API."""

from typing import Any

from butfor._core.logs.conversation import (
    Block,
    Call,
    Conversation,
    Media,
    Other,
    ToolResult,
    Turn,
    named_tool,
    text_at,
    tools_at,
    without_none,
)
from butfor._core.logs.nodes import Node

_SHARED = ("temperature", "top_p", "tool_choice", "parallel_tool_calls")
_READ = ("input", "instructions", "tools", "max_output_tokens", "text", "reasoning", *_SHARED)
_STORED = {
    "previous_response_id": "the earlier turns that previous_response_id stands for",
    "conversation": "the earlier turns of the stored conversation",
    "prompt": "the stored prompt template",
}
_OWN_BLOCKS = ("input_text", "input_image", "input_file", "output_text")
_MEDIA = {"input_image": "image", "input_file": "file", "input_audio": "audio"}
_STAND_IN = {"type": "input_text", "text": "_"}


def are_items(items: list[Any]) -> bool:
    """Whether a bare list is a Responses input, and no chat."""
    kinds = [leaf for leaf in Node(items).leaves() if leaf.path[-1:] == ("type",)]
    return any(
        (len(leaf.path) == 2 and "role" not in items[int(leaf.path[0])])
        or (len(leaf.path) == 4 and leaf.value in _OWN_BLOCKS)
        for leaf in kinds
    )


def read_responses(body: Node) -> Conversation:
    """From a request, or from a bare list of input items."""
    given = body if isinstance(body.value, list) else body.at("input")
    fields = without_none(body.value) if isinstance(body.value, dict) else {}
    instructions = text_at(body.at("instructions"))
    turns = [Turn("system", instructions, place="the instructions")] if instructions else []
    if variables := [v for v in body.at("prompt").at("variables").leaves() if v.value is not None]:
        texts = [block for v in variables if v.path[-1] != "type" for block in text_at(v)]
        turns.append(Turn("user", texts, place="the variables of the prompt template"))
    if isinstance(given.value, str):
        turns.append(Turn("user", text_at(given), place="the input"))
    else:
        turns += [_turn(item, index) for index, item in enumerate(given.items())]
    return Conversation(
        body,
        ("responses",),
        turns,
        tools_at(body.at("tools")),
        _settings(body),
        tuple(name for name in fields if name not in _READ),
        elsewhere=tuple(words for name, words in _STORED.items() if name in fields),
    )


def _settings(body: Node) -> dict[str, Any]:
    settings = {name: body.at(name).value for name in _SHARED}
    if (name := body.at("tool_choice").at("name").value) is not None:
        settings["tool_choice"] = named_tool(name)
    shape = body.at("text").at("format").value
    if isinstance(shape, dict) and shape.get("type") == "json_schema":
        schema = {key: value for key, value in shape.items() if key != "type"}
        shape = {"type": "json_schema", "json_schema": schema}
    return without_none(
        settings
        | {
            "max_tokens": body.at("max_output_tokens").value,
            "reasoning_effort": body.at("reasoning").at("effort").value,
            "verbosity": body.at("text").at("verbosity").value,
            "response_format": shape,
        }
    )


def _turn(item: Node, index: int) -> Turn:
    kind, role, identifier = item.at("type").value, item.at("role").value, item.at("call_id").value
    if kind in (None, "message") and isinstance(role, str):
        return Turn(role, _content(item.at("content")), index)
    if kind in ("function_call", "custom_tool_call"):
        call = Call(identifier, str(item.at("name").value), item.at("arguments", "input"))
        return Turn("assistant", [call], index)
    if kind in ("function_call_output", "custom_tool_call_output"):
        return Turn("tool", [ToolResult(identifier, None, _content(item.at("output")))], index)
    if not isinstance(kind, str) and item.at("id").value is None:
        raise item.not_a("message, a tool call or a tool's output")
    other = Other(item, kind or "item_reference", kind == "reasoning")
    return Turn("assistant" if other.is_reasoning else "tool", [other], index)


def _content(content: Node) -> list[Block]:
    if not isinstance(content.value, list):
        return text_at(content)
    blocks: list[Block] = []
    for part in content.items():
        if not isinstance(kind := part.at("type").value, str):
            raise part.not_a("content part with a type")
        if kind in _MEDIA:
            url = part.at("image_url", "file_data", "file_url").value
            blocks.append(Media(part, _MEDIA[kind], url, _STAND_IN))
        else:
            blocks += text_at(part.at("text", "refusal")) or [Other(part, kind)]
    return blocks
