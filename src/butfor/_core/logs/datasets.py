"""Records of ShareGPT and Alpaca data sets. The answer that ends one is no part of its prompt."""

from typing import Any

from butfor._core.errors import InputError, suggest
from butfor._core.logs.conversation import (
    Block,
    Call,
    Conversation,
    ToolResult,
    Turn,
    text_at,
    tools_at,
)
from butfor._core.logs.nodes import Node

_ROLES = {
    "system": "system",
    **dict.fromkeys(("human", "user"), "user"),
    **dict.fromkeys(("gpt", "assistant", "chatgpt", "bard", "bing", "function_call"), "assistant"),
    **dict.fromkeys(("observation", "tool", "function_response"), "tool"),
}
_ANSWERS = ("output", "response", "chosen", "rejected")
_MEDIA = ("images", "image", "videos", "audios")


def are_turns(items: list[Any]) -> bool:
    return bool(items) and all(isinstance(item, dict) and "from" in item for item in items)


def read_sharegpt(body: Node) -> Conversation:
    """From a record, or from the bare list of its turns."""
    items = (body if isinstance(body.value, list) else body.at("conversations")).items()
    turns = [_turn(item, index) for index, item in enumerate(items)]
    asked = len(turns)
    while asked and turns[asked - 1].role == "assistant":
        asked -= 1
    answers = [item.at("value", "content") for item in items[asked:]]
    return _record(body, turns[:asked], answers, ("conversations",))


def read_alpaca(body: Node) -> Conversation:
    turns = []
    for number, pair in enumerate(body.at("history").items(), 1):
        if len(texts := pair.items()) != 2:
            raise pair.not_a("pair of an instruction and a response")
        turns.append(Turn("user", text_at(texts[0]), place=f"instruction {number} of the history"))
        turns.append(Turn("assistant", text_at(texts[1]), place=f"answer {number} of the history"))
    turns.append(Turn("user", text_at(body.at("instruction")), place="the instruction"))
    if (given := body.at("input", "context")).value:
        turns.append(Turn("user", text_at(given), place=f"the {given.path[-1]}"))
    read = ("history", "instruction", str(given.path[-1]))
    return _record(body, turns, [body.at("output", "response")], read)


def _record(
    body: Node, turns: list[Turn], answers: list[Node], read: tuple[str, ...]
) -> Conversation:
    fields = body.value if isinstance(body.value, dict) else {}
    if media := [name for name in _MEDIA if fields.get(name)]:
        raise InputError(
            f"The record's {media[0]} are files beside the data set, which butfor does not open. "
            "Give it as a Chat Completions request that holds them."
        )
    if body.at("system").value:
        turns = [Turn("system", text_at(body.at("system")), place="the system prompt"), *turns]
    known = ("system", "tools", "id", *read, *_ANSWERS)
    return Conversation(
        body,
        (),
        turns,
        tools_at(body.at("tools")),
        extras=tuple(name for name in fields if name not in known),
        answer="\n".join(a.value for a in answers if isinstance(a.value, str)) or None,
        ignored=tuple(node.path for node in [*answers, *map(body.at, _ANSWERS)]),
    )


def _turn(item: Node, index: int) -> Turn:
    speaker, text = item.at("from", "role").value, item.at("value", "content")
    if not isinstance(speaker, str) or text.value is None:
        raise item.not_a('turn with "from" and "value"')
    if (role := _ROLES.get(speaker.lower())) is None:
        raise InputError(f"Turn {index + 1} is from {speaker!r}. {suggest(speaker, _ROLES)}")
    blocks: list[Block] = text_at(text)
    if speaker.lower() == "function_call":
        parsed = text.parsed()
        calls = parsed.items() if isinstance(parsed.value, list) else [parsed]
        blocks = [Call(None, str(call.at("name").value), call.at("arguments")) for call in calls]
    return Turn(role, [ToolResult(None, None, blocks)] if role == "tool" else blocks, index)
