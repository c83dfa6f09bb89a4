"""Every pair of groups, compared in each measure under one error rate."""

from collections.abc import Sequence
from itertools import combinations
from math import comb

import numpy as np

from butfor._core.audits import Group
from butfor._core.comparisons import Sample, mean_gap, share_gap
from butfor._core.gaps import Gap
from butfor._tabular.arrays import Floats, Ints

ERRORS = {"effort": 0.015, "no_recourse": 0.005, "rejected": 0.005}
"""For each measure, the chance that any of its pairs differs in a fair population. Effort has the
most, since it is the noisiest and counts the people without recourse too."""

SUBGROUP_ERROR = 0.005
"""With `ERRORS` this makes 3%, which leaves room under 5% for the intervals' approximations."""


def gaps_between(
    groups: Sequence[Group], places: Ints, efforts: Floats, ceiling: float | None
) -> tuple[Gap, ...]:
    """The significant gaps first, then by measure, and then the widest."""
    rejected = [at for at, group in enumerate(groups) if group.rejected]
    shares = {"no_recourse": {at: (groups[at].no_recourse, groups[at].rejected) for at in rejected}}
    if any(group.rejected < group.rows for group in groups):
        shares["rejected"] = {at: (g.rejected, g.rows) for at, g in enumerate(groups) if g.rows}
    samples = {
        at: Sample.of(np.minimum(efforts[(places == at) & ~np.isnan(efforts)], ceiling))
        for at in rejected
        if ceiling is not None
    }
    gaps = []
    for one, two in combinations(sorted(samples, key=lambda at: -samples[at].mean), 2):
        names = groups[one].name, groups[two].name
        alpha = ERRORS["effort"] / comb(len(samples), 2)
        gaps.append(mean_gap(names, "effort", samples[one], samples[two], alpha, ceiling or 0))
    for measure, counts in shares.items():
        worst_first = sorted(counts.items(), key=lambda pair: -pair[1][0] / pair[1][1])
        for (one, first), (two, second) in combinations(worst_first, 2):
            names = groups[one].name, groups[two].name
            alpha = ERRORS[measure] / comb(len(counts), 2)
            gaps.append(share_gap(names, measure, first, second, alpha))
    gaps.sort(key=lambda gap: (not gap.significant, list(ERRORS).index(gap.measure), -gap.low))
    return tuple(gaps)
