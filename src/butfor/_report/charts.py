"""The geometry of the charts on a page. The templates draw it as SVG."""

from dataclasses import dataclass

from butfor._core.results import Evidence
from butfor._report.figures import figure

_BINS = 10


@dataclass(frozen=True)
class Histogram:
    """Scores before and after a change, each bin as a share of the tallest."""

    before: list[float]
    after: list[float]
    low: str
    high: str


def histogram(before: Evidence | None, after: Evidence | None) -> Histogram | None:
    sides = [evidence.scores if evidence else () for evidence in (before, after)]
    if not any(sides):
        return None
    low, high = min(0, *sides[0], *sides[1]), max(1, *sides[0], *sides[1])
    low = min(low, -1) if low < 0 else low
    shares = [[0.0] * _BINS for _ in sides]
    for scores, bins in zip(sides, shares, strict=True):
        for score in scores:
            bins[min(_BINS - 1, int((score - low) / (high - low) * _BINS))] += 1 / len(scores)
    tallest = max(*shares[0], *shares[1])
    first, second = ([share / tallest for share in bins] for bins in shares)
    return Histogram(first, second, figure(low), figure(high))


def ranked_outputs(evidence: Evidence) -> list[tuple[float | None, str]]:
    """All the kept outputs, highest score first. They span the scores, so none may be left out."""
    scored = sorted(zip(evidence.scores, evidence.outputs, strict=False), key=lambda pair: -pair[0])
    return [*scored, *((None, output) for output in evidence.outputs[len(scored) :])]
