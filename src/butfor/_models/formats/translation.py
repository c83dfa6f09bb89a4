"""A prompt as the body of a request: as it is for its own API, and else translated."""

from typing import Any, NamedTuple

from butfor._core.errors import InputError
from butfor._core.logs.conversation import API_NAMES, Api, Other, without_none
from butfor._core.logs.fields import blocks_of
from butfor._core.logs.reading import conversation_of
from butfor._models.formats import anthropic, chat, responses
from butfor._models.formats.steps import UntranslatableError

_WRITERS = {"chat": chat.write, "responses": responses.write, "anthropic": anthropic.write}
_CLIENTS = {
    "chat": "OpenAIGenerator, or --api chat",
    "responses": "OpenAIGenerator(api='responses'), or --api responses",
    "anthropic": "AnthropicGenerator, or --api anthropic",
}
_NO_EFFECT = {
    *("model", "n", "seed", "stream", "stream_options", "user", "metadata", "store", "include"),
    *("service_tier", "logprobs", "top_logprobs", "prompt_cache_key", "safety_identifier"),
    *("anthropic_version", "cache_control", "background"),
}
"""Fields whose loss does not change what the model writes."""


class Translation(NamedTuple):
    body: dict[str, Any]
    is_as_logged: bool = True
    left_out: tuple[str, ...] = ()


def translated(prompt: Any, api: Api) -> Translation:
    """Of a list of messages or a logged request."""
    conversation = conversation_of(prompt)
    given = conversation.body.value
    if api in conversation.apis:
        listed = {"input" if api == "responses" else "messages": given}
        return Translation(dict(given) if isinstance(given, dict) else listed)
    settings = dict(conversation.settings)
    try:
        if conversation.is_completion:
            raise UntranslatableError("a text to continue")
        body = without_none(_WRITERS[api](conversation, settings))
    except UntranslatableError as error:
        own = [f" Use {_CLIENTS[name]}." for name in conversation.apis]
        raise InputError(
            f"The request holds {error}, which the {API_NAMES[api]} format cannot express."
            + (own[0] if own else " Remove it, or explain a function that sends the request.")
        ) from None
    lost = [name for name in (*settings, *conversation.extras) if name not in _NO_EFFECT]
    lost += ["earlier reasoning"] * any(isinstance(b, Other) for b in blocks_of(conversation))
    return Translation(body, False, tuple(lost))
