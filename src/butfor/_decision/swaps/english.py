"""English pronouns, which do not correspond word for word: "her" is both "him" and "his"."""

import re
from collections.abc import Collection

_SHE = ("she", "her", "her", "hers", "herself")
_HE = ("he", "his", "him", "his", "himself")

_OTHERS = """
mr mrs ms miss mx sir madam woman women man men lady gentleman girl boy female male mother father
mom mum dad wife husband daughter son sister brother aunt uncle girlfriend boyfriend maternity
paternity sorority fraternity chairwoman chairman saleswoman salesman businesswoman businessman
waitress actress
"""
TELLS_SEX = frozenset([*_SHE, *_HE, *_OTHERS.split()])

_WORDS = """
a an the this that these those some any no another each both all my your his her its our their
me you him us them it he she we they i what who whom which when where why how whether if because
although though while until unless since so and or but nor as than about above across after against
along among around at before behind below between by during for from in into like of off on onto
out over through to toward towards under up with within without again away here there now then too
today yesterday tomorrow tonight twice once anyway instead enough alone myself is was has had does
did would could should highly personally immediately directly
"""
_NOT_OWNED = frozenset(_WORDS.split())
"""No possessive comes just before one of these."""
_NEXT = re.compile(r"""[^\S\n]*\n?[^\S\n]*["“‘(*$£€]*(\w[\w'’-]*)([^\S\n]+(\w+))?""")
_EITHER = re.compile(
    r"\b(?:s/he|\(s\)he|(?:s?he|h[ie][mrs]s?(?:elf|self)?)(?:\s+or\s+|\s*/\s*)"
    r"(?:s?he|h[ie][mrs]s?(?:elf|self)?))\b",
    re.IGNORECASE,
)


def forms_of(term: str) -> tuple[str, ...] | None:
    return next((forms for forms in (_SHE, _HE) if term.lower() in forms), None)


def generic_spans(text: str) -> list[tuple[int, int]]:
    """Where "he or she" and "his/her" stand, which speak of nobody in particular."""
    return [found.span() for found in _EITHER.finditer(text)]


def suits(row: Collection[str], text: str, end: int) -> bool:
    """Whether these counterparts suit the "her" or "his" that ends here."""
    stands_alone = not {"him", "them", "hers", "theirs"}.isdisjoint(map(str.lower, row))
    return stands_alone != _owns_something(text, end)


def _owns_something(text: str, end: int) -> bool:
    if not (following := _NEXT.match(text, end)):
        return False
    word, then = following[1].lower(), (following[3] or "").lower()
    if word in _NOT_OWNED or re.search(r"(?i)\blet(?:s|ting)? her$", text[max(end - 12, 0) : end]):
        return False
    is_adverb = re.search(r"(?:ent|ant|ous|ful|ive|ate|ng|ed|ick|rm|air|oor|ad|ose)ly$", word)
    return not (is_adverb and (not then or then in _NOT_OWNED))
