"""The sentences of an input, and the clauses and changes of a sentence."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from butfor._core.results import TextChange
from butfor._core.spans import apply_changes, diff_words, joined_changes
from butfor._core.words import between, count_words, sentence_spans
from butfor._decision.search.english import FUNCTION_WORDS
from butfor._decision.templates.form import Edit, Form

_LONGEST = 30
"""In words. A small rewriter loses its way in more, so such a sentence is cut between clauses."""
_PHRASE = 3
"""Changes with no more words between them may depend on each other."""
_BREAK_TAGS = re.compile(r"(?:\s*</?(?:br|p|li|div)\s*/?>\s*)+", re.IGNORECASE)
_LIST_NUMBER = re.compile(r"\d+[.)]")
_PAUSE = re.compile(r"(?<=[,;:])\s+|(?<=[，；、])|\s+[-–—]+\s+")
_CLAUSE_END = re.compile(r",?\s+(?:[-–—]+|and|but|because|yet)\s+|[,;:]\s+(?:so\s+)?|[，；]")


class Sentence(NamedTuple):
    """A span of its slot's original text."""

    slot: str
    start: int
    end: int
    text: str


def sentences_in(form: Form) -> list[Sentence]:
    found = []
    for name in form.texts:
        whole = form.editable[name].text
        for start, end in _spans(whole):
            inside = whole[start:end]
            start, end = end - len(inside.lstrip()), start + len(inside.rstrip())
            if count_words(inside) and not _LIST_NUMBER.fullmatch(inside.strip()):
                found.append(Sentence(name, start, end, whole[start:end]))
    return found


def with_rewrites(form: Form, rewrites: Mapping[Sentence, str]) -> Edit | None:
    slots = {}
    for name in dict.fromkeys(sentence.slot for sentence in rewrites):
        own = [TextChange(*s[1:], new) for s, new in rewrites.items() if s.slot == name]
        slots[name] = apply_changes(form.editable[name].text, own)
    return form.edit(slots)


def clauses(text: str) -> list[str]:
    """Empty for a sentence of one clause."""
    parts = [part for part in _CLAUSE_END.split(text) if count_words(part)]
    return parts if len(parts) > 1 else []


def with_clauses(text: str, new: Sequence[str]) -> str:
    """The sentence with other clauses between its own commas and conjunctions."""
    spans = [span for span in between(_CLAUSE_END, text) if count_words(text[slice(*span)])]
    changes = zip(spans, new, strict=True)
    return apply_changes(text, [TextChange(*span, "", clause) for span, clause in changes])


def changes_in(old: str, new: str) -> list[TextChange]:
    """Changed words that stand side by side are one change."""
    return joined_changes(old, diff_words(old, new), lambda kept: not kept.strip())


def phrases(old: str, changes: Sequence[TextChange]) -> list[list[TextChange]]:
    """The changes in groups, such that the grammar of one does not depend on another."""
    groups: list[list[TextChange]] = []
    for change in changes:
        if groups and _are_close(old, groups[-1][-1], change):
            groups[-1].append(change)
        else:
            groups.append([change])
    return groups


def undoable(old: str, changes: Sequence[TextChange]) -> list[list[TextChange]]:
    """What can be undone without breaking the grammar: all changes in a phrase, or a lone swap."""
    return phrases(old, changes) + [[change] for change in changes if _is_swap(change)]


def _are_close(old: str, first: TextChange, second: TextChange) -> bool:
    gap = old[first.end : second.start]
    is_parted = _CLAUSE_END.search(gap) or _CLAUSE_END.match(second.before or second.after)
    return not is_parted and count_words(gap) <= _PHRASE


def _is_swap(change: TextChange) -> bool:
    """One word for another, perhaps with its article, and neither a word of grammar."""
    sides = [re.sub(r"^an? ", "", side.lower()) for side in (change.before, change.after)]
    return all(count_words(side) == 1 and side not in FUNCTION_WORDS for side in sides)


def _spans(text: str) -> Iterator[tuple[int, int]]:
    for origin, limit in between(_BREAK_TAGS, text):
        for start, end in sentence_spans(text[origin:limit]):
            yield from _shortened(text, origin + start, origin + end)


def _shortened(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Halved at the pause nearest its middle, or failing that at a space, until it is short."""
    words = count_words(text[start:end])
    pauses = list(_PAUSE.finditer(text, start + 1, end - 1)) if words > _LONGEST else []
    if not pauses and words > 2 * _LONGEST:
        pauses = list(re.compile(r"\s+").finditer(text, start + 1, end - 1))
    if not pauses:
        yield start, end
        return
    pause = min(pauses, key=lambda found: abs(2 * found.start() - start - end))
    yield from _shortened(text, start, pause.start())
    yield from _shortened(text, pause.end(), end)
