"""Samples from any server that speaks the OpenAI protocol."""

import json
import math
import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace
from functools import partial
from typing import Any, cast

from butfor._core.deadlines import in_background
from butfor._core.errors import InputError
from butfor._core.validation import NonNegativeFloat, PositiveInt, Probability, validate
from butfor._models.generator import Generator, GeneratorBackend
from butfor._models.hosted.client import Client, RejectedError
from butfor._models.hosted.completions import Completions
from butfor._models.requests import Draw, Output, Reply, Request, by_prompt

_MOST_CHOICES = 32
"""One request reads its prompt once for all its choices, but a failure also loses them all."""
_DEFAULT_MAX_TOKENS = 256
"""Without some limit, a run's cost would have no ceiling."""


class OpenAIGenerator(Generator):
    """A hosted model: OpenAI, vLLM, llama-server, Ollama, `transformers serve` and their like.

    Hand it to an explainer, or call it as `generator(prompt, seed=0)` for one output, which is
    None if the model gave none. A setting left as None comes from the logged request that is being
    explained, if any, and then from the server. It needs the `openai` extra.

    Args:
        model: The name that the server knows the model by.
        base_url: The server's address, which usually ends in "/v1". By default it is the variable
            `OPENAI_BASE_URL`, and then OpenAI's own.
        api_key: The key. By default it is the variable `OPENAI_API_KEY`. It is never saved, shown
            or pickled, so workers read their own environment.
        system: A fixed system message in front of every prompt.
        chat: Whether text is sent as a user's message. With False, the model continues it.
        max_tokens: The longest output. It is 256 if no logged request sets it either.
        temperature: The sampling temperature; 0 is greedy.
        top_p: Sample among the likeliest tokens that hold this much probability.
        extra_body: Fields to add to every request, such as `{"top_k": 40}`.
        concurrency: The most requests under way at once.
        retries: How many more times to try when the server is overloaded or unreachable, or its
            reply is cut off or holds an error.
        timeout: The most seconds that one whole reply may take.

    Raises:
        InputError: An argument is out of range, or `base_url` is not an address. The server is
            first contacted on use, and a fault there is a `ModelError`.

    Example:
        >>> from butfor import OpenAIGenerator, PromptExplainer, RegexScorer, Trait
        >>> generator = OpenAIGenerator("my-model", "http://127.0.0.1:8000/v1", max_tokens=50)
        >>> explainer = PromptExplainer(generator, Trait(RegexScorer("(?i)sorry")))
        >>> explainer.most_cost("Can I have a refund?", max_samples=100)
        Cost(samples=100, input_tokens=10600, output_tokens=5000)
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
        validate("max_tokens", max_tokens, PositiveInt | None)
        validate("temperature", temperature, NonNegativeFloat | None)
        validate("top_p", top_p, Probability | None)
        decoding = {"max_tokens": max_tokens, "temperature": temperature, "top_p": top_p}
        given = {name: value for name, value in decoding.items() if value is not None}
        fields = {"model": model, **given, **(extra_body or {})}
        client = Client(base_url, api_key, retries, timeout)
        super().__init__(HostedBackend(client, fields, system, chat, concurrency), system)


class HostedBackend(GeneratorBackend):
    """Gives samples, and also answers single requests: `send(request(prompt))`."""

    def __init__(
        self, client: Client, fields: dict[str, Any], system: str | None, chat: bool, workers: int
    ) -> None:
        self.settings = {**fields, "base_url": client.address, "chat": chat}
        self.settings |= {} if system is None else {"system": system}
        self.concurrency, self._fields, self._system, self._chat = workers, fields, system, chat
        self._format, self._routing = Completions(client), client.routing
        self._too_many_choices, self._takes_seed = math.inf, True

    def identity(self) -> object:
        return self._routing or None

    def request(self, prompt: Any) -> Request:
        """The request for one output of the prompt, with the generator's settings."""
        request = Request.of(prompt, self._fields, chat=self._chat, system=self._system)
        return replace(request, max_tokens=request.max_tokens or _DEFAULT_MAX_TOKENS)

    def send(self, request: Request) -> Reply:
        """One call of the server. Raises `RejectedError` if it finds the request invalid."""
        return self._format.send(request)

    def most_tokens(self, prompt: Any) -> tuple[int, int]:
        """The server's tokenizer is unknown, but no token is shorter than a byte."""
        request = self.request(prompt)
        text = json.dumps(self._format.body(request), ensure_ascii=False, default=str)
        return len(text.encode(errors="replace")), int(request.max_tokens or 0)

    def may_repeat_itself(self, prompt: Any) -> bool:
        return self.request(prompt).temperature != 0

    def sample(self, draws: Sequence[Draw]) -> Iterator[Reply]:
        """After a failure no new request starts, and those under way are still handed over."""
        size = _MOST_CHOICES
        waiting = deque(p[i : i + size] for p in by_prompt(draws) for i in range(0, len(p), size))
        running: dict[Future[Reply], list[int]] = {}
        failure: BaseException | None = None
        while running or (waiting and not failure):
            while waiting and not failure and len(running) < self.concurrency:
                positions = waiting.popleft()
                if len(positions) >= self._too_many_choices:
                    waiting.extendleft([position] for position in reversed(positions))
                else:
                    draw = partial(self._draw, draws[positions[0]], positions)
                    running[in_background(draw)] = positions
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                positions = running.pop(future)
                if error := future.exception():
                    failure = failure or error
                    continue
                reply = future.result()
                if rest := [at for at in positions if at not in reply.outputs]:
                    waiting.append(rest)
                yield reply
        if failure:
            raise failure

    def _draw(self, first: Draw, positions: list[int]) -> Reply:
        """As many of these draws of one prompt as one request yields, which can be none."""
        seed, count = first.seed if self._takes_seed else None, len(positions)
        try:
            reply = self.send(replace(self.request(first.prompt), choices=count, seed=seed))
        except RejectedError as error:
            if "content_filter" in error.detail:  # Azure filters a prompt with a 400.
                return Reply(dict.fromkeys(positions, Output(missing="filtered")))
            if seed is not None and re.search(r"\bseed\b", error.detail):
                self._takes_seed = False
            elif count > 1:  # Servers word this rejection in too many ways to match it.
                self._too_many_choices = min(self._too_many_choices, count)
            else:
                self._too_many_choices = math.inf  # So `n` was not at fault after all.
                raise
            return Reply({})
        if len(reply.outputs) == 1 < count:
            self._too_many_choices = 2
        return Reply(dict(zip(positions, reply.outputs.values(), strict=False)), reply.tokens)


def hosted_backend(generator: OpenAIGenerator) -> HostedBackend:
    return cast(HostedBackend, generator._backend)
