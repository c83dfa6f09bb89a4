"""OpenAI's Chat Completions format, and the older Completions for a text to continue."""

from collections.abc import Mapping
from typing import Any

from butfor._models.hosted.client import RejectedError
from butfor._models.hosted.wire import (
    Wire,
    call_text,
    listed_tokens,
    output_of,
    tokens_used,
    written_tokens,
)
from butfor._models.requests import Output, Reply, Request, WrittenToken


class Completions(Wire):
    api = "chat"
    takes_choices = takes_seed = True
    _limit_name = "max_tokens"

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
        return self._merged(request, fields)

    def send(self, request: Request) -> Reply:
        body = self.body(request)
        path = "/chat/completions" if "messages" in body else "/completions"
        try:
            return self._client.ask(path, body, _reply)
        except RejectedError as error:
            if "max_tokens" not in body or "max_completion_tokens" not in error.detail:
                raise
            self._limit_name = "max_completion_tokens"  # Reasoning models insist on it.
            return self.send(request)


def _reply(fields: Mapping[str, Any]) -> Reply:
    choices, tokens = fields["choices"], tokens_used(fields, "prompt_tokens", "completion_tokens")
    outputs = dict(enumerate(map(_output, choices)))
    return Reply(outputs, tokens, written=_written(choices[0].get("logprobs")))


def _output(choice: Mapping[str, Any]) -> Output:
    message = choice.get("message") or {"content": choice.get("text")}
    if choice.get("finish_reason") == "content_filter":
        return Output(missing="filtered")
    content = message.get("content") or ""
    parts = [{"text": content}] if isinstance(content, str) else content
    if refusal := "".join(part.get("refusal") or "" for part in [message, *parts]):
        return Output(refusal, "refused")
    texts = [part.get("text", "") for part in parts if part.get("type") != "reasoning"]
    called = [
        call.get("function") or call.get("custom") for call in message.get("tool_calls") or ()
    ]
    calls = map(call_text, filter(None, called or [message.get("function_call")]))
    return output_of(texts, calls, is_cut=choice.get("finish_reason") == "length")


def _written(logprobs: Any) -> tuple[WrittenToken, ...]:
    """Log-probabilities in the chat layout or the older one."""
    if not isinstance(logprobs, dict):
        return ()
    if logprobs.get("content"):
        return listed_tokens(logprobs["content"])
    return written_tokens(lambda: zip(logprobs["tokens"], logprobs["top_logprobs"], strict=True))
