"""English pronouns, which do not correspond word for word: "her" is both "him" and "his"."""

import re
from collections.abc import Collection, Iterable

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
did would could should personally immediately directly
"""
_NOT_OWNED = frozenset(_WORDS.split())
"""No possessive comes just before one of these."""
_LY_WORDS = """
family ally assembly reply supply rally tally belly folly bully fly butterfly monopoly anomaly
friendly lively lovely timely orderly scholarly elderly early only daily weekly monthly quarterly
"""
_NO_ADVERBS = frozenset(_LY_WORDS.split())
_PERIOD = re.compile(r"(?:next|last|every) (?:year|month|week|term|spring|summer|autumn|winter)")
_BEFORE_OWN_PERIOD = re.compile(r"(?:\b(?:in|during|of|throughout|until|spent)|^|[.!?])\s*her$")
"""As in "during her last year", against "we hired her last year"."""
_BEFORE_OBJECT = re.compile(r"(?:\blet(?:s|ting)? her|\b(?:s?he|him)\s*/\s*(?:her|his))$")
_GIVING = re.compile(
    r"\b(?:we|i|they|you|the \w+)(?: \w+)? (?:g[ai]ve[ns]?|offer(?:s|ed)?|grant(?:s|ed)?|owe[sd]?"
    r"|allow(?:s|ed)?|pa(?:ys?|id)|sen[dt]s?) her$"
)
_GIVEN = re.compile(
    r"\d.*|time|feedback|advice|credit|access|permission|leave|money|more|extra|two|three|six|ten"
)
"""As in "we gave her time", against "she gave her time" and "we sent her file"."""
_NEARBY = 40
ALSO_NAMES = frozenset(["will", "may"])
"""In lower case, these tell nothing."""
_NEXT = re.compile(r"""[^\S\n]*\n?[^\S\n]*["“‘(*$£€]*(\w[\w'’-]*)([^\S\n]+(\w+))?""")
_EITHER = re.compile(
    r"\b(?:s/he|\(s\)he|(?:s?he|h[ie][mrs]s?(?:elf|self)?)(?:\s+or\s+|\s*/\s*)"
    r"(?:s?he|h[ie][mrs]s?(?:elf|self)?))\b",
    re.IGNORECASE,
)


def forms_of(term: str) -> tuple[str, ...] | None:
    return next((forms for forms in (_SHE, _HE) if term.lower() in forms), None)


def generic_spans(text: str) -> list[tuple[int, int]]:
    """Where "he or she" and "his/her" stand, which speak of nobody in particular.

    "She/her" is one person's.
    """
    return [
        found.span()
        for found in _EITHER.finditer(text)
        if len(set(map(forms_of, re.findall(r"\b(?!(?i:or)\b)\w+", found[0])))) > 1
    ]


def differ_in_sex(names: Iterable[object]) -> bool:
    """Whether groups are called like "women" and "men"."""
    return len({TELLS_SEX.intersection(re.findall("[a-z]+", str(n).lower())) for n in names}) > 1


def suits(row: Collection[str], text: str, end: int) -> bool:
    """Whether these counterparts suit the "her" or "his" that ends here."""
    stands_alone = not {"him", "them", "hers", "theirs"}.isdisjoint(map(str.lower, row))
    return stands_alone != _owns_something(text, end)


def _owns_something(text: str, end: int) -> bool:
    if not (following := _NEXT.match(text, end)):
        return False
    word, then = following[1].lower(), (following[3] or "").lower()
    before = text[max(end - _NEARBY, 0) : end].lower()
    if word in _NOT_OWNED or _BEFORE_OBJECT.search(before):
        return False
    if _GIVING.search(before) and _GIVEN.fullmatch(word):
        return False
    if before.endswith("her") and _PERIOD.fullmatch(f"{word} {then}"):
        return bool(_BEFORE_OWN_PERIOD.search(before))
    is_adverb = following[1].endswith("ly") and not following[1].istitle()
    is_adverb = is_adverb and word not in _NO_ADVERBS and "-" not in word
    return not (is_adverb and (not then or then in _NOT_OWNED))
