"""What the wire formats share. Each writes a `Request`, and reads the server's `Reply`."""

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar

from butfor._core.logs.conversation import Api, without_none
from butfor._models.hosted.client import Client
from butfor._models.requests import Output, Reply, Request, WrittenToken

_NEVER_COPIED = (
    *("n", "best_of", "seed", "stream", "stream_options", "echo", "background"),
    "anthropic_version",
)
"""A logged request's own values for these would repeat one sample, or change the reply's shape."""


class Wire(ABC):
    api: ClassVar[Api]
    takes_choices: ClassVar[bool] = False
    takes_seed: ClassVar[bool] = False
    has_logprobs: ClassVar[bool] = True
    defaults: ClassVar[Mapping[str, Any]] = {}
    """Fields that override a logged request's, and give way to the generator's."""

    def __init__(self, client: Client) -> None:
        self._client, self.connection = client, client.connection

    @abstractmethod
    def body(self, request: Request) -> dict[str, Any]:
        """The JSON to send."""

    @abstractmethod
    def send(self, request: Request) -> Reply:
        """The reply, with as many choices as the server gave, and one at least."""

    def _merged(self, request: Request, fields: dict[str, Any]) -> dict[str, Any]:
        copied = {key: value for key, value in request.options.items() if key not in _NEVER_COPIED}
        return copied | without_none(fields)


def output_of(texts: Iterable[str], calls: Iterable[str], *, is_cut: bool) -> Output:
    """The answer's text, followed by each tool call on a line of its own."""
    text = Output.of("\n".join(filter(None, texts))).without_reasoning().content
    return Output.of("\n".join(filter(None, [text, *calls])), is_cut)


def call_text(call: Mapping[str, Any]) -> str:
    """A tool call of any format as `name(arguments)`. A provider's own tool goes by its type."""
    given = next((call[k] for k in ("arguments", "input", "action", "queries") if k in call), "")
    shown = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
    return f"{call.get('name') or call['type'].removesuffix('_call')}({shown})"


def tokens_used(reply: Mapping[str, Any], *names: str) -> int:
    usage = reply.get("usage") if isinstance(reply.get("usage"), dict) else None
    return int(usage.get("total_tokens") or sum(usage.get(n) or 0 for n in names)) if usage else 0


def listed_tokens(entries: Any) -> tuple[WrittenToken, ...]:
    """Log-probabilities as Chat Completions and Responses list them."""
    return written_tokens(
        lambda: [
            (at["token"], {t["token"]: t["logprob"] for t in [at, *at.get("top_logprobs", [])]})
            for at in entries
        ]
    )


def written_tokens(pairs: Callable[[], Iterable[tuple[Any, Any]]]) -> tuple[WrittenToken, ...]:
    """From each token and its alternatives; none if they are malformed."""
    try:
        return tuple(
            WrittenToken(str(text), {str(t): float(p) for t, p in top.items() if not math.isnan(p)})
            for text, top in pairs()
        )
    except (AttributeError, KeyError, TypeError, ValueError):
        return ()
