"""A scorer that waits for a tool which no request offers can only give the all-clear."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from butfor._core.errors import InputError, suggest
from butfor._core.logs.conversation import Tool
from butfor._core.logs.reading import as_plain, conversation_of


def missing_tool(name: str | None, prompts: Iterable[Any]) -> str | None:
    """What is wrong, if the prompts list their tools and this is not among them."""
    if name is None:
        return None
    tools: list[Tool] = []
    for prompt in prompts:
        with suppress(InputError):  # It will fail alone.
            tools += conversation_of(as_plain(prompt)).tools
    names = dict.fromkeys(tool.name for tool in tools)
    # An MCP server is one entry for tools that the request does not name.
    if not tools or name in names or any("mcp" in str(t.node.at("type").value) for t in tools):
        return None
    return f"The tool {name!r} is not among those offered to the model. {suggest(name, names)}"
