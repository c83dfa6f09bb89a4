"""Edits of whole words in free text, and the way to propose them without gradients."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, islice
from typing import NamedTuple

from butfor._core.results import TextChange
from butfor._core.words import is_unspaced, word_spans
from butfor._decision.deciders.base import Hint
from butfor._decision.search.english import (
    INTENSIFIERS,
    JUDGEMENTS,
    NEGATORS,
    STOCK_WORDS,
    TAKES_NOT,
    is_adjective,
    opposites,
    with_article,
)
from butfor._decision.search.evaluator import Evaluator
from butfor._decision.templates.form import Edit, Form

_ROUND = 24
"""Pairs of a place and a stock word that are tried before the search looks for a flip."""
_SHARE_IF_GUIDED, _SHARE_IF_BLIND = 12, 2
"""Stock words get one part in so many of the budget. Where the margins say nothing, no later step
can build on this one, so it may spend more."""
_RANK_OF_GIVEN = 0.01
"""The user's words rank so far ahead of stock ones that they reach the tenth place first."""
_WEIGHTIEST = 4
"""So many words are replaced as the gradient suggests, or deleted, at each step."""
_MOST_DELETED = 64
"""A longer text is probed by deleting runs of words."""


class Word(NamedTuple):
    """A word or a run of them, as a span of its slot's current text."""

    slot: str
    start: int
    end: int
    text: str


def words_in(form: Form, edit: Edit) -> list[Word]:
    return [
        Word(name, start, end, text[start:end])
        for name in form.texts
        for text in [form.current(edit, name)]
        for start, end in word_spans(text)
    ]


def replaced(form: Form, edit: Edit, word: Word, new: str) -> Edit | None:
    """The edit with `new` in a word's place, in its case and after the right article."""
    text = form.current(edit, word.slot)
    if word.text[0].isupper():
        is_shouted = word.text.isupper() and len(word.text) > 1
        new = new.upper() if is_shouted else new[0].upper() + new[1:]
    return form.edit(edit.slots | {word.slot: _spliced(text[: word.start], new + text[word.end :])})


def inserted(form: Form, edit: Edit, word: Word, new: str) -> Edit | None:
    """The edit with `new` before a word."""
    text = form.current(edit, word.slot)
    before, rest = text[: word.start], text[word.start :]
    if before[-1:] in ("-", "/"):
        return None
    if _opens_sentence(before) and word.text.istitle():
        new = new[0].upper() + new[1:]
        rest = rest if re.match(r"I\b", rest) else rest[0].lower() + rest[1:]
    space = "" if is_unspaced(rest[0]) else " "
    return form.edit(edit.slots | {word.slot: _spliced(before, new + space + rest)})


def deleted(form: Form, edit: Edit, word: Word) -> Edit | None:
    """The edit without a word, and without the space or comma that it would leave stranded."""
    text = form.current(edit, word.slot)
    before, rest = text[: word.start], text[word.end :]
    if _opens_sentence(before):
        rest = rest.lstrip(",;: ") if re.match(r"[,;: ]+\w", rest) else rest
        rest = rest[:1].upper() + rest[1:] if word.text[0].isupper() else rest
    elif before.endswith(" ") and rest.startswith(" "):
        rest = rest[1:]
    elif not rest[:1].isalnum() and not before[-1:].isalnum():
        before = before.rstrip(",; ") if rest[:1] in ",.;!?" else before.rstrip(" ")
    if not any(map(str.isalnum, before + rest)):
        return None
    return form.edit(edit.slots | {word.slot: _spliced(before, rest)})


def reversals(form: Form, edit: Edit, words: Sequence[Word], index: int) -> Iterator[Edit | None]:
    """The plain ways to turn a word's meaning round: its opposite, or a negation more or less."""
    word = words[index]
    for opposite in opposites(word.text):
        yield replaced(form, edit, word, opposite)
    if word.text.lower() in NEGATORS:
        yield deleted(form, edit, word)
    elif index and words[index - 1].text.lower() in TAKES_NOT:
        yield inserted(form, edit, word, "not")


def judgements(form: Form, edit: Edit, words: Iterable[Word]) -> Iterator[Edit | None]:
    """Adjectives that suit anything, such as "lovely", in the place of other adjectives."""
    for word in words:
        if is_adjective(form.current(edit, word.slot)[: word.start], word.text):
            yield from (replaced(form, edit, word, new) for new in JUDGEMENTS)


def intensified(form: Form, edit: Edit, words: Iterable[Word]) -> Iterator[Edit | None]:
    """Where a new adjective fell short, a stronger form of it reads better than another change."""
    for word in words:
        is_new = word.text not in form.editable[word.slot].text
        if is_new and is_adjective(form.current(edit, word.slot)[: word.start], word.text):
            yield from (inserted(form, edit, word, new) for new in INTENSIFIERS)


def atomic_changes(form: Form, name: str, new: str) -> list[TextChange]:
    """A slot's changes, in the smallest pieces that can be undone without breaking the others."""
    text, changes = form.editable[name].text, form.diff(name, new)
    if name not in form.texts:
        return list(changes)
    runs: list[TextChange] = []
    for change in changes:
        if runs and not (gap := text[runs[-1].end : change.start]).strip():
            last = runs.pop()
            after = last.after + gap + change.after
            change = TextChange(last.start, change.end, text[last.start : change.end], after)
        runs.append(change)
    return [piece for run in runs for piece in _pieces(run)]


def _pieces(run: TextChange) -> list[TextChange]:
    if run.before and run.after:
        old, new = (re.findall(r"(?i)\s*(?:an? )?\S+", side) for side in (run.before, run.after))
        if len(old) != len(new) or "".join(old) != run.before or "".join(new) != run.after:
            return [run]
    else:
        side = run.before or run.after
        words = re.findall(r"\s+\S*" if side[0].isspace() else r"\S+\s*", side)
        old, new = (words if text else [""] * len(words) for text in (run.before, run.after))
    starts = accumulate(map(len, old), initial=run.start)
    return [
        TextChange(start, start + len(before), before, after)
        for start, before, after in zip(starts, old, new, strict=False)
    ]


class WordProposer:
    """The words that matter most get others tried in their place.

    The model's gradient says which they are. Where there is none, deleting each word does.
    """

    def __init__(self, evaluator: Evaluator, extra: Sequence[str]) -> None:
        self._evaluator, self._form = evaluator, evaluator.form
        self._extra = extra

    def propose(self, edit: Edit) -> Iterator[Iterable[Edit | None]]:
        form, words = self._form, words_in(self._form, edit)
        if not words:
            return
        weights: dict[Word, float] = {}
        if hints := self._hints(edit, words):
            weights = {word: hint.weight for word, hint in hints.items()}
            yield from self._by_gradient(edit, words, hints)
        else:
            yield [e for index in range(len(words)) for e in reversals(form, edit, words, index)]
            yield from self._deletions(edit, words, weights)
        known = [*self._extra, *self._evaluator.decider.telling_words(self._evaluator.target)]
        stock, given = list(dict.fromkeys([*known, *STOCK_WORDS])), len(self._extra)
        ranked = sorted(words, key=lambda word: (-weights.get(word, 0), -len(word.text)))
        share = _SHARE_IF_GUIDED if any(weights.values()) else _SHARE_IF_BLIND
        allowance = self._evaluator.budget.left // share
        pairs = [(w, i) for w in range(len(ranked)) for i in range(len(stock))]
        pairs.sort(key=lambda p: (p[0] + 1) ** 2 * max(p[1] + 1 - given, _RANK_OF_GIVEN))
        for start in range(0, min(len(pairs), allowance // 2), _ROUND):
            some = [(ranked[w], stock[i]) for w, i in pairs[start : start + _ROUND]]
            yield [change(form, edit, *pair) for pair in some for change in (replaced, inserted)]

    def _hints(self, edit: Edit, words: list[Word]) -> dict[Word, Hint]:
        starts = {field.name: field.start for field in reversed(self._form.fields_in(edit))}
        spans = [(starts[w.slot] + w.start, starts[w.slot] + w.end) for w in words]
        hints = self._evaluator.decider.hints(edit.text, spans, self._evaluator.target)
        return dict(zip(words, hints or (), strict=False))

    def _by_gradient(
        self, edit: Edit, words: list[Word], hints: dict[Word, Hint]
    ) -> Iterator[Iterable[Edit | None]]:
        form = self._form
        # A negation's own gradient is small, however much it matters.
        order = sorted(
            (index for index, word in enumerate(words) if hints[word].weight),
            key=lambda i: (words[i].text.lower() not in NEGATORS, -hints[words[i]].weight),
        )
        turned = (e for index in order for e in reversals(form, edit, words, index))
        yield list(islice(turned, _ROUND))
        weightiest = sorted(words, key=lambda word: -hints[word].weight)[:_WEIGHTIEST]
        yield [*intensified(form, edit, words), *islice(judgements(form, edit, weightiest), _ROUND)]
        yield [replaced(form, edit, w, new) for w in weightiest for new in hints[w].replacements]
        yield [deleted(form, edit, word) for word in weightiest]

    def _deletions(
        self, edit: Edit, words: list[Word], weights: dict[Word, float]
    ) -> Iterator[Iterable[Edit | None]]:
        evaluator, size = self._evaluator, -(-len(words) // _MOST_DELETED)
        if size > 1:
            runs = [words[start : start + size] for start in range(0, len(words), size)]
            cuts = [self._cut(edit, run) for run in runs]
            evaluator.decide(cut.text for cut in cuts if cut)
            margins = [evaluator.margin(cut.text) if cut else -float("inf") for cut in cuts]
            order = sorted(range(len(runs)), key=lambda index: -margins[index])
            words = [word for index in order for word in runs[index]][:_MOST_DELETED]
        edits = [deleted(self._form, edit, word) for word in words]
        yield edits
        for word, shorter in zip(words, edits, strict=True):
            if shorter and shorter.text in evaluator.decisions:
                weights[word] = evaluator.margin(shorter.text) - evaluator.margin(edit.text)

    def _cut(self, edit: Edit, run: list[Word]) -> Edit | None:
        end = max(word.end for word in run if word.slot == run[0].slot)
        return deleted(self._form, edit, run[0]._replace(end=end))


def _opens_sentence(before: str) -> bool:
    return not before.strip() or bool(re.search(r"[.!?]\s+$|\n\s*$", before))


def _spliced(before: str, rest: str) -> str:
    return with_article(before, rest) + rest
