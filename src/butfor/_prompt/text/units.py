"""Ways to cut a text into spans. Each is a function from a text to `(start, end)` pairs."""

import re
from collections.abc import Callable, Iterable

from butfor._core.words import between, sentence_spans

Span = tuple[int, int]
Splitter = Callable[[str], Iterable[Span]]

# Chinese and Japanese put no spaces between words, so each character is one. So is each cluster of
# a letter and its marks in Thai, Lao, Burmese and Khmer.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3001-\u30ff\u3400-\u4dbf\u4e00-\u9fff"
    "\uf900-\ufaff\uff01\uff0c\uff1a\uff1b\uff1f\U00020000-\U0003ffff"
)
_MARKS = (
    "\u0e31\u0e33-\u0e3a\u0e47-\u0e4e\u0eb1\u0eb3-\u0ebc\u0ec8-\u0ece\u102b-\u103e\u17b4-\u17d3"
    "\u3099\u309a\u30fc\ufe00-\ufe0f\U000e0100-\U000e01ef"
)
_WORD = re.compile(rf"[{_UNSPACED}][{_MARKS}]*|[^\s{_UNSPACED}]+")
_LINE = re.compile(r"[^\r\n]+")
_BLANK_LINE = re.compile(r"(?:\r\n|\n|\r(?!\n))[^\S\r\n]*[\r\n]")


def matches(pattern: re.Pattern[str]) -> Splitter:
    return lambda text: [match.span() for match in pattern.finditer(text)]


UNITS: dict[str, Splitter] = {
    "word": matches(_WORD),
    "sentence": sentence_spans,
    "line": matches(_LINE),
    "paragraph": lambda text: between(_BLANK_LINE, text),
    "message": lambda text: [(0, len(text))],
}


def trimmed(text: str, spans: Iterable[Span]) -> list[Span]:
    """The spans without white space at their ends, and without the blank ones."""
    return [
        (end - len(inside.lstrip()), start + len(inside.rstrip()))
        for start, end in spans
        if (inside := text[start:end]).strip()
    ]
