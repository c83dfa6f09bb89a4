"""The program under a single condition: a knapsack, which a small branch and bound solves.

It is several times as quick as the general solver. A node allows each column some stretches of its
pieces. Its bound fills the need greedily along each column's convex hull of price against gain.
"""

import heapq
import math
from collections.abc import Iterator, Sequence
from itertools import count, pairwise
from typing import NamedTuple

_MOST_NODES = 1500
"""About as long as the general solver takes over a hard program."""

_WHOLE = 1e-9
"""A distance along a piece that is this near to a step is on it."""

_SAME_PRICE = 1e-12


class Stretch(NamedTuple):
    """Part of a piece: from `low` to `high` steps along it, where each adds `gain` and `price`."""

    piece: int
    first_gain: float
    first_price: float
    gain: float = 0.0
    price: float = 0.0
    low: float = 0.0
    high: float = 0.0
    is_whole: bool = True

    def at(self, along: float) -> "Place":
        gain, price = self.first_gain + along * self.gain, self.first_price + along * self.price
        return Place(gain, price, self.piece, along)

    def within(self, least: float, most: float) -> Iterator["Stretch"]:
        """The part whose gain is from `least` to `most`, if there is one."""
        if not self.gain:
            yield from [self] * (least <= self.first_gain <= most)
            return
        low, high = sorted((end - self.first_gain) / self.gain for end in (least, most))
        low, high = min(max(low, self.low), self.high + 1), max(min(high, self.high), self.low - 1)
        if self.is_whole:
            low, high = math.ceil(low - _WHOLE), math.floor(high + _WHOLE)
        if low <= high:
            yield self._replace(low=low, high=high)


class Place(NamedTuple):
    gain: float
    price: float
    piece: int
    along: float


STAY = Stretch(-1, 0.0, 0.0)
"""Leaves the column as it is."""


class _Column:
    def __init__(self, stretches: Sequence[Stretch]) -> None:
        self.stretches, self.hull = stretches, list[Place]()
        ends = sorted({each.at(end) for each in stretches for end in (each.low, each.high)})
        for place in ends:
            if self.hull and self.hull[-1].gain == place.gain:
                continue
            while self.hull and self._is_needless(place):
                self.hull.pop()
            self.hull.append(place)
        self.rises = [
            ((b.price - a.price) / (b.gain - a.gain), a, b) for a, b in pairwise(self.hull)
        ]

    def _is_needless(self, new: Place) -> bool:
        """Whether the hull's last corner is no cheaper than a mix of its neighbours."""
        last = self.hull[-1]
        if len(self.hull) == 1:
            return new.price <= last.price
        first = self.hull[-2]
        return (last.price - first.price) * (new.gain - first.gain) >= (new.price - first.price) * (
            last.gain - first.gain
        )

    def within(self, least: float, most: float) -> "_Column":
        return _Column([part for each in self.stretches for part in each.within(least, most)])

    def reaching(self, gain: float, price: float) -> Place | None:
        """A place with this gain or more, at this price."""
        places = (
            part.at(end)
            for each in self.stretches
            for part in each.within(gain, math.inf)
            for end in (part.low, part.high)
        )
        best = min(places, key=lambda place: place.price, default=None)
        return best if best and best.price <= price + _SAME_PRICE else None


class _Node(NamedTuple):
    bound: float
    order: int
    columns: list[_Column]
    counted: frozenset[int]
    """The columns that count as changes, whether or not they move."""
    places: list[Place]
    mixed: int
    """The column whose place lies between two corners of its hull; -1 for none."""


def cheapest(
    stretches: Sequence[Sequence[Stretch]], need: float, most_changes: int
) -> list[Place] | None:
    """A place for each column that changes, or none at all where the need cannot be met.

    Returns None where it gives up.
    """
    order, waiting, stay = count(), list[_Node](), _Column([STAY])

    def add(columns: list[_Column], counted: frozenset[int]) -> None:
        if len(counted) == most_changes:
            columns = [
                each if at in counted else _staying(each, stay) for at, each in enumerate(columns)
            ]
        if filled := _filled(columns, counted, need, most_changes):
            heapq.heappush(
                waiting,
                _Node(sum(p.price for p in filled[0]), -next(order), columns, counted, *filled),
            )

    add([_Column([STAY, *each]) for each in stretches], frozenset())
    for _ in range(_MOST_NODES):
        if not waiting:
            return []
        _, _, columns, counted, places, mixed = heapq.heappop(waiting)
        moved = {at for at, place in enumerate(places) if place.piece >= 0 or at == mixed}
        if len(moved | counted) > most_changes:
            at = max(moved - counted, key=lambda at: places[at].gain)
            add(columns, counted | {at})
            add([*columns[:at], _staying(columns[at], stay), *columns[at + 1 :]], counted)
        elif mixed < 0 or (real := columns[mixed].reaching(*places[mixed][:2])):
            chosen = [real if at == mixed and real else place for at, place in enumerate(places)]
            return [place for place in chosen if place.piece >= 0] or None
        else:
            for ends in ((-math.inf, places[mixed].gain), (places[mixed].gain, math.inf)):
                add(
                    [*columns[:mixed], columns[mixed].within(*ends), *columns[mixed + 1 :]], counted
                )
    return None


def _staying(column: _Column, stay: _Column) -> _Column:
    return stay if STAY in column.stretches else _Column([])


def _filled(
    columns: list[_Column], counted: frozenset[int], need: float, most_changes: int
) -> tuple[list[Place], int] | None:
    """The cheapest mix of corners that meets the need; None where no choice can."""
    if not all(column.hull for column in columns):
        return None
    tops = [column.hull[-1].gain for column in columns]
    others = sorted((top for at, top in enumerate(tops) if at not in counted), reverse=True)
    if sum(tops[at] for at in counted) + sum(others[: most_changes - len(counted)]) < need:
        return None
    places = [column.hull[0] for column in columns]
    need -= sum(place.gain for place in places)
    for slope, first, second, at in sorted(
        (*rise, at) for at, c in enumerate(columns) for rise in c.rises
    ):
        if need <= 0:
            break
        if need < second.gain - first.gain:
            places[at] = second._replace(gain=first.gain + need, price=first.price + need * slope)
            return places, at
        places[at], need = second, need - (second.gain - first.gain)
    return places, -1
