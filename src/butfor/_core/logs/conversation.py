"""The outline that every format is read into."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from butfor._core.logs.nodes import Keys, Node

Api = Literal["chat", "responses", "anthropic"]
API_NAMES = {"chat": "Chat Completions", "responses": "Responses", "anthropic": "Anthropic"}


class Text(NamedTuple):
    node: Node
    is_joined: bool = False
    """Whether it is a chat message's own text, whose spans count through all such texts of it."""


class Data(NamedTuple):
    """A tool's result that was logged as a structure, and not as text."""

    node: Node


class Media(NamedTuple):
    """An image, a sound or a file. `url` may be a data URL, and is None for an uploaded file."""

    node: Node
    kind: str
    url: str | None
    stand_in: dict[str, Any] | None
    """A text block of the same format, for where removing this would leave a message empty."""


class Call(NamedTuple):
    id: str | None
    name: str
    arguments: Node


class ToolResult(NamedTuple):
    id: str | None
    name: str | None
    blocks: list["Block"]


class Other(NamedTuple):
    """What only its own format can express, such as a provider's web search."""

    node: Node
    kind: str
    is_reasoning: bool = False


Block = Text | Data | Media | Call | ToolResult | Other


@dataclass(frozen=True)
class Turn:
    role: str
    blocks: list[Block]
    index: int | None = None
    """Its position among the request's messages, unless it stands apart from them."""
    place: str | None = None
    """What to call it, if it does."""


class Tool(NamedTuple):
    node: Node
    name: str
    function: Node | None
    """What holds the description and the parameters. None for a provider's own tool."""


@dataclass(frozen=True)
class Conversation:
    """A request, whatever its format.

    Attributes:
        body: The request without a batch file's wrapper.
        apis: Those that take the body as it stands.
        turns: All that the model reads but the tools, in order.
        tools: The tools that it may call.
        settings: The sampling and tool settings, under the names of Chat Completions.
        extras: The other fields, which only the request's own API understands.
        answer: What the model wrote when the request was logged, if the log holds that.
        elsewhere: In words, what the model reads that the log does not hold.
        ignored: Paths that no model reads, such as a trace's identifiers.
        is_completion: Whether its one text is to be continued.
    """

    body: Node
    apis: tuple[Api, ...]
    turns: list[Turn]
    tools: list[Tool] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    extras: tuple[str, ...] = ()
    answer: str | None = None
    elsewhere: tuple[str, ...] = ()
    ignored: tuple[Keys, ...] = ()
    is_completion: bool = False

    @property
    def forced_tool(self) -> str | None:
        choice = self.settings.get("tool_choice")
        name = Node(choice).at("function", "custom").at("name").value
        return None if name is None else str(name)


def text_at(node: Node, *, is_joined: bool = False) -> list[Block]:
    if not isinstance(node.value, str | None):
        raise node.not_a("text")
    return [] if node.value is None else [Text(node, is_joined)]


def tools_at(node: Node) -> list[Tool]:
    """Definitions in any format's layout: they differ only in how deep the function lies."""
    tools = []
    for entry in node.parsed().items():
        if not isinstance(entry.value, dict):
            raise entry.not_a("tool")
        inner, kind = entry.at("function", "custom"), entry.at("type").value
        function = inner if isinstance(inner.value, dict) else entry
        name = function.at("name", "server_label").value or kind
        is_plain = kind in (None, "function") or "input_schema" in entry.value
        tools.append(Tool(entry, str(name), function if is_plain else None))
    return tools


def data_url(media_type: Any, data: Any) -> str:
    return f"data:{media_type or 'application/octet-stream'};base64,{data}"


def named_tool(name: Any) -> dict[str, Any]:
    return {"type": "function", "function": {"name": name}}


def without_none(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
