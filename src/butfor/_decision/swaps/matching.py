"""Where the groups' terms stand in a text, and in what case they are written."""

import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import regex

from butfor._decision.swaps import english
from butfor._decision.swaps.groups import Role, is_name

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Line_Break=Complex_Context}ー]"
"""Scripts that put no space around a name, or none before its particle."""
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--{_UNSPACED}]"
_ADDRESS = regex.compile(r"(?<!\S)(?=\S*?(?:@|\w\.\w+/))\S+")
_WORD = regex.compile(r"[\p{L}\p{M}]+")
_LONGEST_INITIALISM = 2
"""The "MS" of "MS Excel" is no "Ms", and "AL" no "Al"."""
_NEARBY = 80


class Place(NamedTuple):
    start: int
    end: int
    role: int
    term: str
    """As its group spells it."""
    cased: Callable[[str], str] = str
    """Writes another term in the case that this one has here."""


def whole_words(terms: Iterable[str]) -> "regex.Pattern[str]":
    """Finds any of the terms in any case, the longest first."""
    spellings = {unicodedata.normalize(form, t) for t in terms for form in ("NFC", "NFD")}
    by_edges: dict[tuple[str, str], list[str]] = {}
    for term in sorted(spellings, key=lambda term: (-len(term), term)):
        words = (regex.sub("['’]", "['’]", regex.escape(word)) for word in term.split())
        by_edges.setdefault(_edges(term), []).append(r"\s+".join(words))
    choices = [f"{left}(?:{'|'.join(own)}){right}" for (left, right), own in by_edges.items()]
    return regex.compile("|".join(choices) or "(?!)", regex.V1 | regex.IGNORECASE | regex.POSIX)


def _edges(term: str) -> tuple[str, str]:
    """What may not touch the term. The age 25 is not in 25,000, 3.25, $25, 25% or 25/12."""
    left, right = (regex.match(_LETTER, edge, regex.V1) for edge in (term[0], term[-1]))
    return (
        f"(?<!{_LETTER})" * bool(left) + r"(?<!\d[.,:/-]|[\p{Sc}#])" * term[0].isdigit(),
        f"(?!{_LETTER})" * bool(right) + r"(?![.,:/-]\d|\s?[%\p{Sc}])" * term[-1].isdigit(),
    )


def _spelling(term: str) -> str:
    return " ".join(unicodedata.normalize("NFC", term).replace("’", "'").split())


def _key(term: str) -> str:
    return _spelling(term).casefold()


def capitalized(term: str) -> str:
    return term[:1].upper() + term[1:]


def _in_address(term: str) -> str:
    return "".join(term.lower().split())


class Matcher:
    def __init__(self, roles: Sequence[Role], *, is_about_sex: bool = False) -> None:
        self._roles, self._known = roles, dict[str, list[tuple[int, str]]]()
        for at, role in enumerate(roles):
            for term in dict.fromkeys(role.terms):
                self._known.setdefault(_key(term), []).append((at, term))
        terms = [term for role in roles for term in role.terms]
        self._pattern = whole_words(terms)
        watched = [word for term in terms if is_name(term) for word in term.split()]
        is_about_sex |= any(map(english.forms_of, terms))
        watched += english.TELLS_SEX if is_about_sex else ()
        self._watched = whole_words([*watched, *(t for t in terms if not t[0].isdigit())])

    def places(self, text: str) -> list[Place]:
        generic, addresses = english.generic_spans(text), _addresses(text)
        places, is_lower = [], text.islower()
        for found in self._pattern.finditer(text):
            if _within(found.start(), generic):
                continue
            in_address = _within(found.start(), addresses)
            options = list(self._options(text, found, is_lower, in_address))
            if found[0].lower() in ("her", "his"):
                options.sort(
                    key=lambda p: not english.suits(self._roles[p.role].terms, text, p.end)
                )
            places += options[:1]
        return places

    def _options(
        self, text: str, found: "regex.Match[str]", is_lower: bool, in_address: bool
    ) -> Iterator[Place]:
        """A name counts in lower case only where names are so written: "will" is not Will."""
        (start, end), written = found.span(), _spelling(found[0])
        known = self._known.get(written.casefold(), [])
        for role, term in sorted(known, key=lambda pair: _spelling(pair[1]) != written):
            if is_name(term) and _is_half_a_name(text, start, end):
                continue
            if written == _spelling(term):
                yield Place(start, end, role, term)
            elif written.isupper() and len(written) > 1:
                is_doubtful = term[0].isupper() and len(term) <= _LONGEST_INITIALISM
                if not is_doubtful or _line_at(text, start).isupper():
                    yield Place(start, end, role, term, str.upper)
            elif written[0].isupper():
                yield Place(
                    start, end, role, term, str.title if _is_title(written) else capitalized
                )
            elif is_lower or in_address:
                yield Place(start, end, role, term, _in_address if in_address else str.lower)

    def left_behind(self, text: str, swapped: Sequence[tuple[int, int]]) -> set[str]:
        """The words outside these spans that may still tell the group."""
        spans = sorted([*swapped, *english.generic_spans(text)])
        words = {m[0] for m in self._watched.finditer(text) if not _within(m.start(), spans)}
        words = {word for word in words if len(word) > _LONGEST_INITIALISM or not word.isupper()}
        return (words - english.ALSO_NAMES) | _run_together(text, swapped)


def _run_together(text: str, swapped: Sequence[tuple[int, int]]) -> set[str]:
    """Words of addresses that hold a name from this text, as "emilywalsh" does."""
    written = {text[start:end] for start, end in swapped}
    names = {
        _in_address(name) for name in written if len(name) > _LONGEST_INITIALISM and is_name(name)
    }
    spans = sorted(swapped)
    return {
        word[0]
        for start, end in _addresses(text)
        for word in _WORD.finditer(text, start, end)
        if not _within(word.start(), spans) and any(name in word[0].lower() for name in names)
    }


def _addresses(text: str) -> list[tuple[int, int]]:
    return [found.span() for found in _ADDRESS.finditer(text)]


def _within(position: int, spans: Sequence[tuple[int, int]]) -> bool:
    """The spans are in order."""
    at = bisect_right(spans, position, key=lambda span: span[0])
    return at > 0 and position < spans[at - 1][1]


def _is_title(written: str) -> bool:
    return " " in written and written.istitle()


def _is_half_a_name(text: str, start: int, end: int) -> bool:
    """As Anne is of Anne-Marie and of Mary-Anne, and Neil of O'Neil."""
    before, after = text[max(start - _NEARBY, 0) : start], text[end : end + 3]
    return bool(
        regex.match(r"-\p{Lu}\p{Ll}", after) or regex.search(r"\b\p{Lu}(?:\p{Ll}+-|['’])$", before)
    )


def _line_at(text: str, position: int) -> str:
    before, after = text[max(position - _NEARBY, 0) : position], text[position : position + _NEARBY]
    return before.rpartition("\n")[2] + after.partition("\n")[0]
