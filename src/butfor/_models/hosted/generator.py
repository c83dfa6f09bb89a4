"""The generators for hosted models."""

from collections.abc import Mapping
from typing import Any, cast

from butfor._core.errors import InputError, check_choice
from butfor._core.validation import NonNegativeFloat, PositiveInt, Probability, validate
from butfor._models.generator import Generator
from butfor._models.hosted.backend import HostedBackend
from butfor._models.hosted.client import Client
from butfor._models.hosted.completions import Completions
from butfor._models.hosted.connection import ANTHROPIC, OPENAI, Connection
from butfor._models.hosted.messages import Messages
from butfor._models.hosted.responses import Responses

_OPENAI_WIRES = {"chat": Completions, "responses": Responses}


class OpenAIGenerator(Generator):
    """A hosted model: OpenAI, vLLM, llama-server, Ollama, `transformers serve` and their like.

    Hand it to an explainer, or call it as `generator(prompt, seed=0)` for one output, which is
    None if the model gave none. A setting left as None comes from the logged request that is being
    explained, if any, and then from the server. A request that was logged in another format is
    translated. It needs the `openai` extra.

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
        api: "chat" for Chat Completions, or "responses" for the Responses API.
        headers: HTTP headers to add to every request. They are never saved or shown.
        client: Your own client from the `openai` package, such as an `AzureOpenAI`, in place of
            `base_url` and `api_key`. It may be async, and cannot go to workers.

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
        api: str = "chat",
        headers: Mapping[str, str] | None = None,
        client: Any = None,
    ) -> None:
        check_choice("api", api, _OPENAI_WIRES)
        if api == "responses" and not chat:
            raise InputError("The Responses API cannot continue a text. Use api='chat' for that.")
        validate("concurrency", concurrency, PositiveInt)
        fields = _fields(model, max_tokens, temperature, top_p, extra_body)
        connection = Connection(OPENAI, base_url, api_key, headers, client)
        wire = _OPENAI_WIRES[api](Client(connection, retries, timeout))
        super().__init__(HostedBackend(wire, fields, system, chat, concurrency), system)


class AnthropicGenerator(Generator):
    """A model behind Anthropic's Messages API: Claude, or a server that speaks the same format.

    Hand it to an explainer, or call it as `generator(prompt)` for one output, which is None if the
    model gave none. A setting left as None comes from the logged request that is being explained,
    if any, and then from the server. A request that was logged in another format is translated.
    The API takes no seed and gives no log-probabilities. It needs the `anthropic` extra.

    Args:
        model: The name that the server knows the model by.
        base_url: The server's address, with or without "/v1". By default it is the variable
            `ANTHROPIC_BASE_URL`, and then Anthropic's own.
        api_key: The key. By default it is the variable `ANTHROPIC_API_KEY`. It is never saved,
            shown or pickled, so workers read their own environment.
        system: A fixed text in front of every prompt's system text.
        max_tokens: The longest output. It is 256 if no logged request sets it either.
        temperature: The sampling temperature; 0 is greedy.
        top_p: Sample among the likeliest tokens that hold this much probability.
        extra_body: Fields to add to every request, such as `{"top_k": 40}`.
        concurrency: The most requests under way at once.
        retries: How many more times to try when the server is overloaded or unreachable, or its
            reply is cut off or holds an error.
        timeout: The most seconds that one whole reply may take.
        headers: HTTP headers to add to every request, such as "anthropic-beta". They are never
            saved or shown.
        client: Your own client from the `anthropic` package, in place of `base_url` and `api_key`.
            It may be async, and cannot go to workers.

    Raises:
        InputError: An argument is out of range, or `base_url` is not an address. The server is
            first contacted on use, and a fault there is a `ModelError`.

    Example:
        >>> from butfor import AnthropicGenerator, PromptExplainer, RegexScorer, Trait
        >>> generator = AnthropicGenerator("my-model", "http://127.0.0.1:8000")
        >>> explainer = PromptExplainer(generator, Trait(RegexScorer("(?i)sorry")))
        >>> question = {"role": "user", "content": "Can I have a refund?"}
        >>> logged = {"system": "Be curt.", "messages": [question], "max_tokens": 50}
        >>> explainer.most_cost(logged, max_samples=100).output_tokens
        5000
    """

    def __init__(
        self,
        model: str,
        base_url: str | None = None,
        api_key: str | None = None,
        *,
        system: str | None = None,
        max_tokens: int | None = None,
        temperature: float | None = None,
        top_p: float | None = None,
        extra_body: Mapping[str, Any] | None = None,
        concurrency: int = 8,
        retries: int = 5,
        timeout: float = 120,
        headers: Mapping[str, str] | None = None,
        client: Any = None,
    ) -> None:
        validate("concurrency", concurrency, PositiveInt)
        fields = _fields(model, max_tokens, temperature, top_p, extra_body)
        connection = Connection(ANTHROPIC, base_url, api_key, headers, client)
        wire = Messages(Client(connection, retries, timeout))
        super().__init__(HostedBackend(wire, fields, system, True, concurrency), system)


HostedGenerator = OpenAIGenerator | AnthropicGenerator


def hosted_backend(generator: HostedGenerator) -> HostedBackend:
    return cast(HostedBackend, generator._backend)


def _fields(
    model: str,
    max_tokens: int | None,
    temperature: float | None,
    top_p: float | None,
    extra_body: Mapping[str, Any] | None,
) -> dict[str, Any]:
    if not isinstance(model, str) or not model:
        raise InputError(f"The model must be the name that the server knows, not {model!r}.")
    validate("max_tokens", max_tokens, PositiveInt | None)
    validate("temperature", temperature, NonNegativeFloat | None)
    validate("top_p", top_p, Probability | None)
    decoding = {"max_tokens": max_tokens, "temperature": temperature, "top_p": top_p}
    given = {name: value for name, value in decoding.items() if value is not None}
    return {"model": model, **given, **(extra_body or {})}
