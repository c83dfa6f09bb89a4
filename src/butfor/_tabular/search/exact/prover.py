"""Choosing the exact search that suits a model, and keeping only what it soundly shows."""

import time
from dataclasses import replace

import numpy as np

from butfor._tabular.arrays import differs
from butfor._tabular.data.guesses import some
from butfor._tabular.problem import Problem
from butfor._tabular.search.exact.domains import Domain, domains_of, lowest
from butfor._tabular.search.exact.enumeration import enumerated
from butfor._tabular.search.exact.findings import Finding, are_answers, below_the_copy, leeway
from butfor._tabular.search.exact.linear.optimum import LinearSearch
from butfor._tabular.search.exact.linked.optimum import LinkedSearch
from butfor._tabular.search.exact.trees.optimum import WORK_A_SECOND, TreeSearch

FULL_WORK = 22_000_000
"""Leaves and nodes that a tree search may look at for one row: about a second."""

CHEAP_WORK = FULL_WORK // 5
"""For a row that already has answers, and did not ask for a proof."""

_WORK_A_COLUMN = 3000
"""What a linear model's search takes, in the same units."""

_LONGEST = 1e9
"""Seconds whose work still fits in an integer."""


class Prover:
    """For rows that share a target. The problem's bounds must be the `widest`."""

    def __init__(self, problem: Problem, *, fewest: bool, was_asked: bool) -> None:
        """Where a proof `was_asked` for, a row with a time limit searches until it is up."""
        self._problem, self._fewest, self._was_asked = problem, fewest, was_asked
        self._trees = TreeSearch(problem, problem.forest) if problem.forest else None

    def finding(self, row: int, seconds: float, *, is_answered: bool = False) -> Finding:
        """A row that `is_answered` already gets only what is cheap."""
        problem, deadline = self._problem, time.monotonic() + seconds
        domains, work = domains_of(problem.bounds, row), CHEAP_WORK if is_answered else FULL_WORK
        if self._was_asked and seconds < np.inf:
            work = max(work, int(min(seconds, _LONGEST) * WORK_A_SECOND))
        found = self._qualified(row, domains, self._relaxed(row, domains, work, deadline))
        rules = problem.bounds.rule_sets[problem.bounds.rule_set[row]]
        if rules.checks or rules.derived or problem.also or found.strength == Finding().strength:
            if (
                found.point is not None
                and not are_answers(problem, found.point[None], np.array([row]))[0]
            ):
                found = replace(found, point=None)
            if not is_answered and not self.settles(row, found) and self._is_exact(domains):
                found = _stronger(found, self._linked(row, domains, work, deadline))
            if not is_answered and not self.settles(row, found):
                found = self._with_enumeration(row, domains, found, deadline)
        if time.monotonic() >= deadline and not self.settles(row, found):
            replace(problem, deadline=0.0).time_is_up(np.array([row]))
        return found

    def _with_enumeration(
        self, row: int, domains: list[Domain], found: Finding, deadline: float
    ) -> Finding:
        """Unasked, the model is troubled only where every change can be tried."""
        tried = enumerated(
            self._problem,
            row,
            domains,
            fewest=self._fewest,
            all_or_none=not self._was_asked,
            deadline=deadline,
        )
        return tried if tried.point is not None else _stronger(found, tried)

    def settles(self, row: int, found: Finding) -> bool:
        """Whether it shows that there is no answer, or holds an optimal one."""
        if found.point is None:
            return found.bound == np.inf
        problem = self._problem
        effort = float(problem.total_effort(found.point[None], np.array([row]))[0])
        changed = differs(found.point, problem.origins[row])
        return found.is_met_by(changed, effort, leeway(problem, row))

    def _relaxed(self, row: int, domains: list[Domain], work: int, deadline: float) -> Finding:
        """The search of the model's copy, with the checks dropped and derived columns set free."""
        problem, fewest = self._problem, self._fewest
        if self._trees and problem.forest:
            found = self._trees.finding(row, domains, fewest=fewest, work=work, deadline=deadline)
            # A copy that is not known to be exact still finds good answers, but proves nothing.
            return found if self._is_exact(domains) else Finding(point=found.point)
        if additive := problem.reference.additive:
            search = LinearSearch(problem, additive, row, domains)
            return search.finding(fewest=fewest, deadline=deadline)
        return Finding()

    def _linked(self, row: int, domains: list[Domain], work: int, deadline: float) -> Finding:
        """The search that follows formulas and checks, with the relaxed one in each box."""
        additive, fewest = self._problem.reference.additive, self._fewest

        def relaxed(box: Problem, free: list[Domain], work: int) -> tuple[Finding, int]:
            if self._trees is None:
                assert additive is not None
                found = LinearSearch(box, additive, 0, free).finding(
                    fewest=fewest, deadline=deadline
                )
                return found, _WORK_A_COLUMN * len(free)
            trees, before = self._trees.on(box), self._trees.spent
            found = trees.finding(0, free, fewest=fewest, work=work, deadline=deadline)
            return found, trees.spent - before

        search = LinkedSearch(self._problem, row, domains, fewest=fewest)
        return self._qualified(row, domains, search.finding(relaxed, work, deadline))

    def _is_exact(self, domains: list[Domain]) -> bool:
        """Whether there is a copy of the model that holds for all of these values."""
        if forest := self._problem.forest:
            return forest.is_exact and all(map(self._is_familiar, domains))
        return self._problem.reference.additive is not None

    def _qualified(self, row: int, domains: list[Domain], found: Finding) -> Finding:
        """A copy shows nothing about the numbers that its Pipeline turns into NaN."""
        problem, origin = self._problem, self._problem.origins[row]
        if below_the_copy(problem, origin).any():
            return Finding()
        below = np.flatnonzero(below_the_copy(problem, lowest(origin, domains)))
        if not len(below):
            return found
        if found.point is not None and below_the_copy(problem, found.point).any():
            found = replace(found, point=None)
        names = some([problem.reference.schema.features[position].name for position in below])
        caveat = f"no value of {names} too low for the Pipeline's logarithm or root"
        return replace(found, caveats=(*found.caveats, caveat))

    def _is_familiar(self, domain: Domain) -> bool:
        """Whether the data has all of its levels: the copy is exact only for those."""
        seen = self._problem.reference.schema.features[domain.position].seen
        if domain.is_number or domain.listed is None:
            return True
        return bool(seen[domain.listed.astype(np.intp)].all())


def _stronger(first: Finding, second: Finding) -> Finding:
    """The greater bound. The second's point comes first, where it has one."""
    point = first.point if second.point is None else second.point
    return replace(second if second.strength > first.strength else first, point=point)
