"""From a chunk of rows to their results: choose the path, search, confirm."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from butfor._core.errors import InputError, ModelError
from butfor._core.plain import is_missing
from butfor._core.results import Result
from butfor._tabular.arrays import Bools, Ints
from butfor._tabular.constraints.bounds import limits_for
from butfor._tabular.constraints.compiled import Rulebook
from butfor._tabular.data.columns import OWN
from butfor._tabular.data.inputs import Row
from butfor._tabular.goal import Verdicts
from butfor._tabular.problem import Meter, Problem, Proposals
from butfor._tabular.reference.sample import Reference
from butfor._tabular.search import search
from butfor._tabular.tcol import tcol
from butfor._tabular.verify import Confirmation, Question


def pose(
    reference: Reference, rows: Sequence[Row], books: Sequence[Rulebook], method: str = "auto"
) -> Problem:
    """The problem of these rows on the general path, with its targets still to be set."""
    limits = limits_for(
        reference.schema, reference.schema.encode(rows), books, rounded=method == "auto"
    )
    zeros = np.zeros(len(rows), np.intp)
    meter = Meter(zeros.copy(), zeros.copy())
    return Problem(reference, None, rows, meter, np.arange(len(rows)), limits, zeros)


def solve(problem: Problem, question: Question) -> list[Result]:
    started = time.perf_counter()
    forest = problem.reference.forest if question.method == "auto" else None
    familiar = _familiar(problem)
    confirmed: dict[int, tuple[Confirmation, int]] = {}

    def attempt(rows: Ints, part: Problem) -> None:
        if len(rows):
            confirmation = _confirm(part.take(rows), question)
            disputed = set(confirmation.disputed.tolist() if part.forest else ())
            for place, row in enumerate(rows.tolist()):
                if place not in disputed:
                    confirmed[row] = confirmation, place

    if forest is not None:
        attempt(np.flatnonzero(familiar), replace(problem, forest=forest))
    # Where the model disputes its own trees, by a rounding at a split, the general path decides.
    attempt(np.array([row for row in np.flatnonzero(familiar) if row not in confirmed]), problem)
    # A value that the data lacks can widen a dtype, which no other row's frames should feel.
    for row in np.flatnonzero(~familiar).tolist():
        alone = pose(problem.reference, [problem.rows[row]], [_book(problem, row)], question.method)
        _check_accepted(alone)
        confirmed[row] = _confirm(alone, question), 0
    seconds = (time.perf_counter() - started) / len(problem)
    return [confirmed[row][0].result(confirmed[row][1], seconds) for row in range(len(problem))]


def _book(problem: Problem, row: int) -> Rulebook:
    return problem.limits.books[int(problem.limits.book[row])]


def _confirm(problem: Problem, question: Question) -> Confirmation:
    goal, everyone = problem.reference.goal, np.arange(len(problem))
    if problem.forest is None:
        verdicts = problem.ask(problem.origins, everyone, predict=True)
    else:
        verdicts = Verdicts(problem.forest.outputs(problem.origins))
    problem = replace(problem, wanted=goal.wanted(verdicts))
    accepted = goal.accepts(verdicts, problem.wanted)
    refused = ~accepted & problem.limits.free.any(axis=1)
    owners, points, misses = [everyone[:0]], [problem.origins[:0]], [refused[:0]]
    for wanted in np.unique(problem.wanted[refused]):
        rows = np.flatnonzero(refused & (problem.wanted == wanted))
        if question.method == "tcol":
            found = tcol(problem.take(rows), question.prefer, question.count, question.depth)
        else:
            found = search(problem.take(rows), question.prefer, question.count, question.seed)
        owners.append(rows[found.owner])
        points.append(found.points)
        misses.append(found.is_miss)
    proposals = Proposals(np.concatenate(owners), np.vstack(points), np.concatenate(misses))
    confirmation = Confirmation(problem, proposals, question)
    skipped = [
        row for row in np.flatnonzero(accepted).tolist() if not confirmation.accepts_original(row)
    ]
    confirmation.disputed = np.union1d(confirmation.disputed, np.array(skipped, np.intp))
    return confirmation


def _strange(problem: Problem) -> Bools:
    """For each row and feature, whether it holds a kind of value that the data never does."""
    strange = np.zeros(problem.origins.shape, bool)
    for position, feature in enumerate(problem.reference.schema.features):
        values = problem.origins[:, position]
        gap = np.isnan(values)
        if feature.kind == "category":
            codes = np.where(gap, OWN, values).astype(np.intp)
            strange[:, position] = ~gap & ~np.append(feature.seen, False)[codes]
        if not feature.has_gaps:
            strange[:, position] |= gap
    return strange


def _familiar(problem: Problem) -> Bools:
    """The rows that hold, and may be given, only such values as the data has."""
    features = problem.reference.schema.features
    usual = [
        not any((levels & ~features[position].seen).any() for position, levels in b.levels.items())
        for b in problem.limits.books
    ]
    return np.asarray(~_strange(problem).any(axis=1) & np.array(usual)[problem.limits.book])


def _check_accepted(problem: Problem) -> None:
    """If the model fails on a row with an unfamiliar value, name that value."""
    try:
        problem.ask(problem.origins, np.zeros(1, np.intp))
    except ModelError as error:
        schema = problem.reference.schema
        for position in np.flatnonzero(_strange(problem)[0]).tolist():
            value = schema.current(position, problem.rows[0])
            what = "is missing" if is_missing(value) else f"holds {value!r}"
            raise InputError(
                f"Column {schema.features[position].name!r} {what}, as in no reference row, "
                f"and the model does not accept that. {error}"
            ) from error
        raise
