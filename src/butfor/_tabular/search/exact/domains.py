"""The values that each column of a row may take. A proof is about exactly these."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from butfor._core.plain import Interval
from butfor._tabular.arrays import Bools, Floats
from butfor._tabular.constraints.bounds import Bounds, bounds_for
from butfor._tabular.constraints.rounding import clean
from butfor._tabular.data.columns import is_single_precision

ROUNDING = 1e-6
"""An answer rounds a number that may take any value to this share of its range, or finer."""

_FINER_ROUNDINGS = 8

_SINGLE = 2.0**-23
"""A number that was stored in single precision is within this share of the one that was meant."""

_ANY = 1e280
"""Stands for no limit. It leaves room to be multiplied by a coefficient."""

_MOST_DECIMALS = 6
"""Data with more decimals than this, and more than its range needs, counts as continuous."""


@dataclass(frozen=True)
class Domain:
    """One column's values besides its own: those listed, or else a grid from `low` to `high`.

    The grid is `start` and its multiples of `unit`, with both ends, less the special codes.
    """

    position: int
    own: float
    is_number: bool
    listed: Floats | None = None
    low: float = 0.0
    high: float = 0.0
    start: float = 0.0
    unit: float = 0.0
    """0 where a number may take any value."""
    span: float = 1.0
    special: tuple[float, ...] = ()
    """Values that are never proposed."""
    is_derived: bool = False
    """A derived column is taken to move as it likes, at no cost and without counting."""

    @property
    def is_apart(self) -> bool:
        """Whether the row's own value is no quantity, but missing or a special code."""
        return self.is_number and (self.own != self.own or self.own in self.special)

    @property
    def is_continuous(self) -> bool:
        return self.listed is None and not self.unit

    @property
    def is_bounded(self) -> bool:
        return self.low > -_ANY and self.high < _ANY

    def holds(self, values: Floats) -> Bools:
        """Which values of the grid the column may change to."""
        inside = (values >= self.low) & (values <= self.high) & (values != self.own)
        return np.asarray(inside & ~np.isin(values, self.special) if self.special else inside)

    def allows(self, value: float) -> bool:
        """Whether the column may change to a value that came from elsewhere."""
        if self.listed is not None:
            return bool(np.isclose(self.listed, value, _SINGLE, 0).any())
        nearest = self.within(np.concatenate(self.around(np.array([value]))))
        return bool(np.isclose(nearest, value, _SINGLE, 0).any())

    def roundings(self, value: float) -> Floats:
        """A continuous number rounded down and up. Each line has one more decimal."""
        first = -math.floor(math.log10(ROUNDING * self.span))
        decimals = np.arange(first, first + _FINER_ROUNDINGS)[:, None]
        up, down = 10.0 ** np.maximum(decimals, 0), 10.0 ** np.maximum(-decimals, 0)
        return np.asarray((np.floor(value * up / down) + np.arange(2)) * down / up)

    def at(self, steps: Floats) -> Floats:
        values = self.start + steps * self.unit
        return clean(values, np.maximum(np.abs(values), max(abs(self.start), self.unit)))

    def around(self, cuts: Floats) -> tuple[Floats, Floats]:
        """The grid's last value up to each cut, and its first beyond, whatever the ends."""
        if not self.unit:
            below, above = cuts, np.nextafter(cuts, np.inf)
        else:
            steps = np.floor((cuts - self.start) / self.unit)
            steps -= self.at(steps) > cuts
            steps += self.at(steps + 1) <= cuts
            below, above = self.at(steps), self.at(steps + 1)
        if self.special:
            is_low, is_high = np.isin(below, self.special), np.isin(above, self.special)
            if is_low.any() or is_high.any():
                below, above = below.copy(), above.copy()
                below[is_low] = self.around(np.nextafter(below[is_low], -np.inf))[0]
                above[is_high] = self._beyond(above[is_high])
        return below, above

    def _beyond(self, codes: Floats) -> Floats:
        plain = replace(self, special=())
        for _ in self.special:
            codes = np.where(np.isin(codes, self.special), plain.around(codes)[1], codes)
        return codes

    def within(self, values: Floats) -> Floats:
        """Those of some grid values that the column may change to, and its two ends, sorted."""
        ends = np.array([self.low, self.high])
        if self.special:
            ends = np.concatenate([ends, *self.around(ends)])
        values = np.unique(np.concatenate([values, ends]))
        return values[self.holds(values)]

    def sides(self) -> list[Interval]:
        """The ends of a number's values below its own and above; for one that is apart, of all."""
        values = self.listed
        if values is None:
            own = np.nan_to_num([self.own])
            values = self.within(
                np.concatenate(self.around(np.append(own, np.nextafter(own, -_ANY))))
            )
        parts = (
            [values] if self.is_apart else [values[values < self.own], values[values > self.own]]
        )
        return [Interval(float(part.min()), float(part.max())) for part in parts if len(part)]

    def halves(self, ends: Interval) -> list[Interval]:
        """Two ranges with all the values between two of them. None, where it cannot be split."""
        middle = (ends.low + ends.high) / 2
        if self.listed is not None:
            below = self.listed[self.listed <= middle].max()
            above = self.listed[self.listed > middle].min(initial=np.inf)
        elif self.unit:
            below, above = (each[0] for each in self.around(np.array([middle])))
            below, above = max(below, ends.low), min(above, ends.high)
        else:
            below = above = self.roundings(middle)[0, 0]
        if not (ends.low <= below < ends.high and ends.low < above <= ends.high):
            return []
        return [Interval(ends.low, float(below)), Interval(float(above), ends.high)]

    def nearest(self, most: int) -> Floats:
        """Up to `most` values on each side of the row's own, sorted. There must be a grid."""
        if self.listed is not None:
            return self.listed
        centre = self.low if self.is_apart else min(max(self.own, self.low), self.high)
        first, last, middle = (np.array([self.low, self.high, centre]) - self.start) / self.unit
        steps = np.arange(max(first, middle - most) // 1 - 1, min(last, middle + most) // 1 + 2)
        return self.within(self.at(steps))


def widest(bounds: Bounds) -> Bounds:
    """The bounds out to the data's true extremes, which the heuristic search rounds inward."""
    rules = [bounds.rule_sets[number] for number in bounds.rule_set]
    exact = bounds_for(bounds.schema, bounds.origins, rules, rounded=False)
    # Rounding can also pass an extreme, by the hair between 0.1 and its single precision.
    low = np.where(bounds.free, bounds.low, np.inf), np.where(exact.free, exact.low, np.inf)
    high = np.where(bounds.free, bounds.high, -np.inf), np.where(exact.free, exact.high, -np.inf)
    free = bounds.free | exact.free
    return replace(
        bounds,
        free=free,
        low=np.where(free, np.minimum(*low), 0.0),
        high=np.where(free, np.maximum(*high), 0.0),
    )


def domains_of(bounds: Bounds, row: int) -> list[Domain]:
    """A domain for each column of a row that can change."""
    free = np.flatnonzero(bounds.free[row]).tolist()
    domains = [_domain(bounds, row, position) for position in free]
    rules, moves = bounds.rule_sets[bounds.rule_set[row]], bounds.free[row].copy()
    for column in rules.derived:
        if (column.inputs & moves).any() and column.position not in rules.fixed:
            moves[column.position] = True
            domains.append(derived_domain(bounds, row, column.position))
    return [domain for domain in domains if domain.listed is None or len(domain.listed)]


def lowest(origin: Floats, domains: Sequence[Domain]) -> Floats:
    """The row with each number as low as it may go."""
    point = origin.copy()
    for domain in domains:
        if domain.is_number:
            point[domain.position] = np.fmin(domain.low, domain.own)
    return point


def derived_domain(bounds: Bounds, row: int, position: int) -> Domain:
    """Whatever a formula could give: the data's range does not bind it."""
    feature, own = bounds.schema.features[position], float(bounds.origins[row, position])
    if feature.kind == "category":
        levels = np.arange(len(feature.levels), dtype=float)
        return Domain(position, own, is_number=False, listed=levels[levels != own], is_derived=True)
    rules = bounds.rule_sets[bounds.rule_set[row]]
    low = np.fmax.reduce([-_ANY, rules.low[position], np.nan if rules.may_fall[position] else own])
    high = np.fmin.reduce([_ANY, rules.high[position], np.nan if rules.may_rise[position] else own])
    return Domain(position, own, is_number=True, low=low, high=high, is_derived=True)


def _domain(bounds: Bounds, row: int, position: int) -> Domain:
    feature, own = bounds.schema.features[position], float(bounds.origins[row, position])
    if feature.kind == "category":
        is_open = bounds.open_levels[row, bounds.first_level[position] :][: len(feature.levels)]
        return Domain(position, own, is_number=False, listed=np.flatnonzero(is_open).astype(float))
    low, high = float(bounds.low[row, position]), float(bounds.high[row, position])
    domain = Domain(position, own, is_number=True, low=low, high=high, span=feature.span)
    domain = replace(domain, special=tuple(feature.special))
    if feature.unit and is_single_precision(bounds.schema.dtypes[feature.name]):
        # A stored 0.1 is a hair away from the grid's, which the model could not tell from it.
        twin = round(own, round(-math.log10(feature.unit)))
        if twin != own and np.float32(twin) == own:
            domain = replace(domain, special=(*domain.special, twin))
    allowed = bounds.rule_sets[bounds.rule_set[row]].allowed_numbers.get(position)
    if allowed is not None:
        usable = bounds.snap(np.array([row]), np.array([position]), allowed, 0) == allowed
        return replace(domain, listed=allowed[usable & (allowed != own)])
    if step := float(bounds.step[row, position]):
        return replace(domain, start=0.0 if domain.is_apart else own, unit=step)
    is_continuous = feature.unit < min(10.0**-_MOST_DECIMALS / 2, ROUNDING * feature.span)
    return domain if is_continuous else replace(domain, unit=feature.unit)
