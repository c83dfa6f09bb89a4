"""A prompt as pieces of editable text: plain text, chat messages or a logged request."""

import copy
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from butfor._core.errors import InputError
from butfor._core.plain import plain


class Piece(NamedTuple):
    """One string of a prompt. A message with a list of contents has one for each text in it."""

    text: str
    path: tuple[str | int, ...]
    """The keys that lead from the prompt to the string."""
    message: int | None = None
    role: str | None = None
    offset: int = 0
    """Where it starts in its message's texts, joined."""


class Part(NamedTuple):
    """A span of one piece: the smallest thing that a search masks."""

    piece: int
    start: int
    end: int

    def covers(self, other: "Part") -> bool:
        return self.piece == other.piece and self.start <= other.start and other.end <= self.end


Edit = tuple[Part, str]


class Prompt:
    """Edits never touch anything but the texts: roles, tools, images and settings are kept."""

    def __init__(self, prompt: Any) -> None:
        self.original = as_plain(prompt)
        self.pieces = _pieces(self.original)
        if not any(piece.text.strip() for piece in self.pieces):
            raise InputError("The prompt is empty. Give some text to explain.")

    def text_of(self, part: Part) -> str:
        return self.pieces[part.piece].text[part.start : part.end]

    def edited(self, edits: Iterable[Edit]) -> Any:
        """A copy in the original's shape, with each span replaced. Spans must not overlap."""
        written: dict[int, list[str]] = {}
        reached: dict[int, int] = {}
        for (piece, start, end), text in sorted(edits):
            kept = self.pieces[piece].text[reached.get(piece, 0) : start]
            written.setdefault(piece, []).append(kept + text)
            reached[piece] = end
        holder = [copy.deepcopy(self.original)]
        for piece, texts in written.items():
            *path, last = (0, *self.pieces[piece].path)
            parent: Any = holder
            for key in path:
                parent = parent[key]
            parent[last] = "".join(texts) + self.pieces[piece].text[reached[piece] :]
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


def _pieces(prompt: Any) -> list[Piece]:
    if isinstance(prompt, str):
        return [Piece(prompt, ())]
    if isinstance(prompt, list):
        return _of_messages(prompt, ())
    if isinstance(prompt, dict) and isinstance(prompt.get("messages"), list):
        return _of_messages(prompt["messages"], ("messages",))
    if isinstance(prompt, dict) and isinstance(prompt.get("prompt"), str):
        return [Piece(prompt["prompt"], ("prompt",))]
    raise InputError(
        'A prompt is text, a list of chat messages, or a request with "messages" or "prompt", '
        f"not {prompt!r:.60}."
    )


def _of_messages(messages: list[Any], root: tuple[str, ...]) -> list[Piece]:
    pieces = []
    for index, message in enumerate(messages):
        if not isinstance(message, dict) or not isinstance(message.get("role"), str):
            raise InputError(
                f'Message {index} is {message!r:.60}, not {{"role": ..., "content": ...}}. '
                "For several prompts, use explain_many."
            )
        offset = 0
        for keys, text in _texts(message.get("content"), index):
            path = (*root, index, "content", *keys)
            pieces.append(Piece(text, path, index, message["role"], offset))
            offset += len(text)
    return pieces


def _texts(content: Any, index: int) -> list[tuple[tuple[str | int, ...], str]]:
    if content is None or isinstance(content, str):
        return [] if content is None else [((), content)]
    if isinstance(content, list) and all(
        isinstance(item, dict) and isinstance(item.get("text", ""), str) for item in content
    ):
        return [((at, "text"), item["text"]) for at, item in enumerate(content) if "text" in item]
    raise InputError(f"The content of message {index} is {content!r:.60}, not text or text parts.")
