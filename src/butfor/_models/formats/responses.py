"""A conversation as a request to OpenAI's Responses API."""

from typing import Any

from butfor._core.logs.conversation import Conversation, Media, without_none
from butfor._models.formats.steps import (
    Content,
    UntranslatableError,
    arguments_text,
    functions_of,
    inline,
    only_text,
    steps_of,
    url_of,
)

_SAME = ("max_tokens", "max_completion_tokens", "temperature", "top_p", "parallel_tool_calls")


def write(conversation: Conversation, settings: dict[str, Any]) -> dict[str, Any]:
    """Takes from `settings` those that it can express."""
    items: list[dict[str, Any]] = []
    for step in steps_of(conversation):
        content = _content(step.content)
        if step.answers:
            items.append(
                {"type": "function_call_output", "call_id": step.answers, "output": content}
            )
        elif step.content:
            items.append({"type": "message", "role": step.role, "content": content})
        for call in step.calls:
            named = {"call_id": call.id, "name": call.name, "arguments": arguments_text(call)}
            items.append({"type": "function_call", **named})
    # Unlike the other formats, this one takes a function as strict unless it is told otherwise.
    tools = [{"type": "function", "strict": False, **one} for one in functions_of(conversation)]
    choice, shape = settings.pop("tool_choice", None), settings.pop("response_format", None)
    if conversation.forced_tool:
        choice = {"type": "function", "name": conversation.forced_tool}
    if isinstance(shape, dict) and "json_schema" in shape:
        shape = {"type": "json_schema", **shape["json_schema"]}
    text = without_none({"format": shape, "verbosity": settings.pop("verbosity", None)})
    effort = settings.pop("reasoning_effort", None)
    return {
        "input": items,
        "tools": tools or None,
        "tool_choice": choice,
        "text": text or None,
        "reasoning": effort and {"effort": effort},
        **{name: settings.pop(name, None) for name in _SAME},
    }


def _content(content: Content) -> Any:
    text = only_text(content)
    return list(map(_part, content)) if text is None else text


def _part(item: str | Media) -> dict[str, Any]:
    if isinstance(item, str):
        return {"type": "input_text", "text": item}
    url = url_of(item)
    if item.kind == "image":
        return {"type": "input_image", "image_url": url, "detail": "auto"}
    if item.kind == "audio":
        raise UntranslatableError("audio")
    source = {"filename": "file.pdf", "file_data": url} if inline(url) else {"file_url": url}
    return {"type": "input_file", **source}
