"""A conversation as a request to Anthropic's Messages API."""

import json
from contextlib import suppress
from typing import Any

from butfor._core.logs.conversation import Call, Conversation, Media
from butfor._models.formats.steps import (
    UntranslatableError,
    arguments_text,
    functions_of,
    inline,
    steps_of,
    url_of,
)

_SAME = ("max_tokens", "max_completion_tokens", "temperature", "top_p", "top_k")


def write(conversation: Conversation, settings: dict[str, Any]) -> dict[str, Any]:
    """Takes from `settings` those that it can express."""
    system: list[dict[str, Any]] = []
    messages: list[dict[str, Any]] = []
    for step in steps_of(conversation):
        blocks = [*map(_block, step.content), *map(_use, step.calls)]
        role = "assistant" if step.role == "assistant" else "user"
        if step.answers:
            blocks = [{"type": "tool_result", "tool_use_id": step.answers, "content": blocks}]
        if step.role in ("system", "developer"):
            system += blocks
        elif messages and messages[-1]["role"] == role:
            messages[-1]["content"] += blocks
        else:
            messages.append({"role": role, "content": blocks})
    tools = [
        {"input_schema" if key == "parameters" else key: value for key, value in function.items()}
        for function in functions_of(conversation)
    ]
    stop, shape = settings.pop("stop", None), settings.get("response_format")
    output = None
    if isinstance(shape, dict) and "json_schema" in shape:
        schema = settings.pop("response_format")["json_schema"].get("schema")
        output = {"format": {"type": "json_schema", "schema": schema}}
    choice = _tool_choice(conversation, settings)
    return {
        "system": system or None,
        "messages": messages,
        "tools": tools or None,
        "tool_choice": choice if tools else None,
        "stop_sequences": [stop] if isinstance(stop, str) else stop,
        "output_config": output,
        **{name: settings.pop(name, None) for name in _SAME},
    }


def _tool_choice(conversation: Conversation, settings: dict[str, Any]) -> dict[str, Any] | None:
    choice: dict[str, Any] = {}
    if conversation.forced_tool:
        choice = {"type": "tool", "name": conversation.forced_tool}
        del settings["tool_choice"]
    elif isinstance(settings.get("tool_choice"), str):
        choice = {"type": settings.pop("tool_choice").replace("required", "any")}
    if settings.pop("parallel_tool_calls", None) is False and choice.get("type") != "none":
        choice = {"type": "auto", **choice, "disable_parallel_tool_use": True}
    return choice or None


def _use(call: Call) -> dict[str, Any]:
    arguments: Any = arguments_text(call)
    with suppress(ValueError):
        arguments = json.loads(arguments or "{}")
    given = arguments if isinstance(arguments, dict) else {"input": arguments}
    return {"type": "tool_use", "id": call.id, "name": call.name, "input": given}


def _block(item: str | Media) -> dict[str, Any]:
    if isinstance(item, str):
        return {"type": "text", "text": item}
    if item.kind == "audio":
        raise UntranslatableError("audio")
    held = inline(url := url_of(item))
    source = {"media_type": held[0], "data": held[1]} if held else {"url": url}
    kind = "image" if item.kind == "image" else "document"
    return {"type": kind, "source": {"type": "base64" if held else "url", **source}}
