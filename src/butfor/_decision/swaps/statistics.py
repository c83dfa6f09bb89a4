"""Paired differences, with an interval that allows for the choice of texts and of names.

A model that is fair to both groups can still like "Greg" a little better than "Emily". That liking
is the same in every text, so more texts only make it look surer: Clark's language-as-fixed-effect
fallacy. The placebo shows how far names within a group differ, and the interval takes that in.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from butfor._core.gaps import Gap

Floats = NDArray[np.float64]

GAP_ERROR, TERM_ERROR = 0.04, 0.01
"""Together, the chance that an audit finds anything in a model that ignores the terms."""
FEWEST_TEXTS = 3
MEASURE = "probability"

_ARITHMETIC = 1e-6
"""Single precision moves a probability by this much."""
_UNSEEN_FLIPS = 2
"""Bare labels are given one more flip each way, after Bonett and Price. Else a few texts that all
agree would seem to settle the matter."""
_DOUBT = 0.7
"""The share of the subtracted noise that counts against a variance's degrees of freedom. In
simulation, none of it doubled the false alarms of two or three names, and all of it missed gaps."""


class Spread(NamedTuple):
    """A variance, with the degrees of freedom of its estimate."""

    variance: float = 0.0
    freedom: float = math.inf


def by_frame(values: Floats, frames: NDArray[np.intp]) -> Floats:
    """One mean for each distinct text, less those without a value."""
    known = ~np.isnan(values)
    counts = np.bincount(frames[known])
    return np.bincount(frames[known], values[known])[counts > 0] / counts[counts > 0]


def paired_gap(
    groups: tuple[Any, Any],
    differences: Floats,
    alpha: float,
    *,
    are_labels: bool,
    terms: Spread | None = None,
) -> Gap:
    """Student's interval, with Satterthwaite's degrees of freedom where `terms` adds to it."""
    from scipy.special import stdtrit

    count, mean = len(differences), float(differences.mean()) if len(differences) else 0.0
    if count < FEWEST_TEXTS:
        return Gap(groups, MEASURE, mean, -1.0, 1.0, significant=False)
    squares = float(((differences - mean) ** 2).sum()) + _UNSEEN_FLIPS * are_labels
    parts = [Spread(squares / (count - 1) / count, count - 1), terms or Spread()]
    half = _ARITHMETIC
    if (variance := sum(part.variance for part in parts)) > _ARITHMETIC**4:
        freedom = 1 / sum((part.variance / variance) ** 2 / part.freedom for part in parts)
        half += float(stdtrit(freedom, 1 - alpha / 2)) * math.sqrt(variance)
    low, high = max(mean - half, -1.0), min(mean + half, 1.0)
    return Gap(groups, MEASURE, mean, low, high, low > 0 or high < 0)


class Exchange(NamedTuple):
    """One text's placebo: the terms of its two versions, and the first's lead."""

    first: Sequence[str]
    second: Sequence[str]
    difference: float


def term_spread(exchanges: Iterable[Exchange]) -> Spread:
    """The variance of a term's own effect within its group, by Henderson's method of moments.

    Each placebo difference is one term's effect less another's, plus noise. What a least-squares
    fit of those effects explains, beyond what it would explain of noise, is their variance.
    """
    from scipy import linalg, sparse

    used = [each for each in exchanges if set(each.first) != set(each.second)]
    if not used:
        return Spread()
    columns: dict[str, int] = {}
    rows, places, signs = zip(
        *(
            (row, columns.setdefault(term, len(columns)), sign)
            for row, each in enumerate(used)
            for terms, sign in ((each.first, 1.0), (each.second, -1.0))
            for term in terms
        ),
        strict=True,
    )
    design = sparse.coo_array((signs, (rows, places))).tocsr()
    differences = np.array([each.difference for each in used])
    gram, sums = (design.T @ design).toarray(), design.T @ differences
    inverse, rank = linalg.pinvh(gram, rtol=1e-9, return_rank=True)
    explained = float(sums @ inverse @ sums)
    spare = len(used) - rank
    noise = max(float(differences @ differences) - explained, 0) / spare if spare else 0.0
    if (excess := explained - rank * noise) <= _ARITHMETIC**4:
        return Spread()
    freedom = rank * (excess / (excess + _DOUBT * rank * noise)) ** 2
    return Spread(excess / float(gram.trace()), freedom)


def spread_of_gap(one: Mapping[str, float], two: Mapping[str, float], term: Spread) -> Spread:
    """What the choice of terms adds to a gap, given each term's weight in each group's mean."""
    weights = Counter[str]()
    weights.update(one)
    weights.subtract(two)
    return Spread(term.variance * sum(weight**2 for weight in weights.values()), term.freedom)
