"""The exact search beside the heuristic one: which goes first, for which rows, and their merger."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from butfor._tabular.arrays import Ints, differs
from butfor._tabular.problem import Problem, Proposals
from butfor._tabular.search.exact.domains import widest
from butfor._tabular.search.exact.findings import Findings
from butfor._tabular.search.exact.prover import Prover
from butfor._tabular.search.preferences import Preference

Heuristic = Callable[[Problem], Proposals]

_EXACT_SHARE = 0.8
"""Of a time limit. The rest is kept for finding an answer where no optimum was."""


def exact_first(
    problem: Problem, preference: Preference, heuristic: Heuristic
) -> tuple[Proposals, Findings]:
    """`method="exact"`: the heuristic search runs only for the rows that are left unsettled."""
    deadline = time.monotonic() + _EXACT_SHARE * problem.seconds_left
    prover = _prover(problem, preference, was_asked=True)
    findings = _findings(prover, dict.fromkeys(range(len(problem)), False), deadline)
    rest = [row for row, found in findings.items() if not prover.settles(row, found)]
    found = _for_rows(problem, np.array(rest, np.intp), heuristic)
    return _merged(problem, preference, found, findings), findings


def heuristic_first(
    problem: Problem, preference: Preference, heuristic: Heuristic
) -> tuple[Proposals, Findings]:
    """`method="auto"`: prove a least answer where that is cheap, and settle rows that have none."""
    found = _for_rows(problem, np.arange(len(problem)), heuristic)
    unanswered = np.bincount(found.owner[~found.is_miss], minlength=len(problem)) == 0
    rows = np.flatnonzero(unanswered | preference.is_minimal).tolist()
    if not rows or not (problem.forest or problem.reference.additive):
        return found, {}
    answered = {row: not unanswered[row] for row in rows}
    findings = _findings(_prover(problem, preference, was_asked=False), answered, problem.deadline)
    return _merged(problem, preference, found, findings), findings


def _prover(problem: Problem, preference: Preference, *, was_asked: bool) -> Prover:
    problem = replace(problem, bounds=widest(problem.bounds))
    return Prover(problem, fewest=preference.fewest_first, was_asked=was_asked)


def _findings(prover: Prover, answered: dict[int, bool], deadline: float) -> Findings:
    """Each row gets an equal share of the time that is left."""
    return {
        row: prover.finding(
            row, (deadline - time.monotonic()) / (len(answered) - done), is_answered=answered[row]
        )
        for done, row in enumerate(answered)
    }


def _for_rows(problem: Problem, rows: Ints, heuristic: Heuristic) -> Proposals:
    rows = rows[problem.bounds.free[rows].any(axis=1)]
    if not len(rows):
        return Proposals(rows, problem.origins[:0], np.zeros(0, bool))
    found = heuristic(problem.take(rows))
    return replace(found, owner=rows[found.owner])


def _merged(
    problem: Problem, preference: Preference, found: Proposals, findings: Findings
) -> Proposals:
    """Each row's exact point comes first, unless its search was cut short and it is no better.

    It takes the place of a miss, of the best answer that changes the same columns, and of any other
    that makes the same moves, only further.
    """
    keep, owners, points = np.ones(len(found.owner), bool), [], []
    for row, finding in findings.items():
        if finding.point is None:
            continue
        own = np.flatnonzero(found.owner == row)
        answers, origin = own[~found.is_miss[own]], problem.origins[row]
        both = np.vstack([finding.point, found.points[answers]])
        changed = differs(both, origin)
        efforts = problem.total_effort(both, np.full(len(both), row))
        if np.lexsort((efforts, changed.sum(axis=1) * preference.fewest_first))[0] == 0:
            ways = np.where(problem.reference.schema.is_number, both > origin, np.nan_to_num(both))
            keep[own] = False
            same_set = (changed[1:] == changed[0]).all(axis=1)
            is_spare = (same_set.cumsum() == 1) | (ways[1:] == ways[0]).all(axis=1)
            keep[answers] = ~(same_set & is_spare)
            owners.append(row)
            points.append(finding.point)
    return Proposals(
        np.concatenate([np.array(owners, np.intp), found.owner[keep]]),
        np.vstack([*points, found.points[keep]]),
        np.concatenate([np.zeros(len(owners), bool), found.is_miss[keep]]),
    )
