"""OpenAI's Chat Completions format, and the older Completions for a text to continue."""

import json
import math
from collections.abc import Mapping
from typing import Any

from butfor._core.errors import ModelError
from butfor._models.hosted.client import Client, RejectedError
from butfor._models.requests import Output, Reply, Request, WrittenToken

_NEVER_COPIED = ("n", "best_of", "seed", "stream", "stream_options", "echo")
"""A logged request's own values for these would repeat one sample, or change the reply's shape."""


class Completions:
    """Writes a `Request` in this format, and reads the server's `Reply`."""

    def __init__(self, client: Client) -> None:
        self._client, self._limit_name = client, "max_tokens"

    def body(self, request: Request) -> dict[str, Any]:
        is_chat, alternatives = request.messages is not None, request.top_logprobs
        fields = {
            "messages": request.messages,
            "prompt": None if is_chat else request.text,
            "tools": request.tools,
            self._limit_name: request.max_tokens,
            "temperature": request.temperature,
            "seed": request.seed,
            "n": request.choices if request.choices > 1 else None,
            "logprobs": (True if is_chat else alternatives) if alternatives else None,
            "top_logprobs": alternatives if is_chat and alternatives else None,
        }
        copied = {key: value for key, value in request.options.items() if key not in _NEVER_COPIED}
        return copied | {key: value for key, value in fields.items() if value is not None}

    def send(self, request: Request) -> Reply:
        """The reply, with as many choices as the server gave, and one at least."""
        body = self.body(request)
        path = "/chat/completions" if "messages" in body else "/completions"
        try:
            content = self._client.post(path, body)
        except RejectedError as error:
            if "max_tokens" not in body or "max_completion_tokens" not in error.detail:
                raise
            self._limit_name = "max_completion_tokens"  # Reasoning models insist on it.
            return self.send(request)
        try:
            return _reply(json.loads(content))
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise ModelError(
                f"The server at {self._client.address} sent a reply that is not in OpenAI's "
                f"format: {self._client.quote(content.decode(errors='replace'))}."
            ) from error


def _reply(fields: Mapping[str, Any]) -> Reply:
    choices, usage = fields["choices"], fields.get("usage")
    usage = usage if isinstance(usage, dict) else {}
    parts = (usage.get("prompt_tokens") or 0) + (usage.get("completion_tokens") or 0)
    outputs, tokens = dict(enumerate(map(_output, choices))), usage.get("total_tokens") or parts
    return Reply(outputs, int(tokens), written=_written(choices[0].get("logprobs")))


def _output(choice: Mapping[str, Any]) -> Output:
    """A choice's text, followed by each tool call as `name(arguments)`. Reasoning is left out."""
    message = choice.get("message") or {"content": choice.get("text")}
    if choice.get("finish_reason") == "content_filter":
        return Output(missing="filtered")
    if message.get("refusal"):
        return Output(missing="refused")
    content = message.get("content") or ""
    parts = [content] if isinstance(content, str) else [part.get("text", "") for part in content]
    for call in message.get("tool_calls") or ():
        function = call.get("function") or {}
        arguments = function.get("arguments", "")
        shown = arguments if isinstance(arguments, str) else json.dumps(arguments)
        parts.append(f"{function.get('name')}({shown})")
    return Output.of("\n".join(filter(None, parts)))


def _written(logprobs: Any) -> tuple[WrittenToken, ...]:
    """Log-probabilities in the chat layout or the older one; none if absent or malformed."""
    try:
        if logprobs.get("content"):
            pairs = [
                (at["token"], {t["token"]: t["logprob"] for t in [at, *at.get("top_logprobs", [])]})
                for at in logprobs["content"]
            ]
        else:
            pairs = list(zip(logprobs["tokens"], logprobs["top_logprobs"], strict=True))
        return tuple(
            WrittenToken(str(text), {str(t): float(p) for t, p in top.items() if not math.isnan(p)})
            for text, top in pairs
        )
    except (AttributeError, KeyError, TypeError, ValueError):
        return ()
