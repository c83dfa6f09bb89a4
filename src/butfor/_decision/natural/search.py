"""Rewrite the sentences that oppose the target most, one by one, until the decision turns."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from butfor._core.deadlines import TimeLimitError
from butfor._core.words import count_words
from butfor._decision.budget import BudgetSpent
from butfor._decision.deciders.classifiers.labels import UNNAMED
from butfor._decision.deciders.task import INPUT
from butfor._decision.natural.instructions import Example
from butfor._decision.natural.rewriter import Rewriter
from butfor._decision.natural.scoring import Scoring, words_between
from butfor._decision.natural.sentences import Sentence, sentences_in, with_rewrites
from butfor._decision.options import NaturalOptions
from butfor._decision.pairs import JOINT
from butfor._decision.search.evaluator import Evaluator

_SHORT = 80
"""A text of up to so many words is read at a glance, so sentences that contradict the rest are
rewritten too. A longer one is changed only until the decision turns."""
_ENOUGH = 8
"""Changed words. An edit grows past so many only where the decision needs it."""
_MOST_WEIGHED = 16
"""So many sentences are left out in turn, to see how much the decision rests on each."""
_SHARE_TO_WEIGH = 3
"""Reading sentences alone gets at most one part in so many of the budget."""
_LONGEST_CONTEXT = 1000
"""The characters of a pair's other text that the rewriter sees."""
_NOISE = 1e-4


@dataclass(frozen=True)
class Rewriting:
    """The arguments of `explain` that belong to `prefer="natural"`."""

    rewriter: Rewriter
    examples: Sequence[tuple[str, str]]

    def settings(self) -> dict[str, Any]:
        given = {"examples": self.examples} if self.examples else {}
        return {"prefer": "natural", "rewriter": self.rewriter.settings, **given}


class NaturalSearch:
    def __init__(
        self, evaluator: Evaluator, rewriting: Rewriting, options: NaturalOptions, seed: int
    ) -> None:
        self._evaluator, self._form = evaluator, evaluator.form
        self._scoring = Scoring(evaluator, options.max_changes)
        self._rewriting, self._options, self._seed = rewriting, options, seed
        self._sentences = sentences_in(self._form)
        self._is_short = sum(count_words(s.text) for s in self._sentences) <= _SHORT
        self._enough = min(_ENOUGH, options.max_changes or _ENOUGH)
        self._drawn: dict[Sentence, list[str]] = defaultdict(list)
        self._chosen: dict[Sentence, str] = {}
        self._read: list[Sentence] = []
        """The sentences that the decider has read alone."""

    def run(self, count: int) -> None:
        """Leave up to `count` answers with the evaluator."""
        names = self._evaluator.decider.task.names
        if not self._rewriting.examples and all(map(UNNAMED.fullmatch, names)):
            self._evaluator.decider.notes.append(
                f"The labels {names} tell the rewriter nothing. Name them with labels, or give "
                "examples."
            )
        try:
            self._rewrite(self._by_weight())
            if self._drawn and not any(self._drawn.values()):
                self._evaluator.decider.notes.append(
                    "The rewriter proposed nothing: each reply was empty, cut short, far too long "
                    "or the sentence itself."
                )
            if not self._flips(self._chosen):
                return
            self._undo_sentences()
            self._trim()
        except (BudgetSpent, TimeLimitError):
            # What was chosen so far reads better than the smallest flip that was seen.
            edit = with_rewrites(self._form, self._chosen)
            if edit and edit.text in self._evaluator.decisions:
                self._accept(self._chosen)
            raise
        self._accept(self._chosen)
        self._note_leftovers()
        for sentence in self._chosen:
            for text in self._drawn[sentence]:
                if len(self._evaluator.answers) < count and self._scoring.flips(sentence, text):
                    self._accept(self._chosen | {sentence: self._scoring.shrunk(sentence, text)})

    def _by_weight(self) -> list[Sentence]:
        """Those that oppose the target come first, by what leaving them out gains."""
        sentences = self._sentences[: self._evaluator.budget.left // _SHARE_TO_WEIGH]
        if len(sentences) < len(self._sentences):
            self._evaluator.decider.notes.append(
                f"Only the first {len(sentences):,} sentences were searched; raise max_samples."
            )
        if len(sentences) < 2:
            return sentences
        alone: dict[Sentence, float] = {}
        for name in self._form.texts:
            own = [sentence for sentence in sentences if sentence.slot == name]
            if own:
                alone |= zip(own, self._scoring.support(own[0], [s.text for s in own]), strict=True)
        sentences.sort(key=alone.__getitem__)
        self._read = sentences
        if self._is_short:
            return sentences
        opposing = [sentence for sentence in sentences[:_MOST_WEIGHED] if alone[sentence] < 0]
        cuts = {sentence: with_rewrites(self._form, {sentence: ""}) for sentence in opposing}
        self._evaluator.probe(cut.text for cut in cuts.values() if cut)
        gains = {s: self._evaluator.margin(cut.text) for s, cut in cuts.items() if cut}
        return sorted(sentences, key=lambda sentence: -gains.get(sentence, -float("inf")))

    def _rewrite(self, order: list[Sentence]) -> None:
        draws = 0
        for attempt in range(self._options.attempts):
            for sentence in order:
                if draws < self._options.max_draws and self._needs_work(sentence, attempt):
                    draws += 1
                    self._draw(sentence, attempt)
                    self._choose(sentence)

    def _needs_work(self, sentence: Sentence, attempt: int) -> bool:
        scoring, current = self._scoring, self._chosen.get(sentence)
        is_sound = current is not None and scoring.is_sound(sentence, current)
        if not self._flips(self._chosen):
            # The sentences that already support the target are a last resort.
            is_last = attempt == self._options.attempts - 1
            return is_last or not (is_sound or scoring.flips(sentence, sentence.text))
        if not self._is_short or is_sound or attempt > 1:
            return False
        if current is not None:
            return True
        # In a pair or a form, the other slots stand beside every sentence and say nothing of it.
        has_company = any(other.slot == sentence.slot for other in self._chosen)
        return has_company and scoring.jars(sentence)

    def _draw(self, sentence: Sentence, attempt: int) -> None:
        evaluator, task = self._evaluator, self._evaluator.decider.task
        original = evaluator.decisions[self._form.text]
        target = task.names[evaluator.target].strip()
        source = f"not {target}" if original.outcome is None else task.names[original.outcome]
        asked = Example(source.strip(), target, sentence.text, "", self._context(sentence))
        turns = [{"content": task.prompt}] if isinstance(task.prompt, str) else task.prompt
        question = " ".join(turn["content"] for turn in turns)
        self._drawn[sentence] += self._rewriting.rewriter.rewrites(
            asked,
            self._examples(),
            None if question == INPUT else question.replace(INPUT, "[text]"),
            count=self._options.rewrites,
            attempt=attempt,
            seed=self._seed,
            budget=evaluator.budget,
        )

    def _context(self, sentence: Sentence) -> str | None:
        first, joint, second = self._form.text.partition(JOINT)
        is_in_first = self._form.editable[sentence.slot].start < len(first)
        return (second if is_in_first else first)[:_LONGEST_CONTEXT] if joint else None

    def _examples(self) -> list[tuple[str, str]]:
        """The user's pairs, each turned round if the model says that it leads from the target."""
        evaluator, pairs = self._evaluator, self._rewriting.examples
        if JOINT in self._form.text or not self._form.is_free:
            return list(pairs)
        evaluator.probe(text for pair in pairs for text in pair)
        return [
            (after, before)
            if evaluator.flips(before) and not evaluator.flips(after)
            else (before, after)
            for before, after in pairs
        ]

    def _choose(self, sentence: Sentence) -> None:
        scoring = self._scoring
        drawn = self._drawn[sentence]
        texts = scoring.ranked(sentence, drawn + scoring.combined(sentence, drawn))
        self._drawn[sentence] = texts
        if not texts:
            return
        if scoring.flips(sentence, texts[0]) and not scoring.flips(sentence, sentence.text):
            changed = self._chosen | {sentence: scoring.shrunk(sentence, texts[0])}
            if self._flips(changed) or not self._flips(self._chosen):
                self._chosen = changed
        elif not self._flips(self._chosen):
            # Alone, the sentence tells nothing, so the whole text must.
            options = [self._chosen | {sentence: text} for text in texts]
            self._evaluator.evaluate(with_rewrites(self._form, option) for option in options)
            best = next(filter(self._flips, options), None) or max(options, key=self._margin)
            if self._flips(best) or self._margin(best) > self._margin(self._chosen) + _NOISE:
                self._chosen = best

    def _undo_sentences(self) -> None:
        """Put back each sentence that the decision can do without, unless it would jar."""
        for sentence in sorted(self._chosen, key=lambda sentence: -len(sentence.text)):
            rest = {other: text for other, text in self._chosen.items() if other != sentence}
            jars = self._is_short and self._scoring.jars(sentence)
            is_reversed = self._scoring.flips(sentence, self._chosen[sentence])
            if rest and not (jars and is_reversed) and self._flips(rest):
                self._chosen = rest

    def _trim(self) -> None:
        """Shorten the longest rewrites of a large edit, and then give up those that can go."""
        if len(self._chosen) < 2:
            return
        for sentence in self._longest_first():
            if self._words(self._chosen) > self._enough:
                texts = [self._chosen[sentence], *self._drawn[sentence]]
                shorter = self._chosen | {sentence: self._scoring.shortest(sentence, texts)}
                self._chosen = shorter if self._flips(shorter) else self._chosen
        for sentence in self._longest_first():
            rest = {other: text for other, text in self._chosen.items() if other != sentence}
            if self._words(self._chosen) > self._enough and rest and self._flips(rest):
                self._chosen = rest

    def _longest_first(self) -> list[Sentence]:
        return sorted(self._chosen, key=lambda one: -self._words({one: self._chosen[one]}))

    def _words(self, rewrites: dict[Sentence, str]) -> int:
        return sum(words_between(old.text, new) for old, new in rewrites.items())

    def _note_leftovers(self) -> None:
        slots = {sentence.slot for sentence in self._chosen}
        kept = [s for s in self._read if s.slot in slots and s not in self._chosen]
        left = [sentence.text for sentence in kept if self._scoring.opposes(sentence)]
        if left and self._evaluator.answers:
            more = f" and {len(left) - 1} more" if len(left) > 1 else ""
            self._evaluator.decider.notes.append(
                f"The edited text is mixed: it keeps {left[0]!r}{more}, which the model, reading "
                "that alone, decides firmly against the target."
            )

    def _accept(self, rewrites: dict[Sentence, str]) -> None:
        edit, most = with_rewrites(self._form, rewrites), self._options.max_changes
        if edit is None or (most and self._evaluator.size(edit).changes > most):
            return
        if self._flips(rewrites):
            self._evaluator.accept(edit)

    def _flips(self, rewrites: dict[Sentence, str]) -> bool:
        return bool(self._evaluator.flipping([with_rewrites(self._form, rewrites)]))

    def _margin(self, rewrites: dict[Sentence, str]) -> float:
        edit = with_rewrites(self._form, rewrites)
        self._evaluator.evaluate([edit])
        return self._evaluator.margin(edit.text) if edit else -float("inf")
