"""From a chunk of rows to their results: choose the path, search, confirm."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from butfor._core.errors import InputError, ModelError
from butfor._core.plain import is_missing
from butfor._core.results import Result
from butfor._tabular.arrays import Bools, Ints
from butfor._tabular.constraints.bounds import bounds_for
from butfor._tabular.constraints.compiled import CompiledRules
from butfor._tabular.data.inputs import Row
from butfor._tabular.goal import Predictions
from butfor._tabular.models.term_table import TermTable
from butfor._tabular.notes import unfamiliar
from butfor._tabular.problem import Problem, Proposals, UsageCounts
from butfor._tabular.reference.sample import Reference
from butfor._tabular.search import search
from butfor._tabular.search.exact.findings import Findings
from butfor._tabular.search.exact.stages import exact_first, heuristic_first
from butfor._tabular.search.minimum import bare_minima
from butfor._tabular.tcol import tcol
from butfor._tabular.verify import TableOptions, Verification

_CHUNK_CELLS = 25_000
"""Rows a chunk, times features, times answers: what a search's memory grows with."""

_WIDE, _MOST_STRETCH = 125, 8
"""On a table wider than the first, a chunk may hold up to the second times as many cells."""

_MOST_CHUNK_ROWS = 256
"""Larger chunks are no faster a row, and a killed run loses more."""


def chunk_size(features: int, count: int) -> int:
    """How many rows to solve at once."""
    # Each chunk goes through every column in Python, so a wide table's chunks must not shrink.
    counted = max(min(features, _WIDE), features // _MOST_STRETCH)
    return int(np.clip(_CHUNK_CELLS // (counted * max(count, 5)), 1, _MOST_CHUNK_ROWS))


def make_problem(
    reference: Reference,
    rows: Sequence[Row],
    rule_sets: Sequence[CompiledRules],
    method: str = "auto",
) -> Problem:
    """The problem of these rows on the general path, with its targets still to be set."""
    bounds = bounds_for(
        reference.schema, reference.schema.encode(rows), rule_sets, rounded=method != "tcol"
    )
    zeros = np.zeros(len(rows), np.intp)
    usage = UsageCounts(zeros.copy(), zeros.copy())
    return Problem(reference, None, rows, usage, np.arange(len(rows)), bounds, zeros)


def solve(problem: Problem, options: TableOptions) -> list[Result]:
    started = time.perf_counter()
    forest = problem.reference.forest  # Always read, so that every result has the same notes.
    forest = None if options.method == "tcol" else forest
    familiar = _familiar(problem)
    verified: dict[int, tuple[Verification, int]] = {}

    def attempt(rows: Ints, part: Problem) -> None:
        if len(rows):
            verification = _search_and_verify(part.take(rows), options)
            disputed = set(verification.disputed.tolist() if part.stand_in else ())
            for place, row in enumerate(rows.tolist()):
                if place not in disputed:
                    verified[row] = verification, place

    if forest is not None:
        is_known = familiar & (forest.is_exact | _stays_within_data(problem))
        attempt(np.flatnonzero(is_known), replace(problem, forest=forest))
    elif options.method != "tcol" and (terms := term_table(problem.reference)):
        attempt(np.flatnonzero(familiar), replace(problem, terms=terms))
    # Where the model disputes its own trees, by a rounding at a split, the general path decides.
    attempt(np.array([row for row in np.flatnonzero(familiar) if row not in verified]), problem)
    # A value that the data lacks can widen a dtype, which no other row's frames should feel.
    for row in np.flatnonzero(~familiar).tolist():
        alone = make_problem(
            problem.reference, [problem.rows[row]], [_rules(problem, row)], options.method
        )
        _check_accepted(alone)
        verified[row] = _search_and_verify(alone, options), 0
    seconds = (time.perf_counter() - started) / len(problem)
    return [_result(*verified[row], seconds) for row in range(len(problem))]


def term_table(reference: Reference) -> TermTable | None:
    additive = reference.additive
    if additive is None or not reference.model.follows_probabilities:
        return None
    return reference.cached("terms", lambda: TermTable(additive))


def _result(verification: Verification, place: int, seconds: float) -> Result:
    result, problem = verification.result(place, seconds), verification.problem
    setbacks = problem.usage.setbacks.get(int(problem.source[place]))
    return setbacks.stated_in(result) if setbacks else result


def _rules(problem: Problem, row: int) -> CompiledRules:
    return problem.bounds.rule_sets[int(problem.bounds.rule_set[row])]


def _search_and_verify(problem: Problem, options: TableOptions) -> Verification:
    goal, everyone = problem.reference.goal, np.arange(len(problem))
    seconds = math.inf if options.time_limit is None else options.time_limit
    if problem.stand_in is None:
        predictions = problem.call_model(problem.origins, everyone, predict=True)
    else:
        predictions = Predictions(problem.stand_in.outputs(problem.origins))
    problem = replace(
        problem, wanted=goal.wanted(predictions), effort_kind=options.effort, also=options.also
    )
    accepted = goal.accepts(predictions, problem.wanted)
    rejected = ~accepted & (problem.bounds.free.any(axis=1) | (options.method != "tcol"))
    findings: Findings = {}
    owners, points, misses = [everyone[:0]], [problem.origins[:0]], [rejected[:0]]
    minima = [problem.origins[:0]]
    for wanted in np.unique(problem.wanted[rejected]):
        rows = np.flatnonzero(rejected & (problem.wanted == wanted))
        part = replace(problem.take(rows), deadline=time.monotonic() + seconds * len(rows))
        found, shown = _search(part, options)
        findings |= {int(rows[place]): finding for place, finding in shown.items()}
        owners.append(rows[found.owner])
        points.append(found.points)
        misses.append(found.is_miss)
        if options.preference.keeps_margin and options.method == "auto":
            minima.append(bare_minima(part, found))
    proposals = Proposals(np.concatenate(owners), np.vstack(points), np.concatenate(misses))
    proposals = replace(proposals, minima=np.vstack(minima) if len(minima) > 1 else None)
    verification = Verification(problem, proposals, options, findings)
    skipped = [
        row for row in np.flatnonzero(accepted).tolist() if not verification.accepts_original(row)
    ]
    verification.disputed = np.union1d(verification.disputed, np.array(skipped, np.intp))
    return verification


def _search(problem: Problem, options: TableOptions) -> tuple[Proposals, Findings]:
    if options.method == "tcol":
        return tcol(problem, options.prefer, options.count, options.depth), {}
    stages, count = (
        (exact_first, 1) if options.method == "exact" else (heuristic_first, options.count)
    )
    heuristic = partial(search, preference=options.preference, count=count, seed=options.seed)
    return stages(problem, options.preference, heuristic)


def _familiar(problem: Problem) -> Bools:
    """The rows that hold, and may be given, only such values as the data has."""
    features = problem.reference.schema.features
    usual = [
        not any((levels & ~features[position].seen).any() for position, levels in b.levels.items())
        for b in problem.bounds.rule_sets
    ]
    return np.asarray(~unfamiliar(problem).any(axis=1) & np.array(usual)[problem.bounds.rule_set])


def _stays_within_data(problem: Problem) -> Bools:
    """Beyond the data's ranges, preprocessing that was only probed can do anything."""
    bounds, schema = problem.bounds, problem.reference.schema
    low, high = np.array([(feature.low, feature.high) for feature in schema.features]).T
    beyond = bounds.free & schema.is_number & ((bounds.low < low) | (bounds.high > high))
    return np.asarray(~beyond.any(axis=1))


def _check_accepted(problem: Problem) -> None:
    """If the model fails on a row with an unfamiliar value, name that value."""
    try:
        problem.call_model(problem.origins, np.zeros(1, np.intp))
    except ModelError as error:
        schema = problem.reference.schema
        for position in np.flatnonzero(unfamiliar(problem)[0]).tolist():
            value = schema.current(position, problem.rows[0])
            what = "is missing" if is_missing(value) else f"holds {value!r}"
            raise InputError(
                f"Column {schema.features[position].name!r} {what}, as in no reference row, "
                f"and the model does not accept that. {error}"
            ) from error
        raise
