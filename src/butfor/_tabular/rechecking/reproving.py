"""Establishing saved proofs again, by a new exact search from the saved row, target and rules."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from butfor._core.errors import InputError
from butfor._core.results import Proof, Result
from butfor._report import wording
from butfor._tabular.arrays import Floats, differs
from butfor._tabular.constraints.compiled import CompiledRules
from butfor._tabular.constraints.rules import Constraints, declared_in
from butfor._tabular.constraints.sources import rules_for
from butfor._tabular.problem import Problem
from butfor._tabular.rechecking.today import UNSAVED, Today
from butfor._tabular.reference.sample import Reference
from butfor._tabular.search import PREFERENCES
from butfor._tabular.search.exact.domains import domains_of, widest
from butfor._tabular.search.exact.findings import Finding, are_answers, leeway
from butfor._tabular.search.exact.prover import FULL_WORK
from butfor._tabular.search.exact.statement import subject_of
from butfor._tabular.search.exact.trees.optimum import WORK_A_SECOND
from butfor._tabular.solve import make_problem, solve
from butfor._tabular.verify import TableOptions

PROOF_COLUMNS = ["input", "claim", "holds", "why", "same_model", "same_rules", "same_data"]

_ROWS_AT_ONCE = 128

_MORE_TIME = 4
"""The machine that checks a proof may be slower than the one that made it."""

Verdict = tuple[bool | None, str]
"""Whether a claim holds, or None where that is not settled; and why."""


class Reprover:
    """For the results of one run, which share their settings."""

    def __init__(self, first: Result, today: Today) -> None:
        settings = first.settings
        given = today.constraints is not None
        self._sources = today.rules_for(first)
        own = next((each for each in self._sources if isinstance(each, Constraints)), Constraints())
        declared = declared_in(own, settings.get("categorical", ()))
        threshold = today.threshold_for(first)
        self._reference = reference = Reference(
            today.model,
            today.data,
            today.labels,
            first.target,
            threshold,
            replace(declared, identifier=settings.get("id")),
        )
        self._lacks_models = len(today.also) < len(settings.get("also", ()))
        self._options = TableOptions(
            prefer="few_changes" if settings["prefer"] == "few_changes" else "easiest",
            count=1,
            method="exact",
            seed=first.seed,
            depth=3,
            settings={},
            fidelity=None,
            effort=settings.get("effort") or PREFERENCES[settings["prefer"]].effort,
            time_limit=_time_limit(settings),
            reasons=0,
            also=[reference.beside(model) for model in today.also],
        )
        if not given:
            self._check_saved_rules(first)

    def _check_saved_rules(self, first: Result) -> None:
        try:
            self._rules(first)
        except InputError as error:
            raise InputError(f"{UNSAVED} {error}") from error

    def _rules(self, result: Result) -> CompiledRules:
        each = [rules for source in self._sources if (rules := rules_for(source, result.original))]
        return CompiledRules(self._reference.schema, each)

    def lines(self, numbered: Sequence[tuple[int, Result]]) -> Iterator[tuple[Any, ...]]:
        """For each result, the values of `PROOF_COLUMNS` and its identifier."""
        for start in range(0, len(numbered), _ROWS_AT_ONCE):
            numbers, saved = zip(*numbered[start : start + _ROWS_AT_ONCE], strict=True)
            rows = [self._reference.schema.matched(result.original) for result in saved]
            options = self._options
            varies = any(map(callable, self._sources))
            rules = list(map(self._rules, saved)) if varies else [self._rules(saved[0])] * len(rows)
            problem = make_problem(self._reference, rows, rules)
            fresh = solve(problem, options)
            wanted = np.full(len(rows), getattr(self._reference.goal, "position", 0))
            problem = replace(problem, wanted=wanted, effort_kind=options.effort, also=options.also)
            problem = replace(problem, bounds=widest(problem.bounds))
            for row, (number, old, new) in enumerate(zip(numbers, saved, fresh, strict=True)):
                assert old.proof is not None
                holds, why = _verdict(problem, row, old, old.proof, new)
                if holds is False and self._lacks_models:
                    holds, why = None, "It rests on the other models of also, which were not given."
                yield (
                    number,
                    old.proof.kind,
                    holds,
                    why,
                    *_sameness(problem, row, old.proof),
                    old.id,
                )


def _time_limit(settings: Mapping[str, Any]) -> float | None:
    """A limit that gave the saved search more than the usual budget gives this one more again."""
    seconds = settings.get("time_limit") if settings.get("method") == "exact" else None
    return _MORE_TIME * seconds if seconds and seconds * WORK_A_SECOND > FULL_WORK else None


def _verdict(problem: Problem, row: int, old: Result, claim: Proof, new: Result) -> Verdict:
    if new.status == "nothing_to_explain":
        return False, "The row now reaches the target as it is."
    origin, owner = problem.origins[row], np.array([row])

    def moves(result: Result) -> Floats:
        point = problem.reference.schema.encode([result.counterfactuals[0].input])
        return np.where(problem.is_derived, origin, point)

    claimed = Finding(claim.lower_bound, claim.fewest_changes)
    if claim.kind == "optimal":
        changed = differs(moves(old)[0], origin)
        if not _is_allowed(problem, row, moves(old)[0]):
            return False, "The rules or the data's range no longer allow the saved answer."
        if not are_answers(problem, moves(old), owner)[0]:
            return False, "The saved answer is no longer accepted."
        # Today's data may measure the same answer's effort differently.
        least = problem.total_effort(moves(old), owner)[0] - leeway(problem, row)[changed].sum()
        claimed = Finding(least, claim.fewest_changes and int(changed.sum()))
    if new.counterfactuals:
        effort = float(problem.total_effort(moves(new), owner)[0])
        if claimed.is_refuted_by(differs(moves(new)[0], origin), effort):
            what = "an answer" if claim.kind == "impossible" else "a better answer"
            advice = wording.unmarked(wording.instruction(new, new.counterfactuals[0]))
            return False, f"There is {what}: {advice}."
    if new.proof:
        shown = Finding(new.proof.lower_bound * (1 + 1e-8), new.proof.fewest_changes)
        if shown.strength >= claimed.strength:
            return True, "It was proved again."
    return None, "The search neither proved nor refuted it."


def _is_allowed(problem: Problem, row: int, point: Floats) -> bool:
    """Whether an answer keeps to the rules on single columns, and to `max_changes`."""
    domains = {domain.position: domain for domain in domains_of(problem.bounds, row)}
    changed = np.flatnonzero(differs(point, problem.origins[row])).tolist()
    return len(changed) <= problem.bounds.max_changes[row] and all(
        position in domains and domains[position].allows(point[position]) for position in changed
    )


def _sameness(problem: Problem, row: int, claim: Proof) -> list[bool | None]:
    """Of the model, the rules and the data. The first two are fingerprinted through the last."""
    *others, data = (getattr(claim, name) == now for name, now in subject_of(problem, row).items())
    return [*(is_same if is_same or data else None for is_same in others), data]
