"""Everything in a request that can be edited, with where it lies in words; and what cannot."""

import json
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from butfor._core.logs.conversation import (
    Block,
    Call,
    Conversation,
    Data,
    Media,
    Other,
    Text,
    Tool,
    ToolResult,
    Turn,
)
from butfor._core.logs.nodes import JSON, Keys, Node, dotted

Kind = Literal["text", "value", "media", "tool"]
"""A string; a number, a truth value or a null; and two that can only be removed whole."""

_OUTPUT_FORMATS = (("response_format",), ("text", "format"), ("output_config", "format"))
_NEVER_READ = ("metadata", "user", "stop", "stop_sequences")
_MOST_NAMED = 5


class Field(NamedTuple):
    kind: Kind
    text: str
    """For a tool its name, and for media its kind."""
    path: Keys
    place: str | None
    role: str
    """That of its message; "tool" for a tool's result, and "tools" for a definition."""
    message: int | None = None
    offset: int | None = None
    """For a chat message's own text, where it starts among the message's texts, joined."""


def fields_of(conversation: Conversation) -> list[Field]:
    """In reading order, with the tools and the output format last."""
    fields, calls = list[Field](), list[Call]()
    for turn in conversation.turns:
        fields += _TurnReader(turn, calls).fields()
    for tool in conversation.tools:
        name = f"the tool {tool.name}"
        fields += _descriptions(tool.node, name, "parameter")
        if _is_optional(tool, conversation):
            fields.append(Field("tool", tool.name, tool.node.path, name, "tools"))
    for keys in _OUTPUT_FORMATS:
        node = conversation.body
        for key in keys:
            node = node.at(key)
        fields += _descriptions(node, "the output format", "field")
    return fields


def within(keys: Keys, place: str | None) -> str | None:
    """The place of a value inside JSON."""
    if not keys:
        return place
    return f"the field {dotted(keys)}" + (f" of {place}" if place else "")


def media_of(conversation: Conversation) -> list[Media]:
    return [block for block in blocks_of(conversation) if isinstance(block, Media)]


def blocks_of(conversation: Conversation) -> Iterator[Block]:
    for turn in conversation.turns:
        for block in turn.blocks:
            yield block
            yield from block.blocks if isinstance(block, ToolResult) else ()


def not_searched(conversation: Conversation, fields: list[Field]) -> list[str]:
    """In words. Any prose that no reader knew of is named by its path, so nothing goes unsaid."""
    others = [block for block in blocks_of(conversation) if isinstance(block, Other)]
    names = list(conversation.elsewhere)
    names += ["the model's earlier reasoning"] * any(other.is_reasoning for other in others)
    names += [f"all but the prose of {o.kind}" for o in others if not o.is_reasoning]
    if conversation.tools:
        names.append("the names, types and choices of the tools' parameters")
    names += [
        f"whether the tool {tool.name} is needed, since the request forces its use"
        for tool in conversation.tools
        if not _is_optional(tool, conversation)
    ]
    body = conversation.body
    known = {field.path for field in fields if field.kind != "tool"} | {*conversation.ignored}
    known |= {other.node.path for other in others} | {body.at(name).path for name in _NEVER_READ}
    known |= {path[: path.index(JSON)] for path in known if JSON in path}
    known |= {body.at("tools").path} if isinstance(body.at("tools").value, str) else set()
    rest = [
        dotted(leaf.path[len(body.path) :])
        for leaf in body.leaves()
        if _is_prose(leaf) and not any(leaf.path[:n] in known for n in range(len(leaf.path) + 1))
    ]
    names += [f"the field {name}" for name in rest[:_MOST_NAMED]]
    names += [f"{len(rest) - _MOST_NAMED:,} more fields"] * (len(rest) > _MOST_NAMED)
    return list(dict.fromkeys(names))


class _TurnReader:
    def __init__(self, turn: Turn, unanswered: list[Call]) -> None:
        self._turn, self._unanswered = turn, unanswered
        self._offset, self._media = 0, Counter[str]()
        self._number = "" if turn.index is None else f" (message {turn.index + 1})"

    def fields(self) -> Iterator[Field]:
        turn = self._turn
        place = turn.place if turn.index is None else f"message {turn.index + 1} ({turn.role})"
        for block in turn.blocks:
            yield from self._of(block, place, turn.role)

    def _of(self, block: Block, place: str | None, role: str) -> Iterator[Field]:
        index = self._turn.index
        match block:
            case Text(node, is_joined):
                offset = self._offset if is_joined else None
                self._offset += len(node.value) * is_joined
                yield Field("text", node.value, node.path, place, role, index, offset)
            case Data(node):
                yield from self._values(node, place, role)
            case Media(node, kind):
                self._media[kind] += 1
                name = f"{kind} {self._media[kind]}" if self._media[kind] > 1 else f"the {kind}"
                yield Field("media", kind, node.path, f"{name} in {place}", role, index)
            case Call(_, name, arguments):
                self._unanswered.append(block)
                called = f"the arguments of the call to {name}{self._number}"
                yield from self._values(arguments, called, "assistant")
            case ToolResult():
                answer = f"the result of {self._tool_of(block)}{self._number}"
                for inner in block.blocks:
                    yield from self._of(inner, answer, "tool")
            case Other(node, kind, False):
                for leaf in filter(_is_prose, node.leaves()):
                    where = within(leaf.path[len(node.path) :], f"the {kind}{self._number}")
                    yield Field("text", leaf.value, leaf.path, where, "tool", index)

    def _tool_of(self, result: ToolResult) -> str:
        call = answered(result, self._unanswered)
        name = result.name or (call and call.name)
        return f"the tool {name}" if name else "a tool"

    def _values(self, node: Node, place: str | None, role: str) -> Iterator[Field]:
        for leaf in node.leaves() if node.value is not None else ():
            where, is_text = within(leaf.path[len(node.path) :], place), isinstance(leaf.value, str)
            text = leaf.value if is_text else json.dumps(leaf.value)
            kind: Kind = "text" if is_text else "value"
            yield Field(kind, text, leaf.path, where, role, self._turn.index)


def answered(result: ToolResult, unanswered: list[Call]) -> Call | None:
    """Takes the result's call off the list. Where a format has no identifiers, order decides."""
    for at, call in enumerate(unanswered):
        if result.id in (None, call.id):
            return unanswered.pop(at)
    return None


def _descriptions(node: Node, owner: str, member: str) -> Iterator[Field]:
    for leaf in node.leaves():
        if leaf.path[-1] == "description" and isinstance(leaf.value, str):
            keys = leaf.path[len(node.path) : -1]
            pairs = pairwise(keys)
            names = [str(b) for a, b in pairs if a in ("properties", "$defs", "definitions")]
            inner = f"the {member} {'.'.join(names)} of " if names else ""
            yield Field(
                "text", leaf.value, leaf.path, f"the description of {inner}{owner}", "tools"
            )


def _is_optional(tool: Tool, conversation: Conversation) -> bool:
    choice = conversation.settings.get("tool_choice")
    if isinstance(choice, dict):  # One tool, or a list of those that are allowed.
        return all(leaf.value != tool.name for leaf in Node(choice).leaves())
    return not (choice == "required" and len(conversation.tools) == 1)


def _is_prose(leaf: Node) -> bool:
    """Identifiers, addresses and encoded bytes hold no space, and no letter beyond ASCII."""
    text = leaf.value
    return isinstance(text, str) and (len(text.split(maxsplit=1)) > 1 or not text.isascii())
