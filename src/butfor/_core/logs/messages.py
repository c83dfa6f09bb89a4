"""Chat Completions and Anthropic Messages. Both keep `messages`, and a simple request is both."""

from typing import Any

from butfor._core.errors import InputError
from butfor._core.logs.conversation import (
    Api,
    Block,
    Call,
    Conversation,
    Media,
    Other,
    ToolResult,
    Turn,
    data_url,
    named_tool,
    text_at,
    tools_at,
    without_none,
)
from butfor._core.logs.nodes import Node

_SHARED = (
    *("max_tokens", "max_completion_tokens", "temperature", "top_p", "top_k", "stop"),
    *("tool_choice", "parallel_tool_calls", "response_format", "reasoning_effort"),
    *("frequency_penalty", "presence_penalty"),
)
_READ = ("messages", "system", "tools", "functions", "stop_sequences", *_SHARED)
_CHAT_FIELDS = {
    *("max_completion_tokens", "stop", "n", "seed", "functions", "response_format", "user"),
    *("parallel_tool_calls", "reasoning_effort", "frequency_penalty", "presence_penalty"),
    *("logit_bias", "logprobs", "top_logprobs", "store", "stream_options", "verbosity"),
}
_ANTHROPIC_FIELDS = {"system", "stop_sequences", "anthropic_version", "output_config"}
_CHAT_BLOCKS = {"image_url", "input_audio", "file", "refusal"}
_ANTHROPIC_BLOCKS = {"tool_use", "tool_result", "document", "search_result", "server_tool_use"}
_REASONING = ("thinking", "redacted_thinking")
_STAND_IN = {"type": "text", "text": "_"}


def read_messages(body: Node) -> Conversation:
    """From a request, or from a bare list of messages."""
    messages = (body if isinstance(body.value, list) else body.at("messages")).items()
    fields = body.value if isinstance(body.value, dict) else {}
    system = _content(body.at("system"), is_joined=False)
    turns = [Turn("system", system, place="the system prompt")] if system else []
    turns += [_turn(message, index) for index, message in enumerate(messages)]
    return Conversation(
        body,
        _apis(body, messages),
        turns,
        tools_at(body.at("tools")) + tools_at(body.at("functions")),
        _settings(body),
        tuple(name for name in fields if name not in _READ),
    )


def _apis(body: Node, messages: list[Node]) -> tuple[Api, ...]:
    fields = without_none(body.value).keys() if isinstance(body.value, dict) else set[str]()
    contents = [m.at("content") for m in messages if isinstance(m.at("content").value, list)]
    blocks = [block.value for content in contents for block in content.items()]
    kinds = {str(block.get("type")) for block in blocks}
    tools = [tool.node.value for tool in tools_at(body.at("tools"))]
    is_chat = (
        fields & _CHAT_FIELDS
        or kinds & _CHAT_BLOCKS
        or isinstance(body.at("tool_choice").value, str)
        or any(tool.get("type") == "function" or "custom" in tool for tool in tools)
        or any(message.value.keys() - {"role", "content"} for message in messages)
        or any(message.value["role"] not in ("user", "assistant", "system") for message in messages)
        or (messages and messages[0].value["role"] == "system")
    )
    is_anthropic = (
        fields & _ANTHROPIC_FIELDS
        or kinds & _ANTHROPIC_BLOCKS
        or any("source" in block or "signature" in block for block in blocks)
        or any("name" in tool and tool.get("type") != "function" for tool in tools)
    )
    takes: dict[Api, bool] = {"chat": not is_anthropic, "anthropic": not is_chat}
    return tuple(api for api in takes if takes[api])


def _settings(body: Node) -> dict[str, Any]:
    settings = {name: body.at(name).value for name in _SHARED}
    settings["stop"] = body.at("stop", "stop_sequences").value
    choice = body.at("tool_choice", "function_call")
    kind, name = choice.at("type").value, choice.at("name").value
    if name is not None:
        settings["tool_choice"] = named_tool(name)
    elif kind in ("auto", "any", "none"):
        settings["tool_choice"] = "required" if kind == "any" else kind
    if choice.at("disable_parallel_tool_use").value:
        settings["parallel_tool_calls"] = False
    return without_none(settings)


def _turn(message: Node, index: int) -> Turn:
    role, content = message.at("role").value, message.at("content")
    if not isinstance(role, str):
        raise InputError(
            f'Message {index} is {message.value!r:.60}, not {{"role": ..., "content": ...}}. '
            "For several prompts, use explain_many."
        )
    if "parts" in message.value and content.value is None:
        raise message.not_a("message in a format that butfor reads")
    if not (isinstance(content.value, str | None) or _are_blocks(content.value)):
        raise InputError(
            f"The content of message {index} is {content.value!r:.60}, not text or text parts."
        )
    blocks = _content(content, is_joined=True)
    if role in ("tool", "function"):
        result = ToolResult(message.at("tool_call_id").value, message.at("name").value, blocks)
        return Turn("tool", [result], index)
    blocks += text_at(message.at("refusal"))
    for call in message.at("tool_calls").items():
        blocks.append(_call(call.at("id").value, call.at("function", "custom")))
    if message.at("function_call").value is not None:
        blocks.append(_call(None, message.at("function_call")))
    return Turn(role, blocks, index)


def _call(identifier: Any, function: Node) -> Call:
    return Call(identifier, str(function.at("name").value), function.at("arguments", "input"))


def _are_blocks(content: Any) -> bool:
    return isinstance(content, list) and all(
        isinstance(item, dict) and isinstance(item.get("text", ""), str) for item in content
    )


def _content(content: Node, *, is_joined: bool) -> list[Block]:
    if not _are_blocks(content.value):
        return text_at(content, is_joined=is_joined)
    return [block for item in content.items() for block in _blocks(item, is_joined)]


def _blocks(item: Node, is_joined: bool) -> list[Block]:
    kind, source = item.at("type").value, item.at("source")
    if "text" in item.value or kind == "refusal":
        return text_at(item.at("text", "refusal"), is_joined=is_joined and "text" in item.value)
    if kind == "tool_use":
        return [Call(item.at("id").value, str(item.at("name").value), item.at("input"))]
    if kind == "tool_result":
        inner = _content(item.at("content"), is_joined=False)
        return [ToolResult(item.at("tool_use_id").value, None, inner)]
    if kind == "search_result" or source.at("type").value in ("text", "content"):
        text = item.at("content") if kind == "search_result" else source.at("data", "content")
        headings = text_at(item.at("title")) + text_at(item.at("context"))
        return headings + _content(text, is_joined=False)
    if media := _media(item):
        return [Media(item, *media, _STAND_IN)]
    return [Other(item, str(kind or next(iter(item.value), "empty")), kind in _REASONING)]


def _media(item: Node) -> tuple[str, str | None] | None:
    kind, source = item.at("type").value, item.at("source")
    if kind == "image_url":
        image = item.at("image_url")
        return "image", image.value if isinstance(image.value, str) else image.at("url").value
    if kind == "input_audio":
        sound = item.at("input_audio")
        return "audio", data_url(f"audio/{sound.at('format').value}", sound.at("data").value)
    if kind == "file":
        return "file", item.at("file").at("file_data").value
    if kind in ("image", "document"):
        data = source.at("data").value
        url = data_url(source.at("media_type").value, data) if data else source.at("url").value
        return "image" if kind == "image" else "file", url
    return None
