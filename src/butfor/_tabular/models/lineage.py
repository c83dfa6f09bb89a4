"""Where each column that an estimator sees comes from, and the means to see it for any value."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from butfor._tabular.arrays import Floats, Ints
from butfor._tabular.data.columns import Feature
from butfor._tabular.data.schema import Schema

Operation = Callable[[Floats], Floats]

FAR = 1e300
"""Stands for an infinite cut, since infinity itself is how a missing value reads."""

_SIGN = np.int64(-(2**63))


class UnreadableError(Exception):
    """Why a model cannot be read, in words that can follow "because"."""


@dataclass(frozen=True)
class Lineage:
    """One column after preprocessing, as a function of one column of the table."""

    source: Any = None
    """None where a step on the way is not understood."""
    shape: Literal["linear", "rising", "binned", "other"] = "other"
    """How it follows a number. A category's levels are simply all tried."""
    operations: tuple[Operation, ...] = ()
    """If linear or rising: the steps' own arithmetic, in their own precision."""
    edges: tuple[float, ...] = ()
    """If binned: the last value of each bin but the last."""
    dtype: np.dtype[Any] = np.dtype(float)  # noqa: RUF009
    is_encoded: bool = False
    """Whether an encoder takes the source's own values for levels."""
    levels: tuple[Any, ...] = field(default=(), compare=False)
    """That encoder's levels, if the values reach it as they are."""
    least: float = -np.inf
    """Below this number, a logarithm or a root on the way gives NaN, and `shape` does not hold."""

    def __call__(self, values: Floats) -> Floats:
        with np.errstate(all="ignore"):
            for operation in self.operations:
                values = operation(values)
        return values.astype(float)

    def cuts(self, thresholds: Floats) -> Floats:
        """The largest numbers that become at most these thresholds, found by bisection."""
        if not self.operations:
            return thresholds
        low, high = (np.full(len(thresholds), _rank(np.array(end))) for end in (-FAR, FAR))
        for _ in range(64):
            middle = (low >> 1) + (high >> 1) + (low & high & 1)
            # A NaN is a logarithm or a root of a number below its domain.
            above = self(_rank(middle).view(float)) > thresholds
            low, high = np.where(above, low, middle), np.where(above, middle, high)
        return np.asarray(_rank(low).view(float))


def _rank(values: Any) -> Ints:
    """Floats as integers in the same order. It is its own inverse."""
    bits: Ints = values.view(np.int64)
    return np.where(bits < 0, _SIGN - bits, bits)


@dataclass(frozen=True)
class Preprocessing:
    """All that lies between the table and an estimator."""

    schema: Schema
    transform: Callable[[Floats], Floats]
    """From points to the columns that the estimator sees."""
    base: Floats
    """Any real point."""
    lineages: Sequence[Lineage] | None = None

    def lineage(self, column: int) -> Lineage:
        return Lineage() if self.lineages is None else self.lineages[column]

    @property
    def least(self) -> dict[int, float]:
        """By feature, the least number that the steps can take, where there is one."""
        limited = sorted((e for e in self.lineages or () if e.least > -FAR), key=lambda e: e.least)
        return {self.schema.position(each.source): each.least for each in limited}

    def together(self, probes: Mapping[int, Floats]) -> Floats:
        """The columns with all these features varied at once."""
        return self.transform(varied(self.base, probes))

    def with_edges_checked(self) -> "Preprocessing":
        """The same, but a column whose bins the steps do not end where we do is not understood."""
        lineages, columns_of = list(self.lineages or ()), dict[int, list[int]]()
        for column, lineage in enumerate(lineages):
            if lineage.edges and self.schema.is_number[at := self.schema.position(lineage.source)]:
                columns_of.setdefault(at, []).append(column)
        if not columns_of:
            return self
        ends, middles = {}, {}
        for at, columns in columns_of.items():
            edges = sorted({edge for column in columns for edge in lineages[column].edges})
            inside = in_each_bin(edges, self.schema.features[at])
            ends[at] = np.append(edges, np.nextafter(edges, np.inf))
            middles[at] = np.append(inside[:-1], inside[1:])
        differs = (self.together(ends) != self.together(middles)).any(axis=0)
        for column in np.flatnonzero(differs).tolist():
            if lineages[column].edges:
                lineages[column] = Lineage(lineages[column].source)
        return replace(self, lineages=lineages)

    def sources(self, columns: Ints) -> Ints:
        """The feature that each of these columns follows; -1 for a column that never moves."""
        lineages = [self.lineage(column) for column in columns.tolist()]
        if all(lineage.source is not None for lineage in lineages):
            return np.array([self.schema.position(each.source) for each in lineages], np.intp)
        moves = self._moves()[:, columns]
        if (moves.sum(axis=0) > 1).any():
            raise UnreadableError("its preprocessing mixes several columns into one")
        probed = np.where(moves.any(axis=0), moves.argmax(axis=0), -1)
        return np.array(
            [
                found if lineage.source is None else self.schema.position(lineage.source)
                for lineage, found in zip(lineages, probed, strict=True)
            ]
        )

    def _moves(self) -> Any:
        """For each feature and column, whether varying the one alone moves the other."""
        probes = [with_missing(feature, usual_values(feature)) for feature in self.schema.features]
        starts = np.cumsum([0, *(len(values) + 1 for values in probes)])
        points = np.tile(self.base, (starts[-1], 1))
        for position, values in enumerate(probes):
            points[starts[position] + 1 : starts[position + 1], position] = values
        blocks = np.split(self.transform(points), starts[1:-1])
        return np.array([(block != block[0]).any(0) & ~np.isnan(block).all(0) for block in blocks])


def varied(base: Floats, probes: Mapping[int, Floats]) -> Floats:
    """Points of which line i has each feature at its i-th probe, or else as in `base`."""
    points = np.tile(base, (max([1, *map(len, probes.values())]), 1))
    for position, values in probes.items():
        points[: len(values), position] = values
    return points


def usual_values(feature: Feature) -> Floats:
    """The levels that the data has, or some numbers from all over its range."""
    if feature.kind != "number":
        return np.flatnonzero(feature.seen).astype(float)
    # A column with a single value must move too.
    high = feature.high if feature.high > feature.low else feature.low + feature.span
    spread = np.array([feature.low, *feature.quantiles[2:-1:2], high, *feature.special])
    return np.unique(np.round(spread) if feature.unit == 1 else spread)


def with_missing(feature: Feature, values: Floats) -> Floats:
    return np.append(values, np.nan) if feature.has_missing else values


def in_each_bin(edges: Sequence[float], feature: Feature) -> Floats:
    """One number from each bin. Rounding to single precision leaves it in its bin."""
    if not edges:
        return np.array([feature.low])
    ends = np.array([edges[0] - feature.span, *edges, edges[-1] + feature.span])
    return np.asarray((ends[:-1] + ends[1:]) / 2)
