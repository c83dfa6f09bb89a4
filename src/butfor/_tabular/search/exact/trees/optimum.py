"""A row's cheapest accepted point under a tree ensemble, by searches of a growing radius."""

import copy
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from butfor._tabular.arrays import Floats, Ints
from butfor._tabular.models.trees import Forest
from butfor._tabular.problem import Problem
from butfor._tabular.search.exact.domains import Domain
from butfor._tabular.search.exact.findings import Finding, leeway, model_accepts
from butfor._tabular.search.exact.trees.branching import Target
from butfor._tabular.search.exact.trees.engine import Engine, Options, Round, Space
from butfor._tabular.search.exact.trees.improving import improved
from butfor._tabular.search.exact.trees.region import accepts_all
from butfor._tabular.search.exact.trees.scores import scores_for

_FIRST_RADIUS = 2.0**-10
"""As a share of the dearest point's cost. A search so small takes microseconds."""

_LIGHT_WORK = 15_000
"""Under a millisecond. Below it, the radius simply doubles."""

_MORE_WORK = 3
"""Above it, the radius grows so that each round takes about this many times the last. A search that
runs out of work then leaves a bound close to the answer."""

_LEAST_GROWTH, _MOST_GROWTH = 1.04, 4.0

_LAST_SHARE = 0.2
"""Of the work and the time. A search that cannot finish spends it on a good answer."""

_MOST_REFUSALS = 8
"""Points at the very edge of the goal that the model may reject, before a row gives up."""

WORK_A_SECOND = 15_000_000
"""On a slow machine. It keeps one round from running far past a time limit."""

_FAR = 1e299


@dataclass
class _Row:
    """How far one row's search has come."""

    space: Space
    domains: Sequence[Domain]
    work: int
    last_work: int
    limits: list[int]
    """The caps on the changes that are still to be tried."""
    bound: float = 0.0
    best: Ints | None = None
    refused: list[Ints] = field(default_factory=list)


class TreeSearch:
    """The exact search for rows that share a forest and a target."""

    def __init__(self, problem: Problem, forest: Forest) -> None:
        self._problem, self._forest = problem, forest
        self._engine, self._checker = Engine(), Engine()
        self._scores = scores_for(problem.reference, forest, int(problem.wanted[0]))

    @property
    def spent(self) -> int:
        """The work so far."""
        return self._engine.spent

    def on(self, problem: Problem) -> "TreeSearch":
        """The same search, in the same memory, for other rows with the same target."""
        search = copy.copy(self)
        search._problem = problem
        return search

    def finding(
        self, row: int, domains: Sequence[Domain], *, fewest: bool, work: int, deadline: float
    ) -> Finding:
        problem = self._problem
        space = Space(self._forest, problem.origins[row], self._options(row, domains))
        most = min(int(problem.bounds.max_changes[row]), int(space.columns.counts.sum()))
        limits = list(range(1, most + 1)) if fewest and most else [most]
        kept = int(_LAST_SHARE * work)
        state, point = _Row(space, domains, work - kept, kept, limits), None
        while len(state.refused) <= _MOST_REFUSALS:
            self._advance(state, deadline)
            if state.best is None:
                break
            candidate = self._rounded(row, domains, space.point(state.best))
            # With derived columns, the model would be asked about other values than these.
            is_sure = not space.columns.counts.all() or accepts_all(
                problem, row, candidate, {}, self._checker
            )
            if is_sure or model_accepts(problem, candidate[None], np.array([row]))[0]:
                point = candidate
                break
            state.refused.append(state.best)
        return Finding(state.bound, state.limits[0] if fewest else None, point)

    def _advance(self, state: _Row, deadline: float) -> None:
        """Search on from the bound, until the optimum is found, or none can be, or work ends."""
        space, conditions = state.space, self._scores.conditions
        refused = np.array(state.refused, np.int64).reshape(
            len(state.refused), len(space.positions)
        )
        target = Target(self._scores.high, conditions.floors, conditions.is_joint, refused)
        widest = space.dearest * (1 + 1e-6) + 1e-9
        radius, last, state.best = max(widest * _FIRST_RADIUS, 1.1 * state.bound), None, None
        stop = time.monotonic() + (1 - _LAST_SHARE) * (deadline - time.monotonic())
        while state.work > 0 and (seconds := stop - time.monotonic()) > 0:
            radius, work = min(radius, widest), int(min(state.work, seconds * WORK_A_SECOND))
            done = self._engine.run(space, target, radius, state.limits[0], work)
            state.work -= done.work
            state.best = done.options
            if not done.is_finished:
                break
            if done.options is not None:
                state.bound = done.cost
                return
            if radius < widest:
                state.bound, growth = radius, _growth(last, radius, done)
                last, radius = (radius, done), radius * growth
            elif len(state.limits) > 1:
                del state.limits[0]
                state.bound, radius, last = 0.0, widest * _FIRST_RADIUS, None
            else:
                state.bound = np.inf
                return
        if state.bound:
            limits = {"most_changes": state.limits[0], "work": state.last_work}
            state.best = improved(
                self._engine,
                space,
                target,
                state.best,
                bound=state.bound,
                deadline=deadline,
                **limits,
            )
            state.last_work = 0

    def _options(self, row: int, domains: Sequence[Domain]) -> list[Options]:
        values = [self._values(domain) for domain in domains]
        sizes = list(map(len, values))
        positions = np.repeat([domain.position for domain in domains], sizes).astype(np.intp)
        with np.errstate(over="ignore"):
            costs = self._problem.effort(np.array([row]), positions, np.concatenate([[], *values]))
        each = zip(domains, values, np.split(costs, np.cumsum(sizes)), strict=False)
        return [_in_order(*column) for column in each if len(column[1])]

    def _values(self, domain: Domain) -> Floats:
        """The value nearest to the row's own in each bin between the forest's cuts."""
        if domain.listed is not None:
            return domain.listed
        cuts = self._forest.cuts(domain.position)

        def neighbours() -> tuple[Floats, Floats, Floats]:
            finite = cuts[np.abs(cuts) < _FAR]
            return finite, *domain.around(finite)

        key = "neighbours", domain.position, domain.unit, domain.special
        finite, below, above = (
            neighbours() if domain.start else self._problem.reference.cached(key, neighbours)
        )
        split = 0 if domain.is_apart else np.searchsorted(finite, domain.own)
        return domain.within(np.concatenate([below[:split], above[split:]]))

    def _rounded(self, row: int, domains: Sequence[Domain], point: Floats) -> Floats:
        """The point with each continuous number made readable, on the same side of every cut."""
        problem = self._problem
        for domain in domains:
            position, value = domain.position, point[domain.position]
            if domain.is_derived:
                point[position] = domain.own
            elif domain.is_continuous and np.isfinite(value) and value != domain.own:
                cuts, tried = self._forest.cuts(position), domain.roundings(value).ravel()
                tried = np.append(tried[domain.holds(tried)], value)
                tried = tried[np.searchsorted(cuts, tried) == np.searchsorted(cuts, value)]
                effort = problem.effort(np.array([row]), np.array([position]), tried)
                point[position] = tried[
                    (effort <= effort[-1] + leeway(problem, row)[position] / 5).argmax()
                ]
        return point


def _in_order(domain: Domain, values: Floats, costs: Floats) -> Options:
    costs, own = np.zeros(len(costs)) if domain.is_derived else costs, 0
    if not domain.is_number:
        order = np.argsort(costs, kind="stable")
        values, costs = values[order], costs[order]
    elif domain.is_apart:
        # Costs by direction can fall past a code amid the values. Lowering a cost keeps a bound.
        costs = np.minimum.accumulate(costs[::-1])[::-1]
    else:
        own = int(np.searchsorted(values, domain.own))
    values = np.concatenate([values[:own], [domain.own], values[own:]])
    return Options(domain, values, np.concatenate([costs[:own], [0.0], costs[own:]]), own)


def _growth(last: tuple[float, Round] | None, radius: float, done: Round) -> float:
    """By how much to widen a radius, taking the work to go as a power of it."""
    if last is None or done.work < _LIGHT_WORK:
        return 2.0
    # The power itself rises with the radius, so the last one is taken with a margin.
    power = 1.5 * math.log(done.work / last[1].work) / math.log(radius / last[0])
    growth = _MORE_WORK ** (1 / max(power, 0.5))
    return min(max(growth, _LEAST_GROWTH), _MOST_GROWTH, (radius / last[0]) ** 1.5)
