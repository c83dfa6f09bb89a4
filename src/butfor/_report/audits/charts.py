"""The geometry of an audit's charts, in percent of the drawing. The templates draw it as SVG."""

from typing import NamedTuple

from butfor._core.audits import Audit, Group
from butfor._core.gaps import Gap

MOST_CURVES = 8
"""As many as there are colours that stay apart, also for the colour-blind."""

_TICKS = 8


class Curve(NamedTuple):
    place: int
    group: Group
    points: list[tuple[float, float]]


def curves(audit: Audit) -> list[Curve]:
    """Those of the groups with the most rejected rows, in the groups' order."""
    largest = sorted(enumerate(audit.groups), key=lambda pair: -pair[1].rejected)[:MOST_CURVES]
    across = [position(audit, effort) for effort in audit.efforts]
    return [
        Curve(
            place,
            g,
            [(x, 100 - 100 * n / g.rejected) for x, n in zip(across, g.curve, strict=True)],
        )
        for place, g in sorted(largest)
        if g.rejected
    ]


def position(audit: Audit, effort: float | None) -> float:
    """On the axis of effort. What lies beyond it, or has no recourse, is at its end."""
    return 100 if effort is None else round(min(100, 100 * effort / audit.efforts[-1]), 1)


def ticks(audit: Audit) -> list[int]:
    """Which of `Audit.efforts` are labelled on the axis, and listed in the table."""
    last = len(audit.efforts) - 1
    step = next(each for each in (2, 4, 10, 20, 40) if last // each <= _TICKS)
    return list(range(step, last + 1, step))


def whiskers(gaps: list[Gap]) -> list[tuple[float, float, float, float]]:
    """For each gap: where 0, its low end, its difference and its high end lie."""
    least, most = min(0, *(gap.low for gap in gaps)), max(gap.high for gap in gaps)

    def at(value: float) -> float:
        return round(3 + 94 * (value - least) / (most - least or 1), 1)

    return [(at(0), at(gap.low), at(gap.difference), at(gap.high)) for gap in gaps]
