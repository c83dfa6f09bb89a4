"""Every search has its candidates evaluated here, which keeps to the budget and asks only once."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from butfor._core.errors import InputError, ModelError, UnavailableError
from butfor._core.results import TextChange
from butfor._core.retries import without_waiting
from butfor._core.words import count_words
from butfor._decision.deciders.base import Decider, Decision
from butfor._decision.templates.form import Edit, Form


class EditSize(NamedTuple):
    """Smaller is better, in this order."""

    changes: int
    """Slots, and words of free text."""
    distance: float
    """The same, with each number counted as the share of its range that it moved."""


class Evaluator:
    def __init__(self, decider: Decider, form: Form, target: int, original: Decision) -> None:
        self.decider, self.form, self.target, self.budget = decider, form, target, decider.budget
        self.decisions: dict[str, Decision] = {form.text: original}
        self.tried: dict[str, Edit] = {}
        """The evaluated texts that fit the template."""
        self.invalid: set[str] = set()
        """Those that do not, which only the paper's methods propose."""
        self.probes: set[str] = set()
        """Texts that were read only to guide the search, such as one sentence alone."""
        self.awkward: dict[str, bool] = {}
        """Whether an answer reads badly, where a fluency model has judged that."""
        self.answers: list[Edit] = []
        """Finished answers. Edits that only add to one of them are of no more interest."""
        self._taken: list[frozenset[object]] = []

    def decide(self, texts: Iterable[str]) -> None:
        """Decide the texts that are new, in batches, for as long as the budget lasts."""
        waiting = [text for text in dict.fromkeys(texts) if text not in self.decisions]
        while waiting:
            self.budget.check()
            size = min(self.decider.batch_size, self.budget.left)
            batch, waiting = waiting[:size], waiting[size:]
            self.decisions.update(zip(batch, self._decisions(batch), strict=True))
            self.budget.spend(len(batch))

    def probe(self, texts: Iterable[str]) -> None:
        texts = list(texts)
        self.probes.update(text for text in texts if text not in self.decisions)
        self.decide(texts)

    def _decisions(self, batch: list[str]) -> list[Decision]:
        try:
            with without_waiting():
                return self.decider.decide(batch)
        except UnavailableError:
            raise
        except (ModelError, InputError):
            return [self.alone(text) for text in batch]

    def alone(self, text: str) -> Decision:
        """The decision on one text, read afresh. Where the model fails on it, an unusable one.

        A failure is the text's own only while the model still decides on the original.
        """
        for is_last in (False, True):
            try:
                with without_waiting():
                    return self.decider.verify(text)
            except UnavailableError:
                raise
            except (ModelError, InputError) as error:
                fault = str(error)
            if not is_last:
                self.decider.verify(self.form.text)
        return Decision.unusable(len(self.decider.task.labels), fault)

    def notes(self) -> Iterator[str]:
        if errors := [decision.error for decision in self.decisions.values() if decision.error]:
            yield (
                f"The model gave no usable decision on {len(errors):,} of the edits. They were "
                f"left out, so other or smaller answers may exist. {errors[0]}"
            )

    def evaluate(self, edits: Iterable[Edit | None]) -> list[Edit]:
        """Decide edits, skipping None, which stands for one that broke the template."""
        valid = {e.text: e for e in edits if e and e.slots and self.is_new(e)}
        try:
            self.decide(valid)
        finally:
            self.tried |= {text: edit for text, edit in valid.items() if text in self.decisions}
        return list(valid.values())

    def flipping(self, edits: Iterable[Edit | None]) -> list[Edit]:
        """Those of the edits that reach the target, smallest first."""
        return self.smallest_first(edit for edit in self.evaluate(edits) if self.flips(edit.text))

    def flips_so_far(self) -> list[Edit]:
        return [edit for text, edit in self.tried.items() if self.flips(text)]

    def flips(self, text: str) -> bool:
        return self.decisions[text].outcome == self.target

    def margin(self, text: str) -> float:
        return self.decisions[text].margins[self.target]

    def smallest_first(self, edits: Iterable[Edit]) -> list[Edit]:
        return sorted(edits, key=lambda edit: (self.size(edit), -self.margin(edit.text)))

    def size(self, edit: Edit) -> EditSize:
        form, changes, distance = self.form, 0, 0.0
        for name, new in edit.slots.items():
            count = words_changed(form.diff(name, new)) if name in form.texts else 1
            number = form.numbers.get(name)
            changes += count
            distance += abs(form.shift(name, new)) / max(number.span, 1) if number else count
        return EditSize(changes, distance)

    def accept(self, edit: Edit) -> None:
        self.answers.append(edit)
        self._taken.append(self.signature(edit))

    def is_new(self, edit: Edit) -> bool:
        return not self._taken or not any(map(self.signature(edit).issuperset, self._taken))

    def signature(self, edit: Edit) -> frozenset[object]:
        """What makes an answer its own: raising a number by a bit more is the same answer."""
        parts: set[object] = set()
        for name, new in edit.slots.items():
            if name in self.form.numbers:
                parts.add((name, self.form.shift(name, new) > 0))
            else:
                parts |= {(name, c.start, c.after) for c in self.form.diff(name, new)}
        return frozenset(parts)


def words_changed(changes: Sequence[TextChange]) -> int:
    """Words replaced, inserted or deleted. A change of marks alone counts as one."""
    return sum(max(count_words(change.before), count_words(change.after), 1) for change in changes)
