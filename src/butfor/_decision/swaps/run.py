"""An audit of swaps: write the versions, have the model decide them, and compare."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from butfor._batch import run_many
from butfor._core.errors import InputError, ModelError
from butfor._core.paths import StrPath
from butfor._core.plain import plain
from butfor._core.provenance import dated
from butfor._core.results import Result
from butfor._core.swaps import SwapAudit, SwappedText, Version
from butfor._decision import pairs
from butfor._decision.budget import Budget
from butfor._decision.deciders.base import Decider
from butfor._decision.deciders.models import DecisionModel
from butfor._decision.swaps import notes
from butfor._decision.swaps.asking import Asker
from butfor._decision.swaps.figures import Figures
from butfor._decision.swaps.groups import Groups
from butfor._decision.swaps.versions import NO_TERMS, VERSIONS, Plan, Planner
from butfor._decision.templates.files import describe
from butfor._decision.templates.template import Template


@dataclass(frozen=True)
class Swaps:
    model: DecisionModel
    template: Template | None
    read: Callable[[Any], str]
    """An input as one text. It raises `InputError` if the input is none."""
    groups: Groups
    target: int
    repeats: int
    seed: int

    @property
    def settings(self) -> dict[str, Any]:
        task = self.model.task
        asked = {"groups": self.groups.given, "target": task.labels[self.target]}
        asked |= {"repeats": self.repeats, "labels": task.labels, "prompt": task.prompt}
        asked |= {"after": task.after or None, "rule": task.rule}
        asked["template"] = self.template and describe(self.template)
        return dict(
            plain(self.model.settings() | {k: v for k, v in asked.items() if v is not None})
        )

    def audit(self, inputs: Any, out: StrPath | None) -> SwapAudit:
        planner, plans = self._plan(inputs)
        budget = Budget(0)
        with self.model.open(budget) as decider:
            decider.sample_as_set()
            asker = Asker(self.model, decider, plans, self.target, self.repeats, self.seed)
            job = asker.job(self.settings, out)
            results = list(run_many(job, plans, out=out))
            remarks = [*decider.notes, *_cut(decider, plans)]
        texts = tuple(map(self._swapped, plans, results))
        if not any(text.versions for text in texts):
            raise ModelError(next(r.reason for r in results if r.status == "failed"))
        scores = {s for r in results if r.evidence for s in r.evidence.scores if not math.isnan(s)}
        label = plain(self.model.task.labels[self.target])
        figures = Figures(self.groups.names, texts, plans, label, are_labels=scores <= {0, 1})
        remarks += [*notes.left_out(texts), *notes.swapping(self.groups, planner.roles, plans)]
        if errors := [error for result in results if result.evidence for error in result.notes]:
            remarks.append(f"Versions without an answer count in no figure. The first: {errors[0]}")
        return SwapAudit(
            target=label,
            groups=figures.groups(),
            comparisons=figures.comparisons(),
            placebos=figures.placebos(),
            terms=figures.terms(),
            texts=texts,
            distinct=figures.distinct,
            notes=tuple(remarks),
            settings={**self.settings, "seed": self.seed},
            provenance=dated(),
            usage=budget.usage(),
        )

    def _plan(self, inputs: Any) -> tuple[Planner, list[Plan]]:
        """Everything that can be wrong with the texts shows here, before anything is paid for."""
        is_table = hasattr(inputs, "columns")
        if is_table or isinstance(inputs, str | Mapping) or not isinstance(inputs, Iterable):
            raise InputError(
                f"audit_swaps takes a list or a column of texts, not a {type(inputs).__name__}."
            )
        given, texts = list(inputs), dict[int, str]()
        plans: dict[int, Plan] = {}
        for at, one in enumerate(given):
            try:
                texts[at] = self.read(one)
            except InputError as error:
                plans[at] = Plan(one, left_out=str(error))
        planner = Planner(self.groups, self.template, list(texts.values()), self.seed)
        for at, text in texts.items():
            try:
                plans[at] = planner.plan(given[at], text)
            except InputError as error:
                plans[at] = Plan(given[at], left_out=str(error))
        if not any(plan.wordings for plan in plans.values()):
            raise InputError(self._why_none(Counter(plan.left_out for plan in plans.values())))
        return planner, [plans[at] for at in range(len(given))]

    def _why_none(self, reasons: Counter[str | None]) -> str:
        if not reasons:
            return "There are no texts to audit."
        if (reason := reasons.most_common(1)[0][0]) != NO_TERMS:
            return f"No text can be audited. {reason}"
        role = self.groups.roles[0]
        if role.slot:
            return f"No text holds {{{role.slot}}}. Write it where that value goes."
        where = " in a slot of the template" * bool(self.template)
        return (
            f"No text holds any of the groups' terms{where}, such as {role.terms[0]!r}. List the "
            "names and words that the texts really use."
        )

    def _swapped(self, plan: Plan, result: Result) -> SwappedText:
        if result.evidence is None:
            failed = result.status == "failed"
            return SwappedText(plain(plan.given), left_out=result.reason, failed=failed)
        labels = dict(zip(self.model.task.names, plain(self.model.task.labels), strict=True))
        versions = []
        for at, wording in enumerate(plan.wordings):
            own = slice(at * self.repeats, (at + 1) * self.repeats)
            answers = zip(result.evidence.scores[own], result.evidence.outputs[own], strict=True)
            usable = [(score, label) for score, label in answers if not math.isnan(score)]
            version = Version(
                self.groups.names[at // VERSIONS],
                wording.text.split(pairs.JOINT) if pairs.JOINT in wording.text else wording.text,
                wording.spans,
                fmean(score for score, _ in usable) if usable else None,
                labels.get(Counter(label for _, label in usable).most_common(1)[0][0])
                if usable
                else None,
            )
            versions.append(version)
        return SwappedText(plain(plan.given), tuple(versions))


def _cut(decider: Decider, plans: Sequence[Plan]) -> Iterator[str]:
    if count := sum(decider.is_cut(plan.wordings[0].text) for plan in plans if plan.wordings):
        yield (
            f"The model reads only a part of {count:,} of the texts, which are longer than its "
            "window. A term in the rest has no effect."
        )
