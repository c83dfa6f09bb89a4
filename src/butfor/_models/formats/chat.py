"""A conversation as a Chat Completions request, which is also what a chat template takes."""

from typing import Any

from butfor._core.logs.conversation import Conversation, Media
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


def write(conversation: Conversation, settings: dict[str, Any]) -> dict[str, Any]:
    """Takes from `settings` those that it can express."""
    messages: list[dict[str, Any]] = []
    shown: Content = []  # A tool's message takes only text, so its images follow the results.
    for step in steps_of(conversation):
        if step.answers:
            text = only_text([item for item in step.content if isinstance(item, str)])
            result = {"role": "tool", "tool_call_id": step.answers, "content": text}
            messages[len(messages) - bool(shown) :] = [result]
            shown += [item for item in step.content if isinstance(item, Media)]
            messages += [{"role": "user", "content": _content(shown)}] if shown else []
            continue
        shown = []
        content = _content(step.content) if step.content else None
        messages.append({"role": step.role, "content": content})
        if step.calls:
            functions = [{"name": c.name, "arguments": arguments_text(c)} for c in step.calls]
            messages[-1]["tool_calls"] = [
                {"id": call.id, "type": "function", "function": function}
                for call, function in zip(step.calls, functions, strict=True)
            ]
    tools = [{"type": "function", "function": one} for one in functions_of(conversation)]
    taken = {name: settings.pop(name) for name in list(settings)}
    return {"messages": messages, "tools": tools or None, **taken}


def _content(content: Content) -> Any:
    text = only_text(content)
    return list(map(_part, content)) if text is None else text


def _part(item: str | Media) -> dict[str, Any]:
    if isinstance(item, str):
        return {"type": "text", "text": item}
    url = url_of(item)
    if item.kind == "image":
        return {"type": "image_url", "image_url": {"url": url}}
    if (held := inline(url)) is None:
        raise UntranslatableError(f"a link to a {item.kind}")
    if item.kind == "file":
        return {"type": "file", "file": {"filename": "file.pdf", "file_data": url}}
    sound = {"data": held[1], "format": held[0].rpartition("/")[2].replace("mpeg", "mp3")}
    return {"type": "input_audio", "input_audio": sound}
