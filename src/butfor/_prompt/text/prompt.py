"""A prompt as segments of editable text: plain text, chat messages or a logged request."""

import copy
from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import Any, NamedTuple

from butfor._core.errors import InputError
from butfor._core.plain import plain


class Segment(NamedTuple):
    """One string of a prompt. A message with a list of contents has one for each text in it."""

    text: str
    path: tuple[str | int, ...]
    """The keys that lead from the prompt to the string."""
    message: int | None = None
    role: str | None = None
    offset: int = 0
    """Where it starts in its message's texts, joined."""


class Part(NamedTuple):
    """A span of one segment: the smallest thing that a search masks."""

    segment: int
    start: int
    end: int

    def covers(self, other: "Part") -> bool:
        return self.segment == other.segment and self.start <= other.start <= other.end <= self.end

    def overlaps(self, other: "Part") -> bool:
        return self.segment == other.segment and self.start < other.end and other.start < self.end


class Prompt:
    """Edits never touch anything but the texts: roles, tools, images and settings are kept."""

    def __init__(self, prompt: Any) -> None:
        self.original = as_plain(prompt)
        self.segments = _segments(self.original)
        if not any(segment.text.strip() for segment in self.segments):
            raise InputError("The prompt is empty. Give some text to explain.")

    def text_of(self, part: Part) -> str:
        return self.segments[part.segment].text[part.start : part.end]

    def edited(self, replacements: Iterable[tuple[Part, str]]) -> Any:
        """A copy in the original's shape, with each span replaced. Spans must not overlap."""
        holder = [copy.deepcopy(self.original)]
        for index, spans in groupby(sorted(replacements), key=lambda pair: pair[0].segment):
            segment, texts, reached = self.segments[index], list[str](), 0
            for (_, start, end), text in spans:
                texts += [segment.text[reached:start], text]
                reached = end
            parent: Any = holder
            last: str | int = 0
            for key in segment.path:
                parent, last = parent[last], key
            parent[last] = "".join(texts) + segment.text[reached:]
        return holder[0]


def as_plain(prompt: Any) -> Any:
    """A copy as plain data. A chat history often holds the `openai` client's own messages."""
    if hasattr(prompt, "model_dump"):
        return plain(prompt.model_dump(exclude_none=True))
    if isinstance(prompt, Mapping):
        return {key: as_plain(value) for key, value in prompt.items()}
    if isinstance(prompt, list | tuple):
        return [as_plain(item) for item in prompt]
    if prompt is None or isinstance(prompt, str | int | float) or hasattr(prompt, "tolist"):
        return plain(prompt)
    raise InputError(
        f"A prompt is text, chat messages or a request, and cannot hold a {type(prompt).__name__}."
    )


def _segments(prompt: Any) -> list[Segment]:
    if isinstance(prompt, str):
        return [Segment(prompt, ())]
    if isinstance(prompt, list):
        return _of_messages(prompt, ())
    if isinstance(prompt, dict) and isinstance(prompt.get("messages"), list):
        return _of_messages(prompt["messages"], ("messages",))
    if isinstance(prompt, dict) and isinstance(prompt.get("prompt"), str):
        return [Segment(prompt["prompt"], ("prompt",))]
    raise InputError(
        'A prompt is text, a list of chat messages, or a request with "messages" or "prompt", '
        f"not {prompt!r:.60}."
    )


def _of_messages(messages: list[Any], root: tuple[str, ...]) -> list[Segment]:
    segments = []
    for index, message in enumerate(messages):
        if not isinstance(message, dict) or not isinstance(message.get("role"), str):
            raise InputError(
                f'Message {index} is {message!r:.60}, not {{"role": ..., "content": ...}}. '
                "For several prompts, use explain_many."
            )
        offset = 0
        for keys, text in _texts(message.get("content"), index):
            path = (*root, index, "content", *keys)
            segments.append(Segment(text, path, index, message["role"], offset))
            offset += len(text)
    return segments


def _texts(content: Any, index: int) -> list[tuple[tuple[str | int, ...], str]]:
    if content is None or isinstance(content, str):
        return [] if content is None else [((), content)]
    if isinstance(content, list) and all(
        isinstance(item, dict) and isinstance(item.get("text", ""), str) for item in content
    ):
        return [((at, "text"), item["text"]) for at, item in enumerate(content) if "text" in item]
    raise InputError(f"The content of message {index} is {content!r:.60}, not text or text parts.")
