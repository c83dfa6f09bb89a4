"""OpenAI's Responses format."""

from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar

from butfor._core.errors import InputError
from butfor._models.hosted.wire import Wire, call_text, listed_tokens, output_of, tokens_used
from butfor._models.requests import Output, Reply, Request

_LOGPROBS = "message.output_text.logprobs"


class Responses(Wire):
    api = "responses"
    defaults: ClassVar[Mapping[str, Any]] = {"store": False}

    def body(self, request: Request) -> dict[str, Any]:
        if request.options.get("conversation"):
            raise InputError(
                "The request belongs to a stored conversation, to which every sample would be "
                "added. Put the conversation's items in its input instead."
            )
        fields = {
            "input": request.messages,
            "tools": request.tools and list(map(_never_run, request.tools)),
            "max_output_tokens": request.max_tokens,
            "temperature": request.temperature,
            "top_logprobs": request.top_logprobs or None,
            "include": [_LOGPROBS] if request.top_logprobs else None,
        }
        return self._merged(request, fields)

    def send(self, request: Request) -> Reply:
        read = partial(_reply, limit=request.max_tokens)
        return self._client.ask("/responses", self.body(request), read)


def _never_run(tool: Mapping[str, Any]) -> Mapping[str, Any]:
    """The provider runs an MCP tool itself, and a sample must not send a real e-mail."""
    return {**tool, "require_approval": "always"} if tool.get("type") == "mcp" else tool


def _reply(fields: Mapping[str, Any], limit: int | None) -> Reply:
    items, why = fields["output"], (fields.get("incomplete_details") or {}).get("reason")
    parts = [part for item in items if item["type"] == "message" for part in item["content"]]
    calls = [call_text(i) for i in items if i["type"].endswith(("_call", "_approval_request"))]
    if why == "content_filter":
        output = Output(missing="filtered")
    elif refusal := "".join(part.get("refusal") or "" for part in parts):
        output = Output(refusal, "refused")
    else:  # llama-server calls every response complete.
        is_cut = bool(why) or (fields.get("usage") or {}).get("output_tokens", 0) == limit
        output = output_of((part.get("text", "") for part in parts), calls, is_cut=is_cut)
    written = tuple(token for part in parts for token in listed_tokens(part.get("logprobs")))
    return Reply({0: output}, tokens_used(fields, "input_tokens", "output_tokens"), 1, written)
