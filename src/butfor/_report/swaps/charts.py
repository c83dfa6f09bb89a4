"""The geometry of the charts of an audit of swaps, in percent of the drawing."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from butfor._core.gaps import Gap
from butfor._core.swaps import Comparison, SwapAudit
from butfor._report.swaps.findings import versions_in

BINS = 31
"""An odd number, so that the texts which do not move share the middle one."""
_SHOWN = 0.98
"""The share of the texts that the axis is wide enough for. The rest lie in its end bins."""


class Histograms(NamedTuple):
    reach: float
    """The axis runs this far to either side of 0."""
    rows: list[tuple[Comparison, list[tuple[int, int, float]]]]
    """For each comparison, each bin's place, count and height."""


def whiskers(gaps: Sequence[Gap]) -> list[tuple[float, ...]]:
    """For each gap: where its low end, its difference and its high end lie. 0 is the middle."""
    reach = max(max(-gap.low, gap.high, 1e-3) for gap in gaps)
    return [
        tuple(round(50 + 47 * value / reach, 1) for value in (gap.low, gap.difference, gap.high))
        for gap in gaps
    ]


def histograms(audit: SwapAudit, comparisons: Sequence[Comparison]) -> Histograms:
    moves = [_moves(audit, comparison) for comparison in comparisons]
    widest = max(sorted(map(abs, own))[int(_SHOWN * len(own))] if own else 0 for own in moves)
    reach = _round_up(max(widest, 1e-4))
    rows = []
    for comparison, own in zip(comparisons, moves, strict=True):
        places = (round((move / reach + 1) / 2 * (BINS - 1)) for move in own)
        counts = Counter(min(max(place, 0), BINS - 1) for place in places)
        most = max(counts.values(), default=1)
        bars = [(at, n, round(max(100 * n / most, 4), 1)) for at, n in sorted(counts.items())]
        rows.append((comparison, bars))
    return Histograms(reach, rows)


def _moves(audit: SwapAudit, comparison: Comparison) -> list[float]:
    one, two = comparison.gap.groups
    moves = []
    for at in range(len(audit.texts)):
        ours, theirs = ([v.score for v in versions_in(audit, at, name)] for name in (one, two))
        for first, second in zip(ours, theirs[one == two :], strict=False):
            if first is not None and second is not None:
                moves.append(first - second)
    return moves


def _round_up(value: float) -> float:
    unit = 10.0 ** math.floor(math.log10(value))
    return next(step * unit for step in (1, 2, 3, 5, 10) if step * unit >= value)
