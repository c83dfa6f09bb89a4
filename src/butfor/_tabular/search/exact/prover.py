"""Choosing the exact search that suits a model, and keeping only what it soundly shows."""

import time
from dataclasses import replace

import numpy as np

from butfor._tabular.arrays import differs
from butfor._tabular.problem import Problem
from butfor._tabular.search.exact.domains import Domain, domains_of
from butfor._tabular.search.exact.enumeration import enumerated
from butfor._tabular.search.exact.findings import Finding, are_answers, leeway
from butfor._tabular.search.exact.linear.optimum import LinearSearch
from butfor._tabular.search.exact.trees.optimum import WORK_A_SECOND, TreeSearch

FULL_WORK = 22_000_000
"""Leaves and nodes that a tree search may look at for one row: about a second."""

CHEAP_WORK = FULL_WORK // 5
"""For a row that already has answers, and did not ask for a proof."""

_LONGEST = 1e9
"""Seconds whose work still fits in an integer."""


class Prover:
    """For rows that share a target. The problem's bounds must be the `widest`."""

    def __init__(self, problem: Problem, *, fewest: bool, uses_time: bool) -> None:
        """With `uses_time`, a row that has a time limit searches for as long as that allows."""
        self._problem, self._fewest, self._uses_time = problem, fewest, uses_time
        self._trees = TreeSearch(problem, problem.forest) if problem.forest else None

    def finding(self, row: int, seconds: float, *, thorough: bool) -> Finding:
        """`thorough` spends the full budget, and asks the model where its copy falls short."""
        problem, deadline = self._problem, time.monotonic() + seconds
        domains = domains_of(problem.bounds, row)
        work = FULL_WORK if thorough else CHEAP_WORK
        if self._uses_time and seconds < np.inf:
            work = max(work, int(min(seconds, _LONGEST) * WORK_A_SECOND))
        found = self._relaxed(row, domains, work, deadline)
        if found and found.point is not None and problem.has_checks:
            is_answer = are_answers(problem, found.point[None], np.array([row]))[0]
            found = found if is_answer else replace(found, point=None)
        is_relaxed = found is None or problem.has_checks or not found.bound
        if thorough and is_relaxed and not (found and self.settles(row, found)):
            tried = enumerated(problem, row, domains, fewest=self._fewest, deadline=deadline)
            if tried and (not found or tried.point is not None or tried.strength > found.strength):
                found = (
                    tried
                    if tried.point is not None or not found
                    else replace(tried, point=found.point)
                )
        found = found or Finding()
        if time.monotonic() >= deadline and not self.settles(row, found):
            replace(problem, deadline=0.0).time_is_up(np.array([row]))
        return found

    def settles(self, row: int, found: Finding) -> bool:
        """Whether it shows that there is no answer, or holds an optimal one."""
        if found.point is None:
            return found.bound == np.inf
        problem = self._problem
        effort = float(problem.total_effort(found.point[None], np.array([row]))[0])
        changed = differs(found.point, problem.origins[row])
        return found.is_met_by(changed, effort, leeway(problem, row))

    def _relaxed(
        self, row: int, domains: list[Domain], work: int, deadline: float
    ) -> Finding | None:
        """The search of the model's copy, with the checks dropped and derived columns set free."""
        problem, fewest = self._problem, self._fewest
        if self._trees and problem.forest:
            found = self._trees.finding(row, domains, fewest=fewest, work=work, deadline=deadline)
            # A copy that is not known to be exact still finds good answers, but proves nothing.
            is_exact = problem.forest.is_exact and all(map(self._is_familiar, domains))
            return found if is_exact else Finding(point=found.point)
        if additive := problem.reference.additive:
            search = LinearSearch(problem, additive, row, domains)
            return search.finding(fewest=fewest, deadline=deadline)
        return None

    def _is_familiar(self, domain: Domain) -> bool:
        """Whether the data has all of its levels: the copy is exact only for those."""
        seen = self._problem.reference.schema.features[domain.position].seen
        if domain.is_number or domain.listed is None:
            return True
        return bool(seen[domain.listed.astype(np.intp)].all())
