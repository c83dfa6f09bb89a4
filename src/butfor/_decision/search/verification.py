"""From a finished search to its result: verify the answers afresh, or say why there are none."""

from collections.abc import Iterable
from itertools import islice

from butfor._core.deadlines import TimeLimitError
from butfor._core.results import Counterfactual
from butfor._core.spans import diff_words
from butfor._decision.deciders.base import Decision
from butfor._decision.search.evaluator import Evaluator
from butfor._decision.templates.form import Edit

_MOST_REFUTED = 3
"""Once more answers than this fail verification, the model does not repeat itself."""


class Verifier:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator, self._form, self._decider = evaluator, evaluator.form, evaluator.decider
        self._refuted: dict[str, Decision] = {}
        invalid = (text for text in evaluator.decisions if text in evaluator.invalid)
        self._invalid_flips = list(filter(evaluator.flips, invalid))

    def verified(self, ranked: Iterable[Edit], count: int) -> tuple[Counterfactual, ...]:
        """The first `count` edits that differ in substance and hold when read afresh."""
        budget = self._evaluator.budget
        budget.reserve = 0
        found: dict[frozenset[object], Counterfactual] = {}
        for edit in ranked:
            if len(found) == count or len(self._refuted) > _MOST_REFUTED or budget.left <= 0:
                break
            signature = self._evaluator.signature(edit)
            if any(map(signature.issuperset, found)) or not self._form.fits(edit):
                continue
            try:
                decision = self._evaluator.alone(edit.text)
            except TimeLimitError:
                break
            budget.spend(1)
            if decision.outcome == self._evaluator.target:
                found[signature] = self._describe(edit.text, edit, decision)
            else:
                self._refuted[edit.text] = decision
        return tuple(found.values())

    def closest_miss(self) -> Counterfactual | None:
        decisions = self._evaluator.decisions | self._refuted
        probes = self._evaluator.probes - self._evaluator.tried.keys()
        edits = (text for text in islice(decisions, 1, None) if text not in probes)
        misses = [text for text in edits if not decisions[text].error]
        if not misses:
            return None
        text = max(misses, key=lambda text: decisions[text].margins[self._evaluator.target])
        if self._invalid_flips:
            text = min(self._invalid_flips, key=lambda text: len(diff_words(self._form.text, text)))
        return self._describe(text, self._evaluator.tried.get(text), decisions[text])

    def reason(self, ending: str, max_changes: int | None) -> str:
        probes = self._evaluator.probes - self._evaluator.tried.keys()
        count = len(self._evaluator.decisions.keys() - probes) - 1
        flips = self._evaluator.flips_so_far()
        if self._refuted:
            return "The edits that seemed to flip the decision did not hold when judged afresh."
        if (flips or any(self._invalid_flips)) and not any(map(self._form.fits, flips)):
            return "The only edits that flipped the decision do not fit the template."
        if flips and max_changes and ending == "finished":
            return f"Every edit that flipped the decision needs over {max_changes} changes."
        tried = f"{count:,} edit{'' if count == 1 else 's'}"
        if ending != "finished":
            limit = "max_samples" if ending == "budget_spent" else "time_limit"
            return f"The search reached {limit} after {tried} with no answer; raise it to go on."
        if not count:
            return "No replacement gave a different text that fits the template once encoded."
        return f"The search tried {tried}, and none flipped the decision."

    def _describe(self, text: str, edit: Edit | None, decision: Decision) -> Counterfactual:
        labels = self._decider.task.labels
        return Counterfactual(
            input=text,
            changes=self._form.changes(edit) if edit else diff_words(self._form.text, text),
            score=decision.probabilities[self._evaluator.target],
            outcome=None if decision.outcome is None else labels[decision.outcome],
            distance=self._evaluator.size(edit).distance if edit else None,
            fluency=self._decider.min_fluency(text, self._form.spans(edit)) if edit else None,
            reasoning=decision.reasoning,
        )
