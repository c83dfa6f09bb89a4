"""Regions: an answer widened, column by column, to a box in which every point is an answer."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from butfor._core.errors import ModelError, UnavailableError
from butfor._core.plain import Interval
from butfor._tabular.arrays import Bools, Floats, Ints, differs
from butfor._tabular.problem import Problem
from butfor._tabular.search.exact.domains import ROUNDING, Domain, domains_of, lowest, widest
from butfor._tabular.search.exact.findings import are_answers, below_the_copy
from butfor._tabular.search.exact.linear.optimum import accepts_all as terms_accept_all
from butfor._tabular.search.exact.linked.intervals import hull
from butfor._tabular.search.exact.linked.links import Links
from butfor._tabular.search.exact.trees.engine import Engine
from butfor._tabular.search.exact.trees.region import accepts_all as trees_accept_all

Box = Mapping[int, Interval | list[float]]
"""By feature, all the numbers in an interval, or some values."""

_MOST_TRIED = 2000
"""Where the model itself has to be asked about every point, a box holds no more than this many."""

_MOST_STEPS = 50
"""A column with steps is listed value by value, to this many on each side of the answer."""

_LEAD_KEPT = 0.8
"""Of an answer's lead over the cut-off, where that was bought as a margin. A forest's score wavers
along any column, so all of it would seldom leave a region."""

NARROW = (
    "Some regions may be narrower than they could be. Where a model cannot be read, or a check or "
    "a formula is more than arithmetic on numbers, the model is asked about each point: only "
    "categories, steps and whole numbers are widened, and a range holds for whole numbers alone."
)


def regions(
    problem: Problem, points: Floats, owner: Ints, *, keeps_margin: bool
) -> list[dict[Any, Any] | None]:
    """A region for each confirmed answer. The model itself is asked about two corners of each.

    A region that `keeps_margin` asks no less than its answer of any number, and has most of its
    lead throughout. Otherwise it would offer the bare minimum under the answer's name.
    """
    kept = _LEAD_KEPT if keeps_margin else 0.0
    problem, engine = replace(problem, bounds=widest(problem.bounds)), Engine()
    pairs = zip(points, owner.tolist(), strict=True)
    boxes = [_Widening(problem, row, point, engine, kept).box() for point, row in pairs]
    corners = np.repeat(points, 2, axis=0)
    for number, box in enumerate(boxes):
        for position, values in box.items():
            corners[2 * number : 2 * number + 2, position] = values[0], values[-1]
    passed = are_answers(problem, corners, np.repeat(owner, 2))
    holds = passed[::2] & passed[1::2]
    return [_stated(problem, box) if ok else None for box, ok in zip(boxes, holds, strict=True)]


def entangled(problem: Problem, row: int) -> Bools:
    """The features whose effect neither the models' copies nor intervals show in full."""
    return np.asarray(Links(problem, row).unfollowed | (not _has_copies(problem, row)))


def _has_copies(problem: Problem, row: int) -> bool:
    """Whether each model has a copy that is exact for all that the row may become."""
    least = lowest(problem.origins[row], domains_of(problem.bounds, row))
    return all(
        (each.forest.is_exact if each.forest else each.reference.additive is not None)
        and not below_the_copy(each, least).any()
        for each in (problem, *problem.others)
    )


class _Widening:
    """Each number goes away from the row's own value first, since that seldom costs the others."""

    def __init__(
        self, problem: Problem, row: int, point: Floats, engine: Engine, kept: float
    ) -> None:
        self._problem, self._row, self._engine, self._kept = problem, row, engine, kept
        self._point = problem.completed(point[None], np.array([row]))[0]
        self._links, self._has_copies = Links(problem, row), _has_copies(problem, row)
        changed = differs(point, problem.origins[row])
        self._domains = {
            domain.position: domain
            for domain in domains_of(problem.bounds, row)
            if changed[domain.position] and not domain.is_derived
        }
        self._box: dict[int, Interval | list[float]] = {}
        for position, domain in self._domains.items():
            value = float(point[position])
            is_listed = domain.listed is not None or problem.bounds.step[row, position] > 0
            self._box[position] = [value] if is_listed else Interval(value, value)

    def box(self) -> Box:
        numbers = [domain for domain in self._domains.values() if domain.listed is None]
        for outward in (True, False):
            for domain in numbers:
                falls = self._point[domain.position] < domain.own and not domain.is_apart
                if outward or self._may_ask_less(domain):
                    self._stretch(domain, upward=outward != falls)
        for position, domain in self._domains.items():
            for value in self._other_values(domain):
                self._take(position, sorted([*self._box[position], value]))
        return self._box

    def _may_ask_less(self, domain: Domain) -> bool:
        return not self._kept or domain.is_apart or not domain.is_number

    def _other_values(self, domain: Domain) -> list[float]:
        """Those of a listed column that are worth trying."""
        if (values := domain.listed) is None:
            return []
        answer = self._point[domain.position]
        is_further = (values - answer) * (answer - domain.own) > 0
        return list(values[values != answer if self._may_ask_less(domain) else is_further].tolist())

    def _stretch(self, domain: Domain, *, upward: bool) -> None:
        position, now = domain.position, self._box[domain.position]
        grid, start = _grid(domain), now[-1] if upward else now[0]
        sign, limit = 1 if upward else -1, _limit(domain, start, upward=upward)
        # The last values of the grid that are not beyond the box's end, and not beyond the limit.
        first, last = (_step_before(grid, value, sign) for value in (start, limit))
        most = (last - first) * sign
        most = most if isinstance(now, Interval) else min(most, _MOST_STEPS)

        def takes(count: int) -> bool:
            if not isinstance(now, Interval):
                added = grid.at(first + sign * np.arange(1.0, count + 1)).tolist()
                return self._take(position, sorted([*now, *added]))
            end = float(grid.at(np.array([float(first + sign * count)]))[0])
            return self._take(position, Interval(min(now.low, end), max(now.high, end)))

        _furthest(takes, most)

    def _take(self, position: int, values: Interval | list[float]) -> bool:
        """Widen a column to these values, if every point of the box is then an answer."""
        wider = self._box | {position: values}
        varied = {at: each for at, each in wider.items() if each[0] != each[-1]}
        holds = self._has_copies and self._copies_accept_all(varied)
        # Intervals overstate what a formula can give, so a small box gets a second chance.
        is_linked = (self._links.followed | self._links.unfollowed)[list(varied)].any()
        if not holds and (is_linked or not self._has_copies):
            holds = self._model_accepts_all(varied)
        self._box = wider if holds else self._box
        return holds

    def _copies_accept_all(self, box: Box) -> bool:
        row, point, kept = self._row, self._point, self._kept
        enclosure = self._links.enclosure(point, {at: hull(each) for at, each in box.items()})
        derived = {at: span for at, span in enclosure.derived.items() if span}
        if not enclosure.must_obey or len(derived) < len(enclosure.derived):
            return False
        box = {**box, **derived}
        return all(
            trees_accept_all(each, row, point, box, self._engine, kept)
            if each.forest
            else terms_accept_all(each, row, point, box, kept)
            for each in (self._problem, *self._problem.others)
        )

    def _model_accepts_all(self, box: Box) -> bool:
        intervals = [position for position, each in box.items() if isinstance(each, Interval)]
        counts = [len(v) if isinstance(v, list) else v.high - v.low + 1 for v in box.values()]
        if math.prod(counts) > _MOST_TRIED or any(self._domains[at].unit != 1 for at in intervals):
            return False
        values = [
            each if isinstance(each, list) else [*np.arange(np.ceil(each.low), each.high), *each]
            for each in box.values()
        ]
        points = np.tile(self._point, (math.prod(map(len, values)), 1))
        points[:, list(box)] = list(product(*values))
        try:
            accepted = are_answers(self._problem, points, np.full(len(points), self._row)).all()
            return bool(accepted) and self._keep_the_lead(points)
        except UnavailableError:
            raise
        except ModelError:
            return False

    def _keep_the_lead(self, points: Floats) -> bool:
        if not self._kept:
            return True
        problem, owner = self._problem, np.full(len(points) + 1, self._row)
        predictions = problem.predictions(np.vstack([self._point, points]), owner)
        margins = problem.reference.goal.margin(predictions, problem.wanted[owner])
        return bool(margins[1:].min() >= self._kept * margins[0])


def _grid(domain: Domain) -> Domain:
    unit = domain.unit or 10.0 ** math.floor(math.log10(ROUNDING * domain.span))
    return replace(domain, unit=unit, special=())


def _limit(domain: Domain, value: float, *, upward: bool) -> float:
    """How far a value can go within its range, short of the row's own and of any special code."""
    barriers = np.array([domain.own, *domain.special])
    if upward:
        return float(np.nextafter(barriers[barriers > value], -np.inf).min(initial=domain.high))
    return float(np.nextafter(barriers[barriers < value], np.inf).max(initial=domain.low))


def _step_before(grid: Domain, value: float, sign: int) -> int:
    cut = np.array([value if sign > 0 else np.nextafter(value, -np.inf)])
    return round(float(grid.around(cut)[sign < 0][0] - grid.start) / grid.unit)


def _furthest(takes: Callable[[int], bool], most: int) -> None:
    """Bisect for the greatest count that is taken. It is usually all, or none."""
    if most < 1 or takes(most) or most == 1 or not takes(1):
        return
    taken, refused = 1, most
    while refused - taken > 1:
        middle = (taken + refused) // 2
        taken, refused = (middle, refused) if takes(middle) else (taken, middle)


def _stated(problem: Problem, box: Box) -> dict[Any, Any]:
    schema, region = problem.reference.schema, {}
    for position, values in box.items():
        stated = [schema.value(position, float(value)) for value in values]
        is_interval = isinstance(values, Interval)
        region[schema.features[position].name] = Interval(*stated) if is_interval else stated
    return region
