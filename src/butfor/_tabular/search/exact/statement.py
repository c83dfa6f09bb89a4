"""From a finding and the confirmed answers to a `Proof`: what is claimed, and what it is about."""

import hashlib
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from butfor._batch import object_fingerprint
from butfor._core.proofs import Proof, ProofKind
from butfor._core.seeds import fingerprint
from butfor._tabular.arrays import Bools
from butfor._tabular.constraints.bounds import Bounds
from butfor._tabular.constraints.compiled import CompiledRules
from butfor._tabular.data.guesses import some
from butfor._tabular.problem import Problem
from butfor._tabular.reference.sample import Reference
from butfor._tabular.search.exact.domains import Domain, domains_of, widest
from butfor._tabular.search.exact.findings import Finding, leeway


class Statements:
    """The proofs of a batch's rows."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._rules: dict[int, str] = {}

    @cached_property
    def _bounds(self) -> Bounds:
        return widest(self._problem.bounds)

    def proof(self, row: int, found: Finding, best: tuple[Bools, float] | None) -> Proof | None:
        """`best` is the changes and the effort of the first answer that the model confirmed."""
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
        if number not in self._rules:
            self._rules[number] = _rules_fingerprint(problem.bounds.rule_sets[number])
        return Proof(
            kind,
            float(bound),
            fewest,
            (*_assumptions(reference, domains), *found.caveats),
            model=reference.cached("model fingerprint", lambda: _model_fingerprint(reference)),
            rules=self._rules[number],
            data=reference.cached("data fingerprint", lambda: _data_fingerprint(reference)),
            bounds=dict(_stated(reference, domain) for domain in domains if not domain.is_derived),
        )


def _assumptions(reference: Reference, domains: list[Domain]) -> Iterator[str]:
    yield "the model as it is today"
    yield "values within the data's range and levels, unless the rules give others"
    if any(domain.unit for domain in domains):
        yield "numbers with no more decimals than the data has"
    features = reference.schema.features
    if frozen := [f.name for f in features if f.frozen and f.name not in reference.schema.unread]:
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
        return fingerprint(_digest(forest.trees.nodes, forest.trees.leaves, forest.trees.readings), outputs)
    terms = filter(None, reference.additive.terms if reference.additive else ())
    parts = [np.concatenate([term.slope, term.edges, term.table.ravel()]) for term in terms]
    return fingerprint([f"{value:.9g}" for part in parts for value in part], outputs)


def _data_fingerprint(reference: Reference) -> str:
    features = [(f.name, f.levels, f.low, f.high, f.unit) for f in reference.schema.features]
    return fingerprint(_digest(reference.points), features)


def _rules_fingerprint(rules: CompiledRules) -> str:
    by_column = (rules.free, rules.may_rise, rules.may_fall, rules.low, rules.high, rules.step)
    tables = (rules.move_costs, rules.levels, rules.ranks, rules.allowed_numbers)
    formulas = [(each.position, getattr(each.formula, "source", each.formula)) for each in rules.derived]
    return fingerprint(
        _digest(*by_column, rules.cost),
        [{position: _digest(each) for position, each in table.items()} for table in tables],
        rules.max_changes,
        object_fingerprint([rules.checks, formulas]),
    )
