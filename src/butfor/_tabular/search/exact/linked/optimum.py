"""A row's cheapest answer under derived columns and checks: branch and bound over their inputs.

A box holds a range of each number that a formula or a check reads. Its corner is its point nearest
to the row. No answer in the box costs less than the corner, plus the least that the other columns
must add if the box's numbers and the derived ones could take any value in their ranges for free.
The box with the least such bound is split, until an answer meets that bound.
"""

import copy
import heapq
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

import numpy as np

from butfor._core.plain import Interval
from butfor._tabular.arrays import Floats, differs
from butfor._tabular.problem import Problem
from butfor._tabular.search.exact.domains import ROUNDING, Domain
from butfor._tabular.search.exact.findings import Finding, are_answers, leeway
from butfor._tabular.search.exact.linked.intervals import Span, hull
from butfor._tabular.search.exact.linked.links import Links

Relaxed = Callable[[Problem, list[Domain], int], tuple[Finding, int]]
"""The search of a model's copy, for a problem of one row and within some work; and its work."""

Rank = tuple[int, float]
"""The changes, where the fewest come first, and the effort."""

Box = dict[int, Interval | None]
"""By feature, a range on one side of the row's own value, or None for that value itself. A number
that is left out has yet to be split so."""

_WORK_A_BOX = 40_000
"""What a box costs besides its search, in the leaves that a tree search counts."""

_MOST_UNSPLIT = 8
"""Boxes that are too small to split and hold no answer, as where another model rejects them. No
bound can pass the first of them."""

_NO_EFFORT = 1e-9


@dataclass(order=True)
class _Node:
    rank: Rank
    order: int
    box: Box = field(compare=False)


class LinkedSearch:
    """The exact search for one row."""

    def __init__(
        self, problem: Problem, row: int, domains: Sequence[Domain], *, fewest: bool
    ) -> None:
        self._problem, self._row, self._fewest = problem, row, fewest
        self._links, self._origin = Links(problem, row), problem.origins[row]
        self._derived = {each.position: each for each in domains if each.is_derived}
        own = [each for each in domains if not each.is_derived]
        self._inputs = {each.position: each for each in own if self._links.followed[each.position]}
        self._others = [each for each in own if each.position not in self._inputs]
        rules = copy.copy(problem.bounds.rule_sets[problem.bounds.rule_set[row]])
        rules.derived, rules.checks = [], []
        alone = problem.take(np.array([row]))
        bounds = replace(alone.bounds, rule_sets=[rules], rule_set=np.zeros(1, np.intp))
        self._unlinked = replace(alone, bounds=bounds, also=())
        self._answers: list[tuple[Rank, Floats]] = []
        """By the model's copy. Each is better than the last."""
        self._caveats: dict[str, None] = {}

    def finding(self, relaxed: Relaxed, work: int, deadline: float) -> Finding:
        if not self._inputs:
            return Finding()
        order, spare = count(1), leeway(self._problem, self._row)
        nodes, unsplit = [_Node((0, 0.0), 0, {})], list[Rank]()
        while nodes and work > 0 and len(unsplit) < _MOST_UNSPLIT and time.monotonic() < deadline:
            if self._answers and self._meets(*self._answers[-1], nodes[0].rank, spare):
                break
            node = heapq.heappop(nodes)
            rest, spent = self._bound(node.box, relaxed, work)
            work -= spent
            if rest is None:
                continue
            parts = list(self._parts(node.box))
            if not parts:
                unsplit.append(max(node.rank, self._rank(node.box, rest)))
            for part in parts:
                rank = max(node.rank, self._rank(part, rest))
                heapq.heappush(nodes, _Node(rank, next(order), part))
        ranks = [*unsplit, *(node.rank for node in nodes[:1]), *(r for r, _ in self._answers)]
        changes, bound = min(ranks, default=(0, np.inf))
        fewest = None if not self._fewest or bound == np.inf else max(changes, 1)
        bound = 0.0 if fewest and not changes else bound
        return Finding(bound, fewest, self._confirmed(), tuple(self._caveats))

    def _meets(self, rank: Rank, point: Floats, bound: Rank, spare: Floats) -> bool:
        """Half of the leeway is left for the arithmetic of whoever judges the answer next."""
        return (rank[0], rank[1] - spare[differs(point, self._origin)].sum() / 2) <= bound

    def _confirmed(self) -> Floats | None:
        if not self._answers:
            return None
        points = np.array([point for _, point in self._answers])
        confirmed = points[are_answers(self._problem, points, np.full(len(points), self._row))]
        return confirmed[-1] if len(confirmed) else None

    def _corner(self, box: Box) -> Floats:
        corner: Floats = self._origin.copy()
        for position, ends in box.items():
            if ends:
                corner[position] = self._nearest(self._inputs[position], ends)
        return corner

    def _nearest(self, domain: Domain, ends: Interval) -> float:
        if not domain.is_apart:
            return float(ends.high if ends.high < domain.own else ends.low)
        # The effort is the same throughout, but for a cost by direction.
        owner, position = np.array([self._row]), np.array([domain.position])
        return float(ends[self._problem.effort(owner, position, np.array(ends, float)).argmin()])

    def _rank(self, box: Box, rest: Rank) -> Rank:
        changes, effort = self._rank_of(self._corner(box))
        return changes + rest[0], effort + rest[1]

    def _rank_of(self, point: Floats) -> Rank:
        effort = self._problem.total_effort(point[None], np.array([self._row]))[0]
        return int(differs(point, self._origin).sum()) * self._fewest, float(effort)

    def _bound(self, box: Box, relaxed: Relaxed, work: int) -> tuple[Rank | None, int]:
        """The least that the other columns add, or None if the box holds no answer; and the work.

        Also tries the corner, with those columns' best moves.
        """
        spans: dict[int, Span] = {each.position: None for each in self._others}
        for position, domain in self._inputs.items():
            whole = hull([domain.low, domain.high, domain.own])
            whole = None if domain.is_apart else whole
            spans[position] = (box[position] or hull([domain.own])) if position in box else whole
        enclosure, start = self._links.enclosure(self._origin, spans), self._corner(box)
        room = self._unlinked.bounds.max_changes - sum(map(bool, box.values()))
        if not enclosure.may_obey or room[0] < 0:
            return None, _WORK_A_BOX // 10
        domains = list(self._others)
        for position, domain in self._inputs.items():
            ends = box.get(position, Interval(domain.low, domain.high))
            domains.append(_free(position, start[position], ends))
        for position, domain in self._derived.items():
            if span := enclosure.derived.get(position):
                start[position] = span.low
            domains.append(_free(position, span.low, span) if span else domain)
        bounds = replace(self._unlinked.bounds, origins=start[None], max_changes=room)
        found, spent = relaxed(replace(self._unlinked, bounds=bounds), domains, work)
        spent += _WORK_A_BOX
        self._caveats |= dict.fromkeys(found.caveats)
        if found.bound == np.inf:
            return None, spent
        self._try(start if found.point is None else found.point)
        # A search counts changes from one, though here the corner alone may do.
        return ((found.changes or 0, found.bound) if found.bound > _NO_EFFORT else (0, 0.0)), spent

    def _try(self, point: Floats) -> None:
        point[list(self._derived)] = self._origin[list(self._derived)]
        for position, domain in self._inputs.items():
            moved = abs(point[position] - domain.own)
            is_slight = domain.is_continuous and moved < ROUNDING * domain.span
            if moved and (is_slight or point[position] in domain.special):
                return
        rank = self._rank_of(point)
        is_better = rank[1] > 0 and (not self._answers or rank < self._answers[-1][0])
        if is_better and self._problem.margins(point[None], np.array([self._row]))[0] > 0:
            self._answers.append((rank, point))

    def _parts(self, box: Box) -> Iterator[Box]:
        """A number is first split into its own value and each side. Then the widest is halved."""
        for position, domain in self._inputs.items():
            if position not in box:
                yield from (box | {position: side} for side in (None, *domain.sides()))
                return
        ranges = [(self._inputs[position], ends) for position, ends in box.items() if ends]
        for domain, ends in sorted(ranges, key=lambda r: (r[1].low - r[1].high) / r[0].span):
            if halves := domain.halves(ends):
                yield from (box | {domain.position: half} for half in halves)
                return


def _free(position: int, own: float, ends: Interval | None) -> Domain:
    """A number that may take any value between two ends at no cost; without ends, only its own."""
    if ends is None:
        return Domain(position, float(own), is_number=True, listed=np.zeros(0), is_derived=True)
    low, high = ends
    return Domain(position, float(own), is_number=True, low=low, high=high, is_derived=True)
