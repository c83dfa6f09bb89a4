"""A row's cheapest accepted point under a linear model: solve, check, tighten, and solve again."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice, product

import numpy as np
from scipy import special

from butfor._core.plain import Interval
from butfor._tabular.arrays import Floats, differs
from butfor._tabular.data.columns import is_single_precision
from butfor._tabular.goal import Goal
from butfor._tabular.models.additive import Additive, Term
from butfor._tabular.problem import Problem
from butfor._tabular.reference.sample import Reference
from butfor._tabular.search.exact.conditions import DOUBLE, SINGLE, Conditions, conditions_for
from butfor._tabular.search.exact.domains import Domain
from butfor._tabular.search.exact.findings import Finding, leeway, model_accepts
from butfor._tabular.search.exact.linear.pieces import Pieces, pieces_of
from butfor._tabular.search.exact.linear.program import Move, solve

_MOST_ROUNDS = 60
"""Of solving and tightening. Effort by range under one cut-off needs only the first."""

_MARGINS = (1e-8, 1e-5)
"""Where the model rejects a point that ties with its cut-off, the cut-off is raised by these shares
of the greatest gain in turn. The solver's own tolerance lies between them."""

_MOST_ROUNDINGS = 64
_ON_THE_CURVE = 1e-7
"""How near to a softmax's curved boundary a point must come before it is rounded."""


def linear_conditions(
    reference: Reference, additive: Additive, goal: Goal, wanted: int, points: Floats
) -> Conditions:
    """The conditions on the sums, for points that are no further out than these."""
    precision = reference.cached("precision", lambda: _precision(reference, additive))
    largest = np.nan_to_num(np.abs(additive.contributions(points))).max(axis=(0, 2)).sum()
    error = precision * (points.shape[1] + 2) * (largest + np.abs(additive.intercept).max())
    offset = np.zeros(len(additive.intercept))
    return conditions_for(goal, wanted, additive.link, offset, error=error, precision=precision)


def _precision(reference: Reference, additive: Additive) -> float:
    given = reference.model.probe_outputs
    off_by = np.abs(additive.outputs(reference.points[: len(given)]) - given).max()
    is_double = off_by <= 100 * DOUBLE * np.abs(given).max() and additive.link != "sign"
    # The data's own values survive a column of single precision, but a suggested one is rounded.
    is_rounded = any(map(is_single_precision, reference.schema.dtypes.values()))
    return DOUBLE if is_double and not is_rounded else SINGLE


def extremes(origin: Floats, domains: Sequence[Domain]) -> Floats:
    """The row, and the row with every number at its least and at its greatest."""
    points = np.tile(origin, (3, 1))
    for domain in domains:
        if domain.is_number and domain.is_bounded:
            points[1:, domain.position] = domain.low, domain.high
    return points


def accepts_all(
    problem: Problem,
    row: int,
    point: Floats,
    box: Mapping[int, Interval | list[float]],
    kept: float,
) -> bool:
    """Whether the model accepts a whole box. `point` gives the features that it leaves out.

    The whole box must have the share `kept` of that point's lead over the cut-off.
    """
    reference, additive = problem.reference, problem.reference.additive
    assert additive is not None
    corners = np.tile(point, (2, 1))
    for position, values in box.items():
        corners[:, position] = values[0], values[-1]
    wanted = int(problem.wanted[row])
    conditions = linear_conditions(reference, additive, reference.goal, wanted, corners)
    least = scores = conditions.weights @ additive.sums(point[None])[0]
    for position, values in box.items():
        if (term := additive.terms[position]) is not None:
            tried = np.array(values)
            if isinstance(values, Interval):
                edges = term.edges[(term.edges >= values.low) & (term.edges < values.high)]
                tried = np.concatenate([tried, edges, np.nextafter(edges, np.inf)])
            least = least + ((term(tried) - term(point[[position]])) @ conditions.weights.T).min(0)
    return bool((least >= conditions.keeping(scores, kept)).all())


class LinearSearch:
    """The exact search for one row."""

    def __init__(
        self, problem: Problem, additive: Additive, row: int, domains: Sequence[Domain]
    ) -> None:
        self._problem, self._additive, self._row = problem, additive, row
        reference, origin = problem.reference, problem.origins[row]
        self._conditions = linear_conditions(
            reference, additive, reference.goal, int(problem.wanted[row]), extremes(origin, domains)
        )
        weights = self._conditions.weights
        read = [(d, term) for d in domains if (term := additive.terms[d.position]) is not None]
        columns = [pieces_of(problem, row, d, term) for d, term in read if not d.is_derived]
        self._columns = [column for column in columns if len(column.knots)]
        self._derived = [_most_gain(d, term, weights) for d, term in read if d.is_derived]
        self._is_relaxed = any(domain.is_derived for domain in domains)
        self._scores = weights @ additive.sums(origin[None])[0] + sum(self._derived)
        """Of the row itself, with each derived column at its most helpful."""
        self._best_gains = np.array(
            [(column.gains @ weights.T).max(axis=0).clip(min=0) for column in self._columns]
        ).reshape(-1, len(weights))

    def finding(self, *, fewest: bool, deadline: float) -> Finding:
        """Nothing is shown where the row holds, or may take, a value whose term is not known."""
        if np.isnan(self._scores).any() or np.isnan(self._best_gains).any():
            return Finding()
        found = Finding()
        for margin in (0.0, *_MARGINS):
            gap = margin * (self._best_gains.max(initial=0) or 1)
            floors = self._conditions.sure + gap if margin else self._conditions.floors
            tighter, is_refused = self._fewest(floors, fewest, deadline)
            if not margin or not self._closes(found, tighter):
                band = (floors - self._conditions.floors).max()
                caveat = f"that a row whose sum is within {band:.1g} of the cut-off is rejected"
                looser = found.looser or found
                found = replace(tighter, caveats=(caveat,), looser=looser) if margin else tighter
            found = replace(found, point=tighter.point)
            if not is_refused:
                break
        return found

    def _closes(self, found: Finding, tighter: Finding) -> bool:
        """Whether the tighter search's point is optimal even by the looser one's bound."""
        if tighter.point is None or tighter.changes != found.changes:
            return False
        return bool(self._spare(tighter.point[None], found.bound)[0] >= 0)

    def _spare(self, points: Floats, bound: float) -> Floats:
        problem, row = self._problem, self._row
        allowed = bound + differs(points, problem.origins[row]) @ leeway(problem, row)
        return np.asarray(allowed - problem.total_effort(points, np.full(len(points), row)))

    def _fewest(self, floors: Floats, fewest: bool, deadline: float) -> tuple[Finding, bool]:
        """Also says whether the model rejected the optimum."""
        most = min(int(self._problem.bounds.max_changes[self._row]), len(self._columns))
        if self._conditions.met(self._scores, floors) and self._is_relaxed:
            return Finding(), False
        reach = self._scores + np.sort(self._best_gains, axis=0)[::-1].cumsum(axis=0)
        for limit in range(1 if fewest else max(most, 1), most + 1):
            if self._conditions.met(reach[limit - 1], floors):
                found, is_refused = self._cheapest(floors, limit, deadline)
                if found.bound < np.inf:
                    return replace(found, changes=limit if fewest else None), is_refused
        return Finding(np.inf), False

    def _cheapest(self, floors: Floats, limit: int, deadline: float) -> tuple[Finding, bool]:
        conditions, bound = self._conditions, 0.0
        needs = floors - self._scores
        binding = needs > -np.inf
        weights, needs = conditions.weights[binding], needs[binding]
        for _ in range(_MOST_ROUNDS):
            if (seconds := deadline - time.monotonic()) <= 0:
                break
            solution = solve(self._columns, weights, needs, limit, seconds)
            bound = max(bound, solution.bound)
            if not solution.is_solved:
                break
            points = self._roundings(solution.moves)
            moved = self._sums(solution.moves) @ conditions.weights.T
            short = floors - self._scores - moved
            if conditions.is_joint and binding.all() and special.logsumexp(short) > _ON_THE_CURVE:
                # The goal is convex, so its tangent here excludes this point and no accepted one.
                mix = special.softmax(short)
                weights = np.vstack([weights, mix @ conditions.weights])
                needs = np.append(needs, mix @ (floors - self._scores) + special.entr(mix).sum())
            elif not self._divide(solution.moves):
                point = self._accepted(points, bound)
                return Finding(bound, point=point), point is None
        return Finding(bound), False

    def _sums(self, moves: Sequence[Move]) -> Floats:
        gains = np.zeros(len(self._additive.intercept))
        for move in moves:
            column = self._columns[move.column]
            gains += [np.interp(move.value, column.knots, each) for each in column.gains.T]
        return gains

    def _divide(self, moves: Sequence[Move]) -> bool:
        """Divide each chosen piece whose line is too low there. Says whether any was."""
        divided, allowed = False, leeway(self._problem, self._row) / 5
        for move in moves:
            column = self._columns[move.column]
            effort = np.interp(move.value, column.knots, column.efforts)
            if effort - move.price > allowed[column.domain.position]:
                self._columns[move.column] = column.divided(move.piece, move.value)
                divided |= self._columns[move.column] is not column
        return divided

    def _roundings(self, moves: Sequence[Move]) -> Floats:
        """Points with the moves' values rounded either way, the most readable first."""
        origin = self._problem.origins[self._row]
        columns = [self._columns[move.column] for move in moves]
        positions = [column.domain.position for column in columns]
        choices = [_nearby(column, move) for column, move in zip(columns, moves, strict=True)]
        values = [
            each
            for line in range(max(map(len, choices), default=0))
            for each in islice(
                product(*(lines[min(line, len(lines) - 1)] for lines in choices)), _MOST_ROUNDINGS
            )
        ]
        points = np.tile(origin, (len(values), 1))
        points[:, positions] = np.reshape(values, (len(values), len(positions)))
        return points

    def _accepted(self, points: Floats, bound: float) -> Floats | None:
        """The first point that is accepted and optimal; else the cheapest that is accepted."""
        conditions, problem = self._conditions, self._problem
        scores = self._additive.sums(points) @ conditions.weights.T + sum(self._derived)
        is_optimal = (spare := self._spare(points, bound)) >= 0
        floors = conditions.floors if self._derived else conditions.sure
        accepted = np.array([conditions.met(each, floors) for each in scores], bool)
        if not (accepted & is_optimal).any() and not self._derived:
            accepted = model_accepts(problem, points, np.full(len(points), self._row))
        if not accepted.any():
            return None
        return np.asarray(points[np.where(accepted, np.minimum(spare, 0), -np.inf).argmax()])


def _nearby(column: Pieces, move: Move) -> list[list[float]]:
    """The values around a move that are on its piece, cheapest first, by how finely they round."""
    domain = column.domain
    low, high = column.knots[[column.first[move.piece], column.last[move.piece]]]
    if low == high:
        return [[low]]
    if domain.unit:
        steps = (move.value - domain.start) / domain.unit
        is_whole = abs(steps - round(steps)) < 1e-6
        lines = domain.at(np.array([[round(steps)] if is_whole else [steps // 1, steps // 1 + 1]]))
    else:
        lines = domain.roundings(move.value)
    outward = -1 if move.value < domain.own else 1
    # A continuous move can round to nothing.
    start = [domain.own] if abs(move.value - domain.own) < domain.span * 1e-9 else []
    return [
        start + [each for each in line[::outward] if low <= each <= high]
        or [np.clip(move.value, low, high)]
        for line in lines.tolist()
    ]


def _most_gain(domain: Domain, term: Term, weights: Floats) -> Floats:
    """The most that a derived column could add to each condition."""
    values = domain.listed
    if values is None:
        values = domain.within(np.concatenate(domain.around(term.edges)))
    gains = (term(values) - term(np.array([domain.own]))) @ weights.T
    with np.errstate(invalid="ignore"):
        return np.asarray(np.where(gains > 1e200, np.inf, gains).max(axis=0, initial=0))
