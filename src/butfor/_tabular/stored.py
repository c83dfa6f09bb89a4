"""Whether the results of a stopped run are still what the model and the rules say."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from butfor._core.plain import plain, same
from butfor._core.results import Counterfactual, Result
from butfor._tabular.arrays import Ints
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
    passes_checks: bool


def changes_since(
    results: Sequence[Result],
    reference: Reference,
    read: Callable[[Any], Row],
    rules_for: Callable[[Row], CompiledRules],
) -> list[str | None]:
    """For each result, what has changed since it was stored, or None."""
    rows: list[Row] = []
    rule_sets: list[CompiledRules] = []
    wanted: list[int] = []
    classes = reference.model.classes
    for result in results:
        own = [result.original, *(changed.input for changed in _changed_rows(result))]
        rows += map(read, own)
        rule_sets += [rules_for(rows[-len(own)])] * len(own)
        wanted += [classes.index(result.target) if result.target in classes else 0] * len(own)
    problem = make_problem(reference, rows, rule_sets)
    verdicts: dict[int, _Verdict] = {}
    is_strange = unfamiliar(problem).any(axis=1)
    # As in the search, a row with a value that the data lacks has a frame of its own.
    for group in (np.flatnonzero(~is_strange), *np.flatnonzero(is_strange)[:, None]):
        if len(group):
            part = make_problem(reference, [rows[i] for i in group], [rule_sets[i] for i in group])
            found = _verdicts(part, np.array(wanted)[group])
            verdicts.update(zip(group.tolist(), found, strict=True))
    in_order = (verdicts[position] for position in range(len(rows)))
    return [next(iter(list(_changes(result, in_order))), None) for result in results]


def _changed_rows(result: Result) -> list[Counterfactual]:
    return [*result.counterfactuals, *filter(None, [result.closest_miss])]


def _verdicts(problem: Problem, wanted: Ints) -> Iterator[_Verdict]:
    goal, points, owner = problem.reference.goal, problem.origins, np.arange(len(problem))
    predictions = problem.call_model(points, owner, predict=True)
    return map(
        _Verdict,
        plain(goal.outcomes(predictions, wanted)),
        goal.score(predictions.outputs, wanted).tolist(),
        goal.accepts(predictions, wanted).tolist(),
        problem.passes_checks(points, owner).tolist(),
    )


def _changes(result: Result, verdicts: Iterator[_Verdict]) -> Iterator[str]:
    """Takes one verdict for the row itself, and one for each changed row."""
    yield from _difference("its row", result, next(verdicts), result.status == "nothing_to_explain")
    for answer in result.counterfactuals:
        verdict = next(verdicts)
        yield from _difference("its answer", answer, verdict, True)
        if not verdict.passes_checks:
            yield "rules: its answer now fails a check"
    if result.closest_miss:
        yield from _difference("its closest miss", result.closest_miss, next(verdicts), False)


def _difference(
    what: str, stored: Result | Counterfactual, now: _Verdict, was_accepted: bool
) -> Iterator[str]:
    score = math.nan if stored.score is None else stored.score
    tolerance = _SAME_SCORE * (stored.outcome is not None)  # A prediction has no fixed scale.
    if not same(stored.outcome, now.outcome):
        yield f"model: {what} got {stored.outcome!r}, and now gets {now.outcome!r}"
    elif now.accepted != was_accepted or not math.isclose(
        score, now.score, rel_tol=_SAME_SCORE, abs_tol=tolerance
    ):
        yield f"model: {what} scored {score:.6g}, and now scores {now.score:.6g}"
