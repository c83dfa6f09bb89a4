"""A request as the token ids that a local model reads."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from butfor._core.errors import InputError
from butfor._models.errors import reported_as
from butfor._models.requests import Request

# Unicode reserves these two for internal use, so no template or honest text holds them.
_OPEN, _CLOSE = "\ufdd0", "\ufdd1"


def encode(tokenizer: Any, request: Request) -> tuple[int, ...]:
    """The ids of a request, with one start token at most."""
    if request.messages is not None:
        return _encode_chat(tokenizer, request)
    text, start = request.text, tokenizer.bos_token
    adds_start = not (start and text.startswith(start))
    ids = tokenizer.encode(text, add_special_tokens=adds_start, verbose=False)
    # Deleting every part leaves no text, and a model needs one token to go on from.
    return tuple(ids) or (tokenizer.bos_token_id if start else tokenizer.eos_token_id,)


def _encode_chat(tokenizer: Any, request: Request) -> tuple[int, ...]:
    """A control token typed in a message is encoded as text: it cannot end the turn."""
    if not getattr(tokenizer, "chat_template", None):
        raise InputError("This model has no chat template. Pass text, or use a chat model.")
    controls = [token.content for token in tokenizer.added_tokens_decoder.values() if token.special]
    knows_developers = "developer" in str(tokenizer.chat_template)
    messages = [_as_served(one, controls, knows_developers) for one in request.messages or ()]
    variables = dict(request.options.get("chat_template_kwargs") or {})
    if effort := request.options.get("reasoning_effort"):
        variables.setdefault("reasoning_effort", effort)
    fixed = {"tools": request.tools, "add_generation_prompt": True, "tokenize": False}
    with reported_as(InputError, "The chat template"):
        # A log's own template would be code from a file, so only variables are passed on.
        text = tokenizer.apply_chat_template(
            messages, **variables | fixed | {"chat_template": None}
        )
    ids, ids_of = [], partial(tokenizer.encode, add_special_tokens=False, verbose=False)
    for position, piece in enumerate(re.split(f"{_OPEN}(\\d+){_CLOSE}", text)):
        if position % 2:
            ids += ids_of(controls[int(piece)], split_special_tokens=True)
        else:
            ids += ids_of(piece)
    return tuple(ids)


def _as_served(
    message: Mapping[str, Any], controls: list[str], knows_developers: bool
) -> dict[str, Any]:
    """A message as a server hands it to the template, which drops a role that it does not know."""
    served = {**message, "content": _hide(_text_of(message.get("content")), controls)}
    if served["role"] == "developer" and not knows_developers:
        served["role"] = "system"
    if served.get("tool_calls"):
        served["tool_calls"] = [_parsed(call, controls) for call in served["tool_calls"]]
    return served


def _parsed(call: Mapping[str, Any], controls: list[str]) -> Mapping[str, Any]:
    """Templates write a call's arguments as JSON, and would encode a string a second time."""
    function = call.get("function") or {}
    if not isinstance(arguments := function.get("arguments"), str):
        return call
    arguments = _hide(arguments, controls)
    with suppress(ValueError):
        arguments = json.loads(arguments or "{}")
    return {**call, "function": {**function, "arguments": arguments}}


def _hide(text: str, controls: list[str]) -> str:
    text = text.replace(_OPEN, "")
    for number, control in enumerate(controls):
        text = text.replace(control, f"{_OPEN}{number}{_CLOSE}")
    return text


def _text_of(content: Any) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    if other := [part.get("type") for part in content if "text" not in part]:
        raise InputError(f"A local model reads only text, and a message holds {other[0]!r}.")
    return "\n".join(part["text"] for part in content)
