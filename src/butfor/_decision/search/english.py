"""The little English that word edits need. It only proposes: the model decides on every edit."""

import re
from functools import cache

NEGATORS = frozenset(["not", "never", "no", "hardly", "barely", "without"])
_AUXILIARIES = "am is are was were has have had do does did can could will would should must"
TAKES_NOT = frozenset(_AUXILIARIES.split())
_MOST_OPPOSITES = 3
"""Later ones are less apt, and each costs a model call."""
_LONGEST_NUMBER = 9
"""More digits make an identifier, not a quantity."""

_DEGREES = "very so too quite really rather pretty extremely absolutely totally"
_LINKS = "am is are was were be been isn't aren't wasn't weren't looks feels seems smells tastes"
_BEFORE_AN_ADJECTIVE = frozenset([*_DEGREES.split(), *_LINKS.split(), "it's", "i'm"])
_ADJECTIVE_ENDING = re.compile(r"\w{3}(?:ous|ful|less|able|ible|ive|ish)$")
_SMALL = "a an the my our your his her their its this that in on at to of for from by with no it"
FUNCTION_WORDS = _BEFORE_AN_ADJECTIVE | TAKES_NOT | NEGATORS | {*_SMALL.split(), "also", "still"}
_PRAISE = "good great excellent wonderful lovely perfect"
_BLAME = "bad poor terrible awful horrible disappointing"
JUDGEMENTS = [word for pair in zip(_PRAISE.split(), _BLAME.split(), strict=True) for word in pair]
"""Adjectives that can be said of anything."""
INTENSIFIERS = ["absolutely", "really", "truly", "very", "simply"]

# Each word on one side of a colon reverses those on the other, the likeliest first.
_OPPOSITES = """
good great fine nice: bad poor | excellent wonderful amazing fantastic superb: terrible awful
brilliant perfect outstanding: horrible dreadful | best: worst | better: worse
well: badly poorly | love like enjoy: hate dislike | loved liked enjoyed: hated disliked
loves likes: hates | happy glad pleased: unhappy sad angry | satisfied: disappointed
beautiful lovely: ugly | interesting exciting fun: boring dull
friendly polite kind: rude hostile | helpful useful: useless | delicious tasty: bland disgusting
fresh: stale | clean: dirty | comfortable: uncomfortable | easy simple: hard difficult
fast quick: slow | quickly: slowly | cheap: expensive | quiet: noisy | strong: weak
smart clever: stupid | safe: dangerous unsafe | reliable: unreliable | clear: unclear
success: failure | successful: unsuccessful | works: fails | worked passed succeeded: failed
pass succeed: fail | win: lose | won: lost | profit gain: loss | rich: poor | recommend: avoid
right correct: wrong | true: false | real: fake | valid: invalid | legal: illegal
honest: dishonest | yes: no | always often: never rarely | everything: nothing
everyone: nobody | with: without | more: less | most: least | many: few | much: little | some: no
before: after | high: low | higher: lower | large big: small | long: short | heavy: light
hot warm: cold | new: old | young: old | early: late | full: empty | open: closed | up: down
above over: below under | increase rise: decrease fall | increased rose: decreased fell
rising: falling | improved: worsened | severe serious: mild minor | major: minor | urgent: routine
acute: chronic | normal: abnormal | healthy: sick ill | stable steady: unstable | present: absent
conscious: unconscious | positive: negative | accept approve: reject deny
accepted approved: rejected denied | allow: forbid | agree: disagree | paid: unpaid
employed: unemployed | permanent: temporary | public: private | possible: impossible
likely: unlikely | able: unable | available: unavailable | calm: furious | is: isn't | are: aren't
was: wasn't | were: weren't | do: don't | does: doesn't | did: didn't | can: cannot can't
could: couldn't | will: won't | would: wouldn't | should: shouldn't | has: hasn't
have: haven't
original: predictable | gentle: harsh rough | smooth: bumpy | soft tender: tough | sharp: blunt
bright: dim dark | sturdy solid: flimsy | spotless: filthy | spacious: cramped | fair: unfair
pleasant: unpleasant | careful: careless | patient: impatient | affordable: overpriced
funny: unfunny | delighted: annoyed | impressive: disappointing | satisfying: frustrating
helpful: unhelpful | friendly: unfriendly | intact: broken damaged | dry: wet
perfectly beautifully brilliantly: terribly horribly | easily: barely | politely: rudely
lasted survived: died broke | helped: ignored | agreed: refused | saved: wasted | saves: wastes
fixed: ruined | pleasure joy delight: pain nightmare | triumph masterpiece: disaster mess
"""


@cache
def _table() -> dict[str, list[str]]:
    table: dict[str, list[str]] = {}
    for entry in re.split(r"[|\n]", _OPPOSITES.strip()):
        left, right = (side.split() for side in entry.split(":"))
        for words, others in ((left, right), (right, left)):
            for word in words:
                table.setdefault(word, []).extend(others)
    return table


STOCK_WORDS = [word for word in _table() if word not in TAKES_NOT and "'" not in word]
"""What a search without gradients tries in the place of a word that matters."""


def opposites(word: str) -> list[str]:
    """For a number, others of a different size."""
    if word.isascii() and word.isdigit() and len(word) <= _LONGEST_NUMBER:
        number = int(word)
        return [str(n) for n in (number * 2, number // 2, number * 10, 0, 1) if n != number]
    if parts := re.fullmatch(r"(well|ill|badly|poorly)(-.+)", word.lower()):
        return [("badly" if parts[1] == "well" else "well") + parts[2]]
    return _table().get(word.lower().replace("’", "'"), [])[:_MOST_OPPOSITES]


def is_adjective(before: str, word: str) -> bool:
    """A guess from its ending, or from a word such as "was" or "very" just before it."""
    word, previous = (
        word.lower(),
        before.lower().replace("’", "'").removesuffix("not ").split()[-1:],
    )
    if word in JUDGEMENTS or _ADJECTIVE_ENDING.search(word):
        return True
    is_plain = word.isalpha() and word not in FUNCTION_WORDS and not word.endswith(("ly", "ing"))
    return is_plain and not _BEFORE_AN_ADJECTIVE.isdisjoint(previous)


def with_articles(old: str, new: str) -> str:
    """`new`, with "a" or "an" made to agree wherever the next word is not as in `old`."""
    for found in reversed(list(re.finditer(r"(?i)\ban? (?=(\w+))", new))):
        if not re.search(rf"\b{found[0]}{found[1]}\b", old):
            new = with_article(new[: found.end()], found[1]) + new[found.end() :]
    return new


def with_article(before: str, rest: str) -> str:
    """`before`, with a final "a" or "an" made to agree with the start of `rest`."""
    article = re.search(r"(?<![\w'’-])(an?|An|(?:^|(?<=[.!?] ))A) $", before)
    if not article or not rest[:1].isalpha():
        return before
    vowel = re.match(
        r"(?!uni[^mn]|us[eu]|eu|one\b|once)[aeiou]|hour|hono|honest|heir", rest.lower()
    )
    return f"{before[: article.start()]}{article[1][0]}{'n' if vowel else ''} "
