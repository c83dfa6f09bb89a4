"""Anthropic's Messages format."""

from collections.abc import Mapping
from typing import Any

from butfor._core.errors import InputError
from butfor._models.hosted.wire import Wire, call_text, output_of, tokens_used
from butfor._models.requests import Output, Reply, Request

_USAGE = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")
_CUT = ("max_tokens", "model_context_window_exceeded", "pause_turn")


class Messages(Wire):
    api = "anthropic"
    has_logprobs = False

    def body(self, request: Request) -> dict[str, Any]:
        if request.options.get("mcp_servers"):
            raise InputError(
                "The request has mcp_servers, whose tools the provider would really run for every "
                "sample. List those tools under tools instead."
            )
        if request.options.get("betas"):
            raise InputError(
                "The request has betas, which the API takes only as a header. Remove them, and "
                "give the header anthropic-beta."
            )
        turns = [
            {**m, "content": _without_blanks(m.get("content"))} for m in request.messages or ()
        ]
        fields = {
            "messages": [turn for turn in turns if turn["content"]] or request.messages,
            "tools": request.tools,
            "max_tokens": request.max_tokens,
            "temperature": request.temperature,
        }
        body = self._merged(request, fields)
        system = _without_blanks(body.pop("system", None))
        return {**body, "system": system} if system else body

    def send(self, request: Request) -> Reply:
        return self._client.ask("/v1/messages", self.body(request), _reply)


def _without_blanks(content: Any) -> Any:
    """The API rejects a blank text, which is what deleting the whole of one leaves."""
    if not isinstance(content, list):
        return None if isinstance(content, str) and not content.strip() else content
    return [
        {**block, "content": _without_blanks(block["content"])}
        if block.get("type") == "tool_result" and isinstance(block.get("content"), list)
        else block
        for block in content
        if block.get("text", "other").strip()
    ]


def _reply(fields: Mapping[str, Any]) -> Reply:
    blocks, why = fields["content"], fields.get("stop_reason")
    # A text with citations comes in several blocks, which divide it in mid-sentence.
    text = "".join(block["text"] for block in blocks if block["type"] == "text")
    calls = [call_text(block) for block in blocks if block["type"].endswith("tool_use")]
    output = output_of([text], calls, is_cut=why in _CUT)
    if why == "refusal":
        explanation = (fields.get("stop_details") or {}).get("explanation")
        output = Output(output.content or explanation, "refused")
    return Reply({0: output}, tokens_used(fields, *_USAGE))
