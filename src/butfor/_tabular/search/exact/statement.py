"""From a finding and the confirmed answers to a `Proof`: what is claimed, and what it is about."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from butfor._batch import object_fingerprint
from butfor._core.results import Proof, ProofKind
from butfor._core.seeds import fingerprint
from butfor._tabular.arrays import Bools
from butfor._tabular.constraints.bounds import Bounds
from butfor._tabular.constraints.compiled import CompiledRules
from butfor._tabular.data.guesses import some
from butfor._tabular.notes import unfamiliar
from butfor._tabular.problem import Problem
from butfor._tabular.reference.sample import Reference
from butfor._tabular.search.exact.domains import Domain, domains_of, widest
from butfor._tabular.search.exact.findings import CLOSE_ENOUGH, Findings, below_the_copy, leeway
from butfor._tabular.search.exact.linked.links import Links
from butfor._tabular.search.preferences import Preference

Best = tuple[Bools, float] | None
"""The changes and the effort of the first answer that the model confirmed, if there is one."""


class Statements:
    """The proofs of a batch's rows."""

    def __init__(
        self, problem: Problem, findings: Findings, method: str, prefer: Preference
    ) -> None:
        self._problem, self._findings = problem, findings
        self._method, self._prefer = method, prefer
        self._subjects: dict[int, dict[str, Any]] = {}

    @cached_property
    def _bounds(self) -> Bounds:
        return widest(self._problem.bounds)

    def proof(self, row: int, best: Best) -> Proof | None:
        if (found := self._findings.get(row)) is None:
            return None
        if best is not None and found.looser and found.is_refuted_by(*best):
            found = replace(found.looser, caveats=found.caveats[1:])
        problem, bound = self._problem, found.bound
        kind: ProofKind = "impossible" if bound == np.inf else "bound"
        if best is not None:
            changed, effort = best
            if found.is_refuted_by(changed, effort):
                return None
            if bound and found.is_met_by(changed, effort, leeway(problem, row)):
                kind = "optimal"
            # A bound on the answers with fewer changes says nothing of this one's effort.
            bound = min(bound, effort) if found.changes in (None, changed.sum()) else 0.0
        elif kind == "bound" and found.changes:
            bound = 0.0
        fewest = None if kind == "impossible" else found.changes
        if not bound and (fewest or 1) == 1:
            return None
        reference, domains = problem.reference, domains_of(self._bounds, row)
        number = int(problem.bounds.rule_set[row])
        if number not in self._subjects:
            self._subjects[number] = subject_of(problem, row)
        return Proof(
            kind,
            float(bound),
            fewest,
            (*_assumptions(problem, row, domains, kind), *found.caveats),
            **self._subjects[number],
            bounds=dict(_stated(reference, domain) for domain in domains if not domain.is_derived),
        )

    def notes(self, row: int, proof: Proof | None, best: Best) -> list[str]:
        """Why a proof that was asked for is lacking, or an answer is not of the kind preferred."""
        found = self._findings.get(row)
        if found and found.point is not None and best and not self._prefer.is_minimal:
            return [
                "The search for the preferred kind of answer found none, so this is the exact "
                "search's, which keeps no margin."
            ]
        if self._method != "exact" or (proof and proof.kind != "bound"):
            return []
        lack = "The proof is partial" if proof else "Nothing is proved"
        return [f"{lack}: {self._obstacle(row)}."]

    def _obstacle(self, row: int) -> str:
        problem, reference = self._problem, self._problem.reference
        too_many = "and there are too many changes to try them all"
        if not (reference.forest.is_exact if reference.forest else reference.additive):
            return f"the model cannot be read exactly, as trees or as a linear model, {too_many}"
        if unfamiliar(problem)[row].any():
            return f"the row holds a kind of value that the data lacks, {too_many}"
        if reference.forest and not problem.forest:
            return f"the copy of the model's trees does not hold for this row, {too_many}"
        if below_the_copy(problem, problem.origins[row]).any():
            return f"the row holds a number too low for a logarithm or a root, {too_many}"
        if problem.also:
            return f"the exact search cannot follow the other models, {too_many}"
        if Links(problem, row).unfollowed.any():
            what = "a check or a formula that is more than arithmetic on numbers"
            return f"the exact search cannot follow {what}, {too_many}"
        return "the exact search used up its budget. Fix more columns, or give a long time_limit"


def subject_of(problem: Problem, row: int) -> dict[str, Any]:
    """The fingerprints of the models, the rules and the data."""
    reference = problem.reference
    models = [
        each.cached("model fingerprint", partial(_model_fingerprint, each))
        for each in (reference, *problem.also)
    ]
    return {
        "model": "+".join(models),
        "rules": _rules_fingerprint(problem.bounds.rule_sets[problem.bounds.rule_set[row]]),
        "data": reference.cached("data fingerprint", lambda: reference.fingerprints()["data"]),
    }


def _assumptions(
    problem: Problem, row: int, domains: list[Domain], kind: ProofKind
) -> Iterator[str]:
    schema, rules = problem.reference.schema, problem.bounds.rule_sets[problem.bounds.rule_set[row]]
    domains = [domain for domain in domains if not domain.is_derived]
    yield "the model as it is today"
    if problem.also:
        yield "that the other models must accept too"
    yield "values within the data's range and levels, unless the rules give others"
    if any(domain.unit for domain in domains):
        yield "numbers with no more decimals than the data has"
    if kind == "optimal" and any(domain.is_continuous for domain in domains):
        yield f"that a move shorter by under {CLOSE_ENOUGH:.3%} of a column's range is no better"
    free = [schema.features[domain.position] for domain in domains]
    if any(feature.has_missing for feature in free):
        yield "that no value is left out"
    if coded := [feature.name for feature in free if feature.special]:
        yield f"no change to a special code of {some(coded)}"
    if groups := [feature.name for feature in free if feature.is_guessed_group]:
        yield f"at most one dummy set in {some(groups)}"
    # A column that the model does not read can still stand in the way of a check or a formula.
    harmless = () if rules.checks or rules.derived or problem.also else schema.unread
    if frozen := [f.name for f in schema.features if f.frozen and f.name not in harmless]:
        yield f"no change to {some(frozen)}"


def _stated(reference: Reference, domain: Domain) -> tuple[Any, Any]:
    schema, position = reference.schema, domain.position
    name = schema.features[position].name
    if domain.listed is not None:
        return name, [schema.value(position, code) for code in domain.listed.tolist()]
    return name, {"low": domain.low, "high": domain.high, "step": domain.unit}


def _digest(*arrays: Any) -> str:
    digest = hashlib.blake2b(digest_size=12)
    for array in arrays:
        digest.update(np.ascontiguousarray(array).tobytes())
    return digest.hexdigest()


def _model_fingerprint(reference: Reference) -> str:
    """Of all of its trees or terms; of any other model, of its outputs for some reference rows."""
    outputs = [f"{value:.6g}" for value in reference.model.probe_outputs.flat]
    if forest := reference.forest:
        return fingerprint(
            _digest(forest.trees.nodes, forest.trees.leaves, forest.trees.readings), outputs
        )
    terms = filter(None, reference.additive.terms if reference.additive else ())
    parts = [np.concatenate([term.slope, term.edges, term.table.ravel()]) for term in terms]
    return fingerprint([f"{value:.9g}" for part in parts for value in part], outputs)


def _rules_fingerprint(rules: CompiledRules) -> str:
    by_column = (rules.free, rules.may_rise, rules.may_fall, rules.low, rules.high, rules.step)
    tables = (rules.move_costs, rules.levels, rules.ranks, rules.allowed_numbers)
    formulas = [getattr(each.formula, "source", each.formula) for each in rules.derived]
    return fingerprint(
        _digest(*by_column, rules.cost),
        [{position: _digest(each) for position, each in table.items()} for table in tables],
        rules.max_changes,
        [object_fingerprint(each) for each in (*rules.checks, *formulas)],
        [each.position for each in rules.derived],
    )
