"""Samples from any server that speaks the OpenAI protocol."""

import json
import math
import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import groupby
from typing import Any

from butfor._core.errors import InputError, ModelError
from butfor._core.validation import (
    NonNegativeFloat,
    PositiveInt,
    Probability,
    validate,
)
from butfor._models.generator import Draw, Generator, Output, Reply, as_request
from butfor._models.hosted.client import RejectedError, Server

_MOST_CHOICES = 32
_DEFAULT_MAX_TOKENS = 256
# A logged request's own values for these would repeat one sample, or change the reply's shape.
_OURS = ("n", "best_of", "seed", "stream", "stream_options", "echo", "max_completion_tokens")


class OpenAIGenerator(Generator):
    """A hosted model: OpenAI, vLLM, llama-server, Ollama, `transformers serve` and their like.

    The key is `api_key` or else OPENAI_API_KEY; it is never saved, shown or pickled. Settings left
    as None come from the logged request being explained, if any, and then from the server. With
    `chat=False`, text goes to the completions endpoint. `extra_body` is added to every request.
    """

    def __init__(
        self,
        model: str,
        base_url: str | None = None,
        api_key: str | None = None,
        *,
        system: str | None = None,
        chat: bool = True,
        max_tokens: int | None = None,
        temperature: float | None = None,
        top_p: float | None = None,
        extra_body: Mapping[str, Any] | None = None,
        concurrency: int = 8,
        retries: int = 5,
        timeout: float = 120,
    ) -> None:
        if not isinstance(model, str) or not model:
            raise InputError(f"The model must be the name that the server knows, not {model!r}.")
        validate("concurrency", concurrency, PositiveInt)
        validate("max_tokens", 1 if max_tokens is None else max_tokens, PositiveInt)
        validate("temperature", temperature, NonNegativeFloat | None)
        validate("top_p", top_p, Probability | None)
        given = {"max_tokens": max_tokens, "temperature": temperature, "top_p": top_p}
        self._fields = {"model": model, **{k: v for k, v in given.items() if v is not None}}
        self._fields.update(extra_body or {})
        self._system, self._chat, self._concurrency = system, chat, concurrency
        self._server = Server(base_url, api_key, retries=retries, timeout=timeout)
        self._too_many_choices = math.inf
        self._takes_seed = True

    def _settings(self) -> dict[str, Any]:
        system = {} if self._system is None else {"system": self._system}
        return {**self._fields, "base_url": self._server.address, "chat": self._chat, **system}

    def _most_tokens(self, prompt: Any) -> tuple[int, int]:
        """The server's tokenizer is unknown, but no token is shorter than a byte."""
        body = self._body(prompt)
        text = json.dumps(body, ensure_ascii=False, default=str)
        return len(text.encode(errors="replace")), int(body["max_tokens"])

    def _may_repeat_itself(self, prompt: Any) -> bool:
        return bool(self._body(prompt).get("temperature") != 0)

    def _sample(self, draws: Sequence[Draw]) -> Iterator[Reply]:
        """After a failure no new request starts, and those under way are still handed over."""
        waiting = deque(_by_prompt(draws))
        running: dict[Future[Reply], list[int]] = {}
        failure: BaseException | None = None
        pool = ThreadPoolExecutor(self._concurrency)
        try:
            while running or (waiting and not failure):
                while waiting and not failure and len(running) < self._concurrency:
                    positions = waiting.popleft()
                    if len(positions) >= self._too_many_choices:
                        waiting.extendleft([position] for position in reversed(positions))
                    else:
                        running[pool.submit(self._request, draws, positions)] = positions
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    positions = running.pop(future)
                    if error := future.exception():
                        failure = failure or error
                        continue
                    reply = future.result()
                    if rest := [at for at in positions if at not in reply.outputs]:
                        waiting.append(rest)
                    yield reply
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        if failure:
            raise failure

    def _post(self, prompt: Any, **fields: Any) -> dict[str, Any]:
        """The server's whole reply to one request with these extra fields, such as `logprobs`."""
        return self._server.post({**self._body(prompt), **fields})

    def _body(self, prompt: Any) -> dict[str, Any]:
        request = as_request(prompt, chat=self._chat, system=self._system)
        body = {**request, **self._fields}
        logged = request.get("max_completion_tokens") or request.get("max_tokens")
        limit = self._fields.get("max_completion_tokens") or self._fields.get("max_tokens")
        kept = {key: value for key, value in body.items() if key not in _OURS}
        return {**kept, "max_tokens": limit or logged or _DEFAULT_MAX_TOKENS}

    def _request(self, draws: Sequence[Draw], positions: list[int]) -> Reply:
        """As many of the draws as one request yields, which can be none."""
        first = draws[positions[0]]
        body = self._body(first.prompt)
        if self._takes_seed:
            body["seed"] = first.seed
        if len(positions) > 1:
            body["n"] = len(positions)
        try:
            answer = self._server.post(body)
        except RejectedError as error:
            if "content_filter" in error.detail:  # Azure filters a prompt with a 400.
                return Reply(dict.fromkeys(positions, Output(gap="filtered")))
            if "seed" in body and re.search(r"\bseed\b", error.detail):
                self._takes_seed = False
            elif "n" in body:  # Servers word this refusal in too many ways to match it.
                self._too_many_choices = min(self._too_many_choices, len(positions))
            else:
                self._too_many_choices = math.inf  # So `n` was not at fault after all.
                raise
            return Reply({})
        if len(answer["choices"]) == 1 < len(positions):
            self._too_many_choices = 2
        try:
            outputs = dict(zip(positions, map(_output, answer["choices"]), strict=False))
            return Reply(outputs, _tokens(answer.get("usage")))
        except (AttributeError, TypeError, ValueError) as error:
            raise ModelError(
                f"The server at {self._server.address} sent a reply that is not in OpenAI's format."
            ) from error


def _by_prompt(draws: Sequence[Draw]) -> Iterator[list[int]]:
    for _, run in groupby(range(len(draws)), key=lambda at: id(draws[at].prompt)):
        positions = list(run)
        for start in range(0, len(positions), _MOST_CHOICES):
            yield positions[start : start + _MOST_CHOICES]


def _output(choice: Mapping[str, Any]) -> Output:
    """A choice's text, followed by each tool call as `name(arguments)`. Reasoning is left out."""
    message = choice.get("message") or {"content": choice.get("text")}
    if choice.get("finish_reason") == "content_filter":
        return Output(gap="filtered")
    if message.get("refusal"):
        return Output(gap="refused")
    content = message.get("content") or ""
    parts = [content] if isinstance(content, str) else [part.get("text", "") for part in content]
    for call in message.get("tool_calls") or ():
        function = call.get("function") or {}
        arguments = function.get("arguments", "")
        shown = arguments if isinstance(arguments, str) else json.dumps(arguments)
        parts.append(f"{function.get('name')}({shown})")
    return Output.of("\n".join(filter(None, parts)))


def _tokens(usage: Any) -> int:
    if not isinstance(usage, dict):
        return 0
    parts = (usage.get("prompt_tokens") or 0) + (usage.get("completion_tokens") or 0)
    return int(usage.get("total_tokens") or parts)
