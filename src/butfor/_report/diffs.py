"""An edited text, or edited chat messages, as marked pieces."""

from collections.abc import Iterable
from typing import Any

from butfor._core.results import TextChange

Piece = tuple[str, str]
"""Some text, marked "", "name", "before" or "after"."""


def texts_of(original: Any) -> list[tuple[str | None, str]]:
    """The role and text of each message of a prompt; a plain text has no role."""
    messages = (
        original.get("messages", original.get("prompt")) if type(original) is dict else original
    )
    if not isinstance(messages, list) or not all(isinstance(m, dict) for m in messages):
        return [(None, str(original if messages is None else messages))]
    return [(str(message.get("role")), _text(message.get("content"))) for message in messages]


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(str(part.get("text", "")) for part in content if isinstance(part, dict))
    return str(content or "")


def marked(original: Any, changes: Iterable[object], context: int) -> list[Piece]:
    """The changed messages, with at most `context` characters on either side of each change."""
    spans = [change for change in changes if isinstance(change, TextChange)]
    pieces: list[Piece] = []
    for index, (role, text) in enumerate(texts_of(original)):
        own = sorted((s for s in spans if (s.message or 0) == index), key=lambda s: s.start)
        if not own:
            continue
        if role is not None:
            pieces.append((f"{' ' if pieces else ''}{role}: ", "name"))
        position = 0
        for span in own:
            lead = 0 if span is own[0] else context
            pieces.append((_trimmed(text[position : span.start], lead, context), ""))
            pieces += [(span.before, "before"), (span.after, "after")]
            position = span.end
        pieces.append((_trimmed(text[position:], context, 0), ""))
    return [piece for piece in pieces if piece[0]]


def _trimmed(text: str, head: int, tail: int) -> str:
    return text if len(text) <= head + tail + 10 else f"{text[:head]}…{text[len(text) - tail :]}"
