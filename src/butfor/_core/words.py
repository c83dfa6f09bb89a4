"""Words and sentences in any script."""

import re
from collections.abc import Iterator

import regex

Span = tuple[int, int]

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=Complex_Context}ー]"
_LETTER = rf"[\w--{_UNSPACED}]"
_TAG = r"</?[a-zA-Z]+\s*/?>"
_HYPHEN = r"[-‐‑](?=\p{L})|(?<=\p{L})[-‐‑]"
"""It joins "ill-judged" and "COVID-19", but not the ends of a range such as 10-20."""
_PIECE = regex.compile(
    rf"\s+|{_TAG}|(?P<run>(?:{_UNSPACED}\p{{M}}*)+)"
    rf"|(?P<word>-?\d+(?:[.,]\d+)*(?!{_LETTER}|[-‐‑]\p{{L}})"
    rf"|(?=[\p{{L}}\p{{N}}_]){_LETTER}+(?:(?:['’]|{_HYPHEN}){_LETTER}+)*)|\X",
    regex.V1,
)
_IS_UNSPACED = regex.compile(_UNSPACED, regex.V1)
# A line break ends a sentence unless the next line goes on in lower case, as wrapped prose does.
_HARD_BREAK = re.compile(r"[\r\n](?!\s*[a-zß-ÿа-я])")
_SURROGATE = re.compile("[\ud800-\udfff]")


def pieces(text: str) -> list[str]:
    """The whole text, cut into words, numbers, marks, tags and runs of white space."""
    return [piece for piece, _ in _pieces(text)]


def word_spans(text: str) -> list[Span]:
    """Where its words and numbers stand."""
    spans, start = [], 0
    for piece, is_word in _pieces(text):
        spans += [(start, start + len(piece))] * is_word
        start += len(piece)
    return spans


def count_words(text: str) -> int:
    return sum(is_word for _, is_word in _pieces(text))


def is_unspaced(character: str) -> bool:
    """Whether its script puts no spaces between words, as Chinese, Japanese and Thai do not."""
    return bool(_IS_UNSPACED.match(character))


def between(separator: re.Pattern[str], text: str) -> list[Span]:
    edges = [0, *(edge for match in separator.finditer(text) for edge in match.span()), len(text)]
    return list(zip(edges[::2], edges[1::2], strict=True))


def sentence_spans(text: str) -> list[Span]:
    from sentencex import get_sentence_boundaries

    return [
        (start + sentence["start_index"], start + sentence["end_index"])
        for start, end in between(_HARD_BREAK, text)
        for sentence in get_sentence_boundaries("en", _SURROGATE.sub("?", text[start:end]))
    ]


def _pieces(text: str) -> Iterator[tuple[str, bool]]:
    for match in _PIECE.finditer(text):
        if match["run"]:  # Only a dictionary can tell where its words end.
            from icu4py.breakers import WordBreaker

            yield from ((word, True) for word in WordBreaker(match[0], "en"))
        else:
            yield match[0], bool(match["word"])
