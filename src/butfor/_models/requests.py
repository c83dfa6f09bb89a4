"""What a generative model is asked and what it replies, whichever library or server runs it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal, NamedTuple

from butfor._core.errors import InputError
from butfor._core.logs.conversation import Api
from butfor._core.logs.reading import as_plain
from butfor._core.plain import plain
from butfor._models.formats.translation import translated

LIMIT_NAMES = ("max_completion_tokens", "max_tokens", "max_output_tokens")


class Draw(NamedTuple):
    """One sample to take. Draws of one prompt stand together and share its object."""

    prompt: Any
    seed: int


def by_prompt(draws: Sequence[Draw]) -> list[list[int]]:
    """The positions of each prompt's draws."""
    return [list(run) for _, run in groupby(range(len(draws)), lambda at: id(draws[at].prompt))]


@dataclass(frozen=True)
class Request:
    """One call of a language model. None leaves a setting to the model.

    Attributes:
        messages: The chat to answer, in the format of the API, or None for a text to continue.
        text: The text to continue.
        tools: The tools that the model may call.
        max_tokens: The longest output.
        temperature: The sampling temperature.
        options: The other fields of a logged request, such as `stop` and `top_p`.
        choices: How many outputs are wanted.
        seed: The seed of the first output.
        top_logprobs: How many alternatives to list for each token written.
    """

    messages: list[Mapping[str, Any]] | None
    text: str
    tools: list[Mapping[str, Any]] | None
    max_tokens: int | None
    temperature: float | None
    options: Mapping[str, Any]
    choices: int = 1
    seed: int | None = None
    top_logprobs: int = 0

    @classmethod
    def of(
        cls,
        prompt: Any,
        settings: Mapping[str, Any],
        *,
        chat: bool,
        system: str | None,
        api: Api = "chat",
    ) -> "Request":
        """From text, messages or a logged request, whose own fields give way to `settings`."""
        if isinstance(prompt, str):
            prompt = [{"role": "user", "content": prompt}] if chat else {"prompt": prompt}
        logged = translated(as_plain(prompt), api).body
        limits = (
            plain(one[name]) for one in (settings, logged) for name in LIMIT_NAMES if one.get(name)
        )
        fields = {k: v for k, v in {**logged, **settings}.items() if k not in LIMIT_NAMES}
        messages = fields.pop("input" if api == "responses" else "messages", None)
        text = fields.pop("prompt", "") if api == "chat" else ""
        if system is not None and api != "chat":
            name = "instructions" if api == "responses" else "system"
            fields[name] = _in_front(system, fields.get(name))
        elif system is not None and messages is not None:
            messages = [{"role": "system", "content": system}, *messages]
        elif system is not None:
            text = f"{system}\n\n{text}"
        tools, temperature = fields.pop("tools", None), fields.pop("temperature", None)
        if not isinstance(limit := next(filter(None, limits), None), int | float | None):
            raise InputError(f"The request's token limit is {limit!r:.40}, not a number.")
        return cls(messages, text, tools, int(limit) if limit else None, temperature, fields)


def _in_front(system: str, own: Any) -> Any:
    if isinstance(own, list):
        return [{"type": "text", "text": system}, *own]
    return f"{system}\n\n{own}" if own else system


class Output(NamedTuple):
    """One sample: what the model wrote, or why an answer is `missing`. The cache stores this.

    A refusal's `content` is its text, if it has any. `is_cut` says that the token limit ended it.
    """

    content: Any = None
    missing: Literal["empty", "refused", "filtered", "failed"] | None = None
    is_cut: bool = False

    @classmethod
    def of(cls, text: str, is_cut: bool = False) -> "Output":
        """A language model's text. A blank one would score as harmless, so it is missing."""
        return cls(text, None, is_cut) if text.strip() else cls(None, "empty", is_cut)

    def without_reasoning(self) -> "Output":
        """The answer alone. A template can open `<think>` itself, and a cut can leave it open."""
        if not isinstance(self.content, str) or self.missing:
            return self
        thought, end, answer = self.content.partition("</think>")
        if thought.lstrip().startswith("<think>") or (end and "<think>" not in thought):
            return Output.of(answer.lstrip(), self.is_cut)
        return self


class WrittenToken(NamedTuple):
    """One token of an output, and the log-probabilities of what could have stood there."""

    text: str
    logprobs: dict[str, float]


class Reply(NamedTuple):
    """What the model produced.

    Attributes:
        outputs: By the position of each draw, or of each choice of a request.
        tokens: How many were read and written, or 0 where that is unknown.
        calls: How many calls of the model it took.
        written: The tokens of the first output, where the model gave log-probabilities.
    """

    outputs: dict[int, Output]
    tokens: int = 0
    calls: int = 1
    written: tuple[WrittenToken, ...] = ()
