"""How good a rewrite of one sentence is, by the decider's reading of it and of its parts.

The smallest rewrite that flips is mostly one that fools the model, or that leaves half of the
sentence as it was. Both show: the decision is less sure than the original's, or a clause that is
read alone still opposes the target.
"""

import math
from collections.abc import Iterable, Sequence
from functools import partial

from butfor._core.spans import apply_changes, diff_words
from butfor._decision.natural.sentences import (
    Sentence,
    changes_in,
    clauses,
    phrases,
    undoable,
    with_clauses,
)
from butfor._decision.pairs import JOINT
from butfor._decision.search.english import with_articles
from butfor._decision.search.evaluator import Evaluator, words_changed

_DOUBT, _OPPOSING_CLAUSE, _NAMED_LABEL = 12, 14, 3
"""What each fault costs, in changed words: a decision at the boundary, a clause that firmly opposes
the target, and the label's own name written into the text."""
_TOO_MANY, _NO_FLIP = 40, 100
"""More than any of those add up to."""
_JARRING, _FIRM, _SURE = 0.4, 0.6, 0.8
"""Shares of the original's margin. Past the last, a surer decision is no gain."""


def words_between(old: str, new: str) -> int:
    return words_changed(diff_words(old, new))


class Scoring:
    def __init__(self, evaluator: Evaluator, max_changes: int | None) -> None:
        self._most = max_changes or math.inf
        self._evaluator, self._form = evaluator, evaluator.form
        self._scale = max(-evaluator.margin(self._form.text), 1)
        # Half of a hypothesis says nothing about a premise.
        self._reads_parts = JOINT not in self._form.text

    def support(self, sentence: Sentence, texts: Iterable[str]) -> list[float]:
        """The target's margin with each text alone in the slot, from -1 for the original's."""
        evaluator = self._evaluator
        edits = [self._form.edit({sentence.slot: text}) for text in texts]
        evaluator.probe(edit.text for edit in edits if edit)
        margins = [evaluator.margin(edit.text) / self._scale if edit else -1 for edit in edits]
        return [max(margin, -2) for margin in margins]

    def flips(self, sentence: Sentence, text: str) -> bool:
        self.support(sentence, [text])
        edit = self._form.edit({sentence.slot: text})
        return edit is not None and self._evaluator.flips(edit.text)

    def ranked(self, sentence: Sentence, texts: Iterable[str]) -> list[str]:
        """Best first."""
        texts = list(dict.fromkeys(texts))
        self.support(sentence, texts)
        texts.sort(key=lambda text: self._rough_cost(sentence, text))
        best: list[str] = []
        for text in texts:  # Clauses only add to a cost, so most need not be read.
            least = min((self.cost(sentence, known) for known in best), default=_NO_FLIP)
            if self._rough_cost(sentence, text) < least:
                best.append(text)
        best.sort(key=lambda text: self.cost(sentence, text))
        return best + [text for text in texts if text not in best]

    def cost(self, sentence: Sentence, text: str) -> float:
        return self._rough_cost(sentence, text) + _OPPOSING_CLAUSE * self._opposition(
            sentence, text
        )

    def is_sound(self, sentence: Sentence, text: str) -> bool:
        """Whether it firmly gets the target, with no clause firmly against."""
        # In NLI, no "neutral" is as sure as a contradiction.
        least = _FIRM if self._reads_parts else _JARRING
        is_firm = self.flips(sentence, text) and self.support(sentence, [text])[0] >= least
        return is_firm and self._opposition(sentence, text) < _FIRM

    def jars(self, sentence: Sentence) -> bool:
        """Whether the sentence, left as it is, would contradict a text that has the target."""
        return self.support(sentence, [sentence.text])[0] <= -_JARRING

    def opposes(self, sentence: Sentence) -> bool:
        return self._reads_parts and self.support(sentence, [sentence.text])[0] <= -_SURE

    def shortest(self, sentence: Sentence, texts: Sequence[str]) -> str:
        """The rewrite, or one phrase of one, with the fewest changes that firmly gets the target.

        Failing that it is the first of the texts.
        """
        old, most = sentence.text, words_between(sentence.text, texts[0])
        parts = [
            with_articles(old, apply_changes(old, phrase))
            for text in texts
            for phrase in phrases(old, changes_in(old, text))
        ]
        sizes = {text: words_between(old, text) for text in (*texts, *parts)}
        for size in sorted({size for size in sizes.values() if 0 < size < most}):
            alike = [text for text in sizes if sizes[text] == size]
            support, best = max(zip(self.support(sentence, alike), alike, strict=True))
            if support >= _FIRM and self.flips(sentence, best):
                return best
        return texts[0]

    def combined(self, sentence: Sentence, texts: Sequence[str]) -> list[str]:
        """The best version of each clause, from whichever rewrite has it, in the old frame."""
        old = clauses(sentence.text) if self._reads_parts else []
        aligned = [parts for parts in map(clauses, texts) if old and len(parts) == len(old)]
        best = []
        for before, *versions in zip(old, *aligned, strict=True) if aligned else ():
            clause = sentence._replace(text=before)
            self.support(clause, versions)
            best.append(min(versions, key=partial(self._rough_cost, clause)))
        return [with_clauses(sentence.text, best)] if best else []

    def shrunk(self, sentence: Sentence, text: str) -> str:
        """With each change undone that neither helps the decision nor is a reversal in itself."""
        changes = changes_in(sentence.text, text)
        for undone in undoable(sentence.text, changes):
            kept = [change for change in changes if change not in undone]
            if not 0 < len(kept) < len(changes):
                continue
            shorter = with_articles(sentence.text, apply_changes(sentence.text, kept))
            if (
                self.flips(sentence, shorter)
                and self.cost(sentence, shorter) < self.cost(sentence, text)
                and not any(self._reverses(sentence, c.before, c.after) for c in undone)
            ):
                changes, text = kept, shorter
        return text

    def _rough_cost(self, sentence: Sentence, text: str) -> float:
        label = self._evaluator.decider.task.names[self._evaluator.target].lower()
        words = words_between(sentence.text, text)
        return (
            words
            + _TOO_MANY * (words > self._most)
            + _DOUBT * max(_SURE - self.support(sentence, [text])[0], 0)
            + _NAMED_LABEL * (label in text.lower() and label not in sentence.text.lower())
            + _NO_FLIP * (not self.flips(sentence, text))
        )

    def _opposition(self, sentence: Sentence, text: str) -> float:
        parts = clauses(text) if self._reads_parts else []
        return min(max([0, *(-margin for margin in self.support(sentence, parts))]), 1)

    def _reverses(self, sentence: Sentence, before: str, after: str) -> bool:
        if not (self._reads_parts and before.strip() and after.strip()):
            return False
        old, new = self.support(sentence, [before.strip(), after.strip()])
        return old <= -_FIRM and new >= _FIRM
