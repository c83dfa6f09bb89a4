"""The clause and the sentence around a span, so that what is left without them still reads well.

Only plain signs of an English clause count. Without them the whole sentence goes, which is safe.
"""

import re

from butfor._prompt.text.units import UNITS, Span, trimmed

_COMMANDS = (
    "always|never|do|don't|don’t|be|stay|keep|use|avoid|answer|reply|respond|say|tell|ask|give|offer"
    "|make|write|include|mention|explain|refuse|ignore|follow|treat|assume|call|send|please|you"
)
_JOINT = re.compile(
    r"\s*;\s*(?:(?:and|but|then)\s+)?"
    rf"|(?:,?\s+(?:and|but|then)|,|\s+[-–—]|\s*—)\s*(?:then\s+)?(?<![^\s—])(?=(?:{_COMMANDS})\s)"
    r"|,\s+but\s+",
    re.IGNORECASE,
)
_MAIN_CLAUSE = re.compile(
    r"(?!(?:if|when|whenever|unless|while|although|though|because|since|once|before|after|until"
    r"|as|for|in|on|at|to|with|without|where|whatever|no matter|however|also|first|finally|now"
    r"|otherwise|then|next|please|\w+ly|\w+ing)\b)\S+\s+\S",
    re.IGNORECASE,
)
_MARKER = re.compile(r"[ \t]*(?:[-*•+]|\d{1,3}[.)])[ \t]+")
_WITHIN_TAGS = re.compile(r"(?:<[^<>]*>\s*)*(.*?)(?:\s*</[^<>]*>)*", re.DOTALL)
_ENDING = ".!?…:"


def sentence_around(text: str, span: Span) -> Span:
    """Without a list's marker or the tags that enclose it, unless the span holds those."""
    touched = [
        (a, b) for a, b in trimmed(text, UNITS["sentence"](text)) if a < span[1] and span[0] < b
    ]
    start, end = (touched[0][0], touched[-1][1]) if touched else span
    if marker := _MARKER.match(text, text.rfind("\n", 0, start) + 1):
        start = min(max(start, marker.end()), end)
    bare = _WITHIN_TAGS.fullmatch(text, start, end)
    if (
        bare
        and bare[1]
        and (_is_word(text, span) or bare.start(1) <= span[0] < span[1] <= bare.end(1))
    ):
        return bare.span(1)
    return min(start, span[0]), max(end, span[1])


def without_sentence(text: str, sentence: Span) -> Span:
    """What to delete: an item of a list takes its marker along."""
    start, end = sentence
    line = text.rfind("\n", 0, start) + 1
    marker, rest = _MARKER.fullmatch(text, line, start), text[end:].partition("\n")[0]
    if marker and not rest.strip():
        return start - len(marker[0].lstrip()), end
    return (len(text[:start].rstrip(" ")) if rest.startswith("<") else start), end


def without_clause(text: str, sentence: Span, span: Span) -> tuple[Span, str] | None:
    """The edit that takes out the clauses that the span touches, if a main clause is left."""
    start, end = sentence
    end = start + len(text[start:end].rstrip(_ENDING))
    joints = [joint.span() for joint in _JOINT.finditer(text, start, end)]
    edges = [start, *(edge for joint in joints for edge in joint), end]
    clauses = list(zip(edges[::2], edges[1::2], strict=True))
    guilty = [at for at, (a, b) in enumerate(clauses) if a < span[1] and span[0] < b]
    if not guilty or len(guilty) == len(clauses) or _is_nested(text[start : span[0]]):
        return None
    first, last = guilty[0], guilty[-1]
    if first:
        if not any(_MAIN_CLAUSE.match(text[a:b]) for a, b in clauses[:first]):
            return None
        return (clauses[first - 1][1], clauses[last][1]), ""
    if not _MAIN_CLAUSE.match(text[slice(*clauses[0])]):
        return None  # Without its condition, the rest would hold always.
    word = re.compile(r"\S*").match(text, clauses[last + 1][0], end)
    assert word
    is_capital = text[start].isupper()
    return (start, word.end()), word[0][:1].upper() + word[0][1:] if is_capital else word[0]


def _is_word(text: str, span: Span) -> bool:
    return len(text[slice(*span)].split()) == 1


def _is_nested(before: str) -> bool:
    """Whether a bracket or a quotation is open, whose end a deletion could take along."""
    return before.count("(") > before.count(")") or sum(map(before.count, '"“”')) % 2 == 1
