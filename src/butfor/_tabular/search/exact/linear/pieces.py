"""A column's values as pieces, on each of which the model's term and the effort are straight."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from butfor._tabular.arrays import Bools, Floats, Ints
from butfor._tabular.models.additive import Term
from butfor._tabular.problem import Problem
from butfor._tabular.search.exact.domains import Domain

STRAIGHT = 1e-11
"""An effort that strays from a line by less than this share of the greatest is on it."""

_PARTS = 6
"""A piece that has to be divided becomes this many, besides the two around its best point."""


@dataclass(frozen=True)
class Pieces:
    """Knots are values that the column may take. Between two joined ones lies only its grid.

    From knot to knot the effort is a straight line. A piece is a run of joined knots, priced by a
    line that passes under them all, so that fewer pieces give a looser bound but never a false one.
    """

    domain: Domain
    knots: Floats
    efforts: Floats
    gains: Floats
    """What each knot adds to each of the model's sums, beyond the row's own value."""
    first: Ints
    last: Ints
    """Each piece's first and last knot."""

    def lines(self) -> tuple[Floats, Floats]:
        """Each piece's price at its first knot and at its last."""
        low, high = self.efforts[self.first], self.efforts[self.last]
        for piece in np.flatnonzero(self.last - self.first > 1).tolist():
            run = slice(self.first[piece], self.last[piece] + 1)
            chord = np.interp(self.knots[run], self.knots[run][[0, -1]], [low[piece], high[piece]])
            sag = max(0.0, (chord - self.efforts[run]).max())
            low[piece], high[piece] = low[piece] - sag, high[piece] - sag
        return low, high

    def divided(self, piece: int, value: float) -> "Pieces":
        """With one piece in parts, of which the smallest are around a value."""
        first, last = int(self.first[piece]), int(self.last[piece])
        near = np.searchsorted(self.knots, value) + np.arange(-1, 2)
        even = np.linspace(first, last, _PARTS + 1).astype(np.intp)
        ends = np.unique(np.concatenate([even, near.clip(first, last)]))
        if len(ends) < 3:
            return self
        return replace(
            self,
            first=np.append(np.delete(self.first, piece), ends[:-1]),
            last=np.append(np.delete(self.last, piece), ends[1:]),
        )


def pieces_of(problem: Problem, row: int, domain: Domain, term: Term) -> Pieces:
    def effort(values: Floats) -> Floats:
        return problem.effort(np.array([row]), np.array([domain.position]), values)

    if domain.listed is not None:
        knots, joined = domain.listed, np.zeros(len(domain.listed) - 1, bool)
    else:
        knots = _knots(problem, domain, term)
        # Between two values of the data, an effort is convex: straight, if its middle is.
        while problem.effort_kind == "percentile" and len(bent := _bends(domain, knots, effort)):
            knots = np.union1d(knots, bent)
        joined = _joined(domain, term, knots)
    breaks = np.flatnonzero(~joined)
    first, last = np.append(0, breaks + 1), np.append(breaks, len(knots) - 1)
    gains = term(knots) - term(np.array([domain.own]))
    return Pieces(domain, knots, effort(knots), gains, first[: len(knots)], last[: len(knots)])


def _knots(problem: Problem, domain: Domain, term: Term) -> Floats:
    """The grid on both sides of wherever the term or the effort can jump."""
    jumps = [term.edges, np.nan_to_num([domain.low, domain.high, domain.own, *domain.special])]
    if problem.effort_kind == "percentile" and not domain.is_apart:
        known = np.unique(problem.reference.points[:, domain.position])
        # In single precision, a value of the data lies a hair to either side of the grid's.
        jumps += [known - domain.unit / 2, known + domain.unit / 2]
    cuts = np.concatenate(jumps)
    cuts = cuts[(cuts >= domain.low) & (cuts <= domain.high)]
    return domain.within(
        np.concatenate(domain.around(np.append(cuts, np.nextafter(cuts, -np.inf))))
    )


def _bends(domain: Domain, knots: Floats, effort: Callable[[Floats], Floats]) -> Floats:
    """A value in the middle of each stretch between knots on which the effort is not straight."""
    middles = domain.around((knots[:-1] + knots[1:]) / 2)[0]
    middles = middles[domain.holds(middles) & (middles > knots[:-1]) & (middles < knots[1:])]
    if not len(middles):
        return middles
    efforts = effort(knots)
    strays = np.abs(effort(middles) - np.interp(middles, knots, efforts))
    return np.asarray(middles[strays > STRAIGHT * efforts.max()])


def _joined(domain: Domain, term: Term, knots: Floats) -> Bools:
    barriers = np.sort([*term.edges, *domain.special, *([] if domain.is_apart else [domain.own])])
    stretch = np.searchsorted(barriers, knots)
    on_grid = domain.around(knots)[0] == knots
    return np.asarray((stretch[:-1] == stretch[1:]) & on_grid[:-1] & on_grid[1:])
