"""Whether the results of a stopped run are still what the model and the rules say."""

import math
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from butfor._core.plain import plain, same
from butfor._core.results import Counterfactual, Result
from butfor._tabular.arrays import Bools, Floats, Ints, differs
from butfor._tabular.constraints.compiled import CompiledRules
from butfor._tabular.data.inputs import Row
from butfor._tabular.notes import unfamiliar
from butfor._tabular.problem import Problem
from butfor._tabular.reference.sample import Reference
from butfor._tabular.solve import make_problem

_SAME_SCORE = 1e-4
"""In single precision, a score's last digits depend on the batch and on the machine."""


class _Verdict(NamedTuple):
    outcome: Any
    score: float
    accepted: bool
    obeys_rules: bool
    scale: float
    """How large scores are: 1 for probabilities."""


def changes_since(
    results: Sequence[Result],
    reference: Reference,
    rows: Sequence[Row],
    rule_sets: Sequence[CompiledRules],
    *,
    rules_vary: bool,
) -> list[str | None]:
    """For each result, what has changed since it was stored, or None.

    `rules_vary` says that a function gives the rules, so that the run's settings cannot show them.
    """
    is_strange = unfamiliar(make_problem(reference, rows, rule_sets)).any(axis=1)
    changes: dict[int, str | None] = {}
    # As in the search, a row with a value that the data lacks has frames of its own.
    for group in (np.flatnonzero(~is_strange).tolist(), *np.argwhere(is_strange).tolist()):
        if group:
            given = [rows[at] for at in group], [rule_sets[at] for at in group]
            problem = make_problem(reference, *given, "tcol")  # Its bounds are the widest.
            verdicts = _verdicts(problem, [results[at] for at in group], rules_vary)
            changes |= {at: _change(results[at], verdicts) for at in group}
    return [changes[at] for at in range(len(results))]


def _changed_rows(result: Result) -> list[Counterfactual]:
    return [*result.counterfactuals, *filter(None, [result.closest_miss])]


def _verdicts(problem: Problem, results: list[Result], rules_vary: bool) -> Iterator[_Verdict]:
    """On each result's own row, followed by its changed rows."""
    reference, goal = problem.reference, problem.reference.goal
    rows = [
        [own, *(reference.schema.matched(changed.input) for changed in _changed_rows(result))]
        for own, result in zip(problem.rows, results, strict=True)
    ]
    points = reference.schema.encode([row for group in rows for row in group])
    owner = np.repeat(np.arange(len(rows)), list(map(len, rows)))
    classes = reference.model.classes
    wanted = np.array([classes.index(r.target) if r.target in classes else 0 for r in results])[
        owner
    ]
    predictions = problem.call_model(points, owner, predict=True)
    obeys = problem.passes_checks(points, owner)
    return map(
        _Verdict,
        plain(goal.outcomes(predictions, wanted)),
        goal.score(predictions.outputs, wanted).tolist(),
        goal.accepts(predictions, wanted).tolist(),
        (obeys & _in_bounds(problem, points, owner) if rules_vary else obeys).tolist(),
        repeat(1.0 if classes else float(np.abs(reference.model.probe_outputs).mean())),
    )


def _in_bounds(problem: Problem, points: Floats, owner: Ints) -> Bools:
    changed = differs(points, problem.origins[owner]) & ~problem.is_derived
    allowed = problem.bounds.project(owner, points, fineness=0)
    is_off = changed & ~np.isclose(allowed, points, rtol=_SAME_SCORE, atol=0)
    has_room = changed.sum(axis=1) <= problem.bounds.max_changes[owner]
    return np.asarray(~is_off.any(axis=1) & has_room)


def _change(result: Result, verdicts: Iterator[_Verdict]) -> str | None:
    """Takes the verdicts of this result, and gives the first difference."""
    found = [_difference("its row", result, next(verdicts), result.status == "nothing_to_explain")]
    for answer in result.counterfactuals:
        verdict = next(verdicts)
        found.append(None if verdict.obeys_rules else "rules: its answer now breaks one")
        found.append(_difference("its answer", answer, verdict, True))
    if result.closest_miss:
        found.append(_difference("its closest miss", result.closest_miss, next(verdicts), False))
    return next(filter(None, found), None)


def _difference(
    what: str, stored: Result | Counterfactual, now: _Verdict, was_accepted: bool
) -> str | None:
    if not same(stored.outcome, now.outcome):
        return f"model: {what} got {stored.outcome!r}, and now gets {now.outcome!r}"
    score = math.nan if stored.score is None else stored.score
    is_close = math.isclose(score, now.score, rel_tol=_SAME_SCORE, abs_tol=_SAME_SCORE * now.scale)
    if is_close and now.accepted == was_accepted:
        return None
    return f"model: {what} scored {score:.6g}, and now scores {now.score:.6g}"
