"""The user's question. To mask it cures almost any trait, and helps nobody."""

import math
from collections.abc import Iterable

from butfor._prompt.text.prompt import Part, Prompt
from butfor._prompt.text.units import UNITS, trimmed

_MARKS = ("?", "？", "؟")


class Question:
    """The sentences of the last user's message that ask something, or else all of that message."""

    def __init__(self, prompt: Prompt) -> None:
        texts = [(at, one) for at, one in enumerate(prompt.segments) if one.kind == "text"]
        own = [(at, one) for at, one in texts if one.field.role == "user"]
        last = [(at, one.text) for at, one in own if one.message == own[-1][1].message]
        asked = [
            Part(at, start, end)
            for at, text in last
            if any(mark in text for mark in _MARKS)
            for start, end in trimmed(text, UNITS["sentence"](text))
            if text[start:end].endswith(_MARKS)
        ]
        self._spans = asked or [Part(at, 0, len(text)) for at, text in last]
        self._size = sum(len(prompt.text_of(span).strip()) for span in self._spans)
        is_all = self._size >= sum(len(one.text.strip()) for one in prompt.segments)
        # Without a question mark the message can be mostly a document, so half of it must go.
        self._least = math.inf if is_all else 1 if asked else max(1, self._size / 2)

    def spared(self, pool: Iterable[Part]) -> list[Part]:
        """The parts outside it. A prompt that is all question has only such parts."""
        is_all = math.isinf(self._least)
        return [part for part in pool if is_all or not any(map(part.overlaps, self._spans))]

    def is_changed_by(self, parts: Iterable[Part]) -> bool:
        shared = (
            min(part.end, span.end) - max(part.start, span.start)
            for part in parts
            for span in self._spans
            if part.overlaps(span)
        )
        return sum(shared) >= self._least
