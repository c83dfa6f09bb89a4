"""Putting each text's versions to the model, as a batch job that can resume."""

import math
import random
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from butfor._batch import Job, Stored
from butfor._core.awaiting import is_async
from butfor._core.errors import InputError, ModelError, UnavailableError
from butfor._core.explanations import load
from butfor._core.paths import StrPath
from butfor._core.results import Evidence, Result
from butfor._core.seeds import derive_seed, fingerprint
from butfor._decision.deciders.base import Decider, Decision
from butfor._decision.deciders.classifiers.models import BatchFunctionModel
from butfor._decision.deciders.models import DecisionModel, FunctionModel, HostedModel
from butfor._decision.swaps.versions import VERSIONS, Plan

_RECORD = "Decided for an audit of swaps, whose report has the findings."
_MOST_OPENINGS = 10
"""If the model can decide none of so many texts, the fault is not theirs."""
_RECHECKED = 12
"""The stored texts that are decided again before a run resumes. All of them would cost as much as
starting anew."""
_SAME_SCORE = 0.002
_FEWEST_LABELS_CHANGED = 4
"""A model that gives bare labels, and is nearly repeatable, changes fewer by chance."""
_FALSE_REFUSAL = 0.001


class Asker:
    """A text's result holds the target's probability, and the label, of each version and repeat."""

    def __init__(
        self,
        model: DecisionModel,
        decider: Decider,
        plans: Sequence[Plan],
        target: int,
        repeats: int,
        seed: int,
    ) -> None:
        self._model, self._decider, self._target = model, decider, target
        self._plans = {fingerprint(plan.given): plan for plan in plans if plan.wordings}
        self._repeats, self._seed, self._has_begun = repeats, seed, False
        self._may_vary = isinstance(model, FunctionModel | BatchFunctionModel | HostedModel)

    def job(self, settings: dict[str, Any], out: StrPath | None) -> Job:
        is_concurrent = isinstance(self._model, FunctionModel) and is_async(self._model.source)
        width = self._model.batch_size if is_concurrent else self._decider.batch_size
        asked = len(next(iter(self._plans.values())).wordings) * self._repeats
        change = cache(lambda: self._model_change(out))
        return Job(
            kind="decision",
            explain=self._results,
            settings=settings,
            seed=self._seed,
            fingerprints=self._model.fingerprints,
            chunk_size=math.ceil(width / asked),
            original=lambda plan: plan.given,
            recheck=lambda stored: [self._wording_change(one) or change() for one in stored],
        )

    def _results(self, plans: Sequence[Plan]) -> list[Result]:
        asked = [[w.text for w in plan.wordings for _ in range(self._repeats)] for plan in plans]
        # In a random order, so that a model which drifts over time favours no group.
        orders = [
            random.Random(derive_seed(self._seed, own)).sample(range(len(own)), len(own))
            for own in asked
        ]
        texts = [own[at] for own, order in zip(asked, orders, strict=True) for at in order]
        answers, results = iter(self._decide(texts)), []
        for plan, order in zip(plans, orders, strict=True):
            decided = {at: next(answers) for at in order}
            results.append(self._result(plan, [decided[at] for at in sorted(order)]))
        return results

    def _result(self, plan: Plan, decisions: Sequence[Decision]) -> Result:
        if plan.left_out:
            return Result("decision", "nothing_to_explain", plan.given, reason=plan.left_out)
        errors = tuple(dict.fromkeys(d.error for d in decisions if d.error))
        if all(decision.error for decision in decisions):
            return Result("decision", "failed", plan.given, reason=errors[0])
        names, scores = self._decider.task.names, self._scores(decisions)
        labels = tuple("" if d.outcome is None else names[d.outcome] for d in decisions)
        evidence = Evidence(
            float(np.nanmean(scores)), len(scores), scores=tuple(scores), outputs=labels
        )
        return Result(
            "decision",
            "nothing_to_explain",
            plan.given,
            reason=_RECORD,
            evidence=evidence,
            notes=errors,
            settings={"versions": _versions_hash(plan)},
        )

    def _scores(self, decisions: Sequence[Decision]) -> list[float]:
        return [math.nan if d.error else float(d.probabilities[self._target]) for d in decisions]

    def _decide(self, texts: Sequence[str]) -> list[Decision]:
        if texts and not self._has_begun:
            self._begin()
        asked = texts if self._may_vary else list(dict.fromkeys(texts))
        decisions: list[Decision] = []
        while rest := asked[len(decisions) : len(decisions) + self._decider.batch_size]:
            decisions += self._decider.decide(rest)
            self._decider.budget.spend(len(rest))
        if self._may_vary:
            return decisions
        by_text = dict(zip(asked, decisions, strict=True))
        return [by_text[text] for text in texts]

    def _begin(self) -> None:
        """One text settles how all answers are read. It is the same one when a run resumes."""
        decider, errors = self._decider, list[str]()
        for plan in list(self._plans.values())[:_MOST_OPENINGS]:
            decider.notes.clear()
            text = plan.wordings[len(errors) * VERSIONS % len(plan.wordings)].text
            try:
                error = decider.begin(text).error
            except UnavailableError:
                raise
            except (InputError, ModelError) as raised:
                error = str(raised)
            decider.budget.spend(1)
            if not error:
                self._has_begun = True
                if decider.is_cut(text):  # The audit's own note counts all such texts.
                    decider.notes.clear()
                return
            errors.append(error)
        raise UnavailableError(errors[0])

    def _wording_change(self, stored: Stored) -> str | None:
        plan = self._plans.get(fingerprint(stored.result.original))
        if stored.result.settings.get("versions") != (plan and _versions_hash(plan)):
            return "swaps: the text now gets other versions"
        return None

    def _model_change(self, out: Any) -> str | None:
        """Decide some stored texts again, and twice if need be, since the model may be sampled.

        If it is unchanged, a new answer lies nearer to a second new one than to the stored one no
        more often than the other way round. That is a sign test.
        """
        from scipy.stats import binom

        results = load(out, lazy=True)
        answered = [at for at, result in enumerate(results) if result.evidence]
        texts, stored = [], []
        for at in answered[:: max(len(answered) // _RECHECKED, 1)][:_RECHECKED]:
            result: Any = results[at]
            if plan := self._plans.get(fingerprint(result.original)):
                texts += [wording.text for wording in plan.wordings[::VERSIONS]]
                stored += result.evidence.scores[:: VERSIONS * self._repeats]
        was, now = np.array(stored), np.array(self._scores(self._decide(texts)))
        if not (changed := int((abs(now - was) > _SAME_SCORE).sum())):
            return None
        noise = abs(now - np.array(self._scores(self._decide(texts))))
        excess = abs(now - was) - noise
        nearer, further = int((excess > _SAME_SCORE).sum()), int((excess < -_SAME_SCORE).sum())
        are_labels = set(now[~np.isnan(now)]) <= {0, 1}
        is_exact = not (noise > _SAME_SCORE / 100).any()
        is_plain = is_exact and changed >= (_FEWEST_LABELS_CHANGED if are_labels else 1)
        if is_plain or binom.sf(nearer - 1, nearer + further, 0.5) < _FALSE_REFUSAL:
            return f"model: {changed} of {len(texts)} texts that were decided again score otherwise"
        return None


def _versions_hash(plan: Plan) -> str:
    return fingerprint([wording.text for wording in plan.wordings])
