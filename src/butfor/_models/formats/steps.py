"""A conversation in the plain terms that all three APIs have."""

import json
from dataclasses import dataclass, field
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
    without_none,
)
from butfor._core.logs.fields import answered

Content = list[str | Media]


class UntranslatableError(InputError):
    """The request holds something that only its own API has. The argument says what."""


@dataclass
class Step:
    """A message, or with the role "tool" the result of the call `answers`."""

    role: str
    content: Content = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    answers: str | None = None


def steps_of(conversation: Conversation) -> list[Step]:
    """Every call has an identifier, and every result has its call's. Reasoning is left out."""
    if conversation.elsewhere:
        raise UntranslatableError(conversation.elsewhere[0])
    steps: list[Step] = []
    unanswered: list[Call] = []
    was_apart = False
    for turn in conversation.turns:
        step = Step(turn.role, _content(turn.blocks))
        for block in turn.blocks:
            if isinstance(block, Call):
                number = sum(len(one.calls) for one in [*steps, step])
                step.calls.append(block._replace(id=block.id or f"call{number:05}"))
                unanswered.append(step.calls[-1])
            elif isinstance(block, ToolResult):
                call = answered(block, unanswered)
                answers = call.id if call else block.id
                steps.append(
                    Step("tool" if answers else "user", _content(block.blocks), [], answers)
                )
        is_apart = turn.index is None  # As Alpaca's instruction and input are, which form one turn.
        goes_on = (is_apart and was_apart) or (step.calls and not step.content)
        if steps and goes_on and steps[-1].role == step.role:
            steps[-1].content += step.content
            steps[-1].calls += step.calls
        elif step.content or step.calls:
            step.role = "user" if step.role == "tool" else step.role
            steps.append(step)
        was_apart = is_apart
    return steps


def functions_of(conversation: Conversation) -> list[dict[str, Any]]:
    functions = []
    for tool in conversation.tools:
        if (function := tool.function) is None:
            raise UntranslatableError(f"the tool {tool.name}")
        schema = function.at("parameters", "input_schema").parsed().value
        described = {"name": tool.name, "description": function.at("description").value}
        schema = schema or {"type": "object", "properties": {}}
        strict = function.at("strict").value
        functions.append(without_none({**described, "parameters": schema, "strict": strict}))
    return functions


def arguments_text(call: Call) -> str:
    given = call.arguments.value
    return given if isinstance(given, str) else json.dumps(given or {}, ensure_ascii=False)


def url_of(media: Media) -> str:
    if not isinstance(media.url, str):
        raise UntranslatableError(f"an uploaded {media.kind}")
    return media.url


def inline(url: str) -> tuple[str, str] | None:
    """The media type and the base64 of a data URL."""
    head, _, data = url.partition(";base64,")
    return (head.removeprefix("data:"), data) if head.startswith("data:") and data else None


def only_text(content: Content) -> str | None:
    texts = [item for item in content if isinstance(item, str)]
    return "\n".join(texts) if len(texts) == len(content) else None


def _content(blocks: list[Block]) -> Content:
    content: Content = []
    for block in blocks:
        match block:
            case Text(node):
                content.append(node.value)
            case Data(node):
                content.append(json.dumps(node.value, ensure_ascii=False))
            case Media():
                content.append(block)
            case Other(_, kind, False):
                raise UntranslatableError(f"an item of the type {kind}")
    return content
