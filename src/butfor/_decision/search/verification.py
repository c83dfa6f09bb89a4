"""From what a search left with the judge to a result: choose, verify afresh, and give reasons."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

from butfor._core.results import Counterfactual
from butfor._core.spans import diff_words
from butfor._decision.deciders.base import Decision
from butfor._decision.search.evaluator import Judge
from butfor._decision.templates.form import Edit

_SPARE = 3
"""How many answers may fail verification before the rest are given up."""


class Verdict:
    def __init__(
        self, judge: Judge, labels: Sequence[Any], fluency: Callable[[Edit], float | None]
    ) -> None:
        self._judge, self._form, self._labels, self._fluency = judge, judge.form, labels, fluency
        self._refuted: dict[str, Decision] = {}

    def verified(self, ranked: Sequence[Edit], count: int) -> list[Counterfactual]:
        """The first `count` edits that differ in substance and hold when read afresh."""
        judge, found, taken = self._judge, list[Counterfactual](), list[frozenset[object]]()
        judge.budget.reserve = 0
        for edit in ranked:
            if len(found) == count or len(self._refuted) > _SPARE or judge.budget.left <= 0:
                break
            essence = judge.essence(edit)
            if any(map(essence.issuperset, taken)) or not self._form.fits(edit):
                continue
            decision = judge.decider.verify(edit.text)
            judge.budget.spend(1)
            if decision.outcome == judge.target:
                taken.append(essence)
                found.append(self._describe(edit.text, edit, decision, self._fluency(edit)))
            else:
                self._refuted[edit.text] = decision
        return found

    def closest_miss(self) -> Counterfactual | None:
        decisions = self._judge.decisions | self._refuted
        target, tried = self._judge.target, self._judge.tried
        misses = [t for t in islice(decisions, 1, None) if not decisions[t].fault]
        if not misses:
            return None
        text = max(misses, key=lambda text: decisions[text].margins[target])
        if misfits := list(self._flipped_misfits()):
            text = min(misfits, key=lambda text: len(diff_words(self._form.text, text)))
        edit = tried.get(text)
        return self._describe(text, edit, decisions[text], self._fluency(edit) if edit else None)

    def reason(self, ending: str, max_changes: int | None) -> str:
        judge = self._judge
        count = len(judge.decisions) - 1
        if self._refuted:
            return "The edits that seemed to flip the decision did not hold when judged afresh."
        flips = [edit for edit in judge.tried.values() if judge.flips(edit.text)]
        if (flips or any(self._flipped_misfits())) and not any(map(self._form.fits, flips)):
            return "The only edits that flipped the decision do not fit the template."
        if flips and ending == "finished":
            return f"Every edit that flipped the decision needs over {max_changes} changes."
        tried = f"{count:,} edit{'' if count == 1 else 's'}"
        if ending != "finished":
            limit = "max_samples" if ending == "budget_spent" else "time_limit"
            return f"The search reached {limit} after {tried} with no answer; raise it to go on."
        if not count:
            return "No replacement gave a different text that fits the template once encoded."
        return f"The search tried {tried}, and none flipped the decision."

    def _flipped_misfits(self) -> Iterator[str]:
        judge = self._judge
        for text in judge.decisions:
            if text in judge.misfits and judge.flips(text):
                yield text

    def _describe(
        self, text: str, edit: Edit | None, decision: Decision, fluency: float | None
    ) -> Counterfactual:
        return Counterfactual(
            input=text,
            changes=self._form.changes(edit) if edit else diff_words(self._form.text, text),
            score=decision.probabilities[self._judge.target],
            outcome=None if decision.outcome is None else self._labels[decision.outcome],
            distance=self._judge.cost(edit).distance if edit else None,
            fluency=fluency,
            reasoning=decision.reasoning,
        )
