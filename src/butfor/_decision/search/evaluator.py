"""The judge: every search asks it about candidates, and it remembers each answer."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from butfor._core.results import TextChange
from butfor._decision.budget import Budget
from butfor._decision.deciders.base import Decider, Decision
from butfor._decision.templates.form import Edit, Form
from butfor._decision.templates.slots import Choice, Number

WORD = re.compile(r"-?\d+(?:[.,]\d+)*(?!\w)|\w+(?:['’]\w+)*")


class Cost(NamedTuple):
    """The size of an edit. Smaller is better, in this order."""

    changes: int
    """Slots, and words of free text."""
    distance: float
    """The same, with each number counted as the share of its range that it moved."""


class Judge:
    def __init__(
        self, decider: Decider, form: Form, target: int, original: Decision, budget: Budget
    ) -> None:
        self.decider, self.form, self.target, self.budget = decider, form, target, budget
        self.decisions: dict[str, Decision] = {form.text: original}
        self.tried: dict[str, Edit] = {}
        """The judged texts that fit the template."""
        self.misfits: set[str] = set()
        """Those that do not, which only the paper's methods propose."""
        self.answers: list[Edit] = []
        """Finished answers. Edits that only add to one of them are of no more interest."""
        self._taken: list[frozenset[object]] = []

    def decide(self, texts: Iterable[str]) -> None:
        """Judge the texts that are new, in batches, for as long as the budget lasts."""
        waiting = [text for text in dict.fromkeys(texts) if text not in self.decisions]
        while waiting:
            self.budget.check()
            size = min(self.decider.batch_size, self.budget.left)
            batch, waiting = waiting[:size], waiting[size:]
            self.decisions.update(zip(batch, self.decider.decide(batch), strict=True))
            self.budget.spend(len(batch))

    def weigh(self, edits: Iterable[Edit | None]) -> list[Edit]:
        """Judge edits, skipping None, which stands for one that broke the template."""
        valid = {e.text: e for e in edits if e and e.slots and self.is_new(e)}
        try:
            self.decide(valid)
        finally:
            self.tried |= {text: edit for text, edit in valid.items() if text in self.decisions}
        return list(valid.values())

    def flipping(self, edits: Iterable[Edit | None]) -> list[Edit]:
        """Those of the edits that reach the target, smallest first."""
        return self.smallest_first(edit for edit in self.weigh(edits) if self.flips(edit.text))

    def flips(self, text: str) -> bool:
        return self.decisions[text].outcome == self.target

    def margin(self, text: str) -> float:
        return self.decisions[text].margins[self.target]

    def smallest_first(self, edits: Iterable[Edit]) -> list[Edit]:
        return sorted(edits, key=lambda edit: (self.cost(edit), -self.margin(edit.text)))

    def cost(self, edit: Edit) -> Cost:
        changes, distance = 0, 0.0
        for name, new in edit.slots.items():
            field = self.form.editable[name]
            if isinstance(slot := field.slot, Number):
                moved = abs(slot._to_steps(new) - slot._to_steps(field.text))
                changes, distance = changes + 1, distance + moved / max(slot._span, 1)
            else:
                count = 1 if isinstance(slot, Choice) else words_changed(self.form.diff(name, new))
                changes, distance = changes + count, distance + count
        return Cost(changes, distance)

    def accept(self, edit: Edit) -> None:
        self.answers.append(edit)
        self._taken.append(self.essence(edit))

    def is_new(self, edit: Edit) -> bool:
        return not self._taken or not any(map(self.essence(edit).issuperset, self._taken))

    def essence(self, edit: Edit) -> frozenset[object]:
        """What makes an answer its own: raising a number by a bit more is the same answer."""
        parts: set[object] = set()
        for name, new in edit.slots.items():
            field = self.form.editable[name]
            if isinstance(slot := field.slot, Number):
                parts.add((name, slot._to_steps(new) > slot._to_steps(field.text)))
            elif isinstance(slot, Choice):
                parts.add((name, new))
            else:
                parts |= {(name, c.start, c.after) for c in self.form.diff(name, new)}
        return frozenset(parts)


def words_changed(changes: Sequence[TextChange]) -> int:
    """Words replaced, inserted or deleted. A change of marks alone counts as one."""
    return sum(
        max(len(WORD.findall(change.before)), len(WORD.findall(change.after)), 1)
        for change in changes
    )
