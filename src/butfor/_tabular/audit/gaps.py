"""Every pair of groups, compared in each measure under one error rate."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from butfor._core.audits import Group
from butfor._core.comparisons import Sample, mean_gap, share_gap
from butfor._core.gaps import Gap
from butfor._tabular.arrays import Floats, Ints

GAP_ERROR, SUBGROUP_ERROR = 0.04, 0.01
"""Together, the chance that an audit of a fair population finds anything between its groups."""

_MEASURES = ("effort", "no_recourse", "rejected")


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
    pairs = sum(len(each) * (len(each) - 1) // 2 for each in (samples, *shares.values()))
    alpha, gaps = GAP_ERROR / max(pairs, 1), []
    for one, two in combinations(sorted(samples, key=lambda at: -samples[at].mean), 2):
        names = groups[one].name, groups[two].name
        gaps.append(mean_gap(names, "effort", samples[one], samples[two], alpha, ceiling or 0))
    for measure, counts in shares.items():
        worst_first = sorted(counts.items(), key=lambda pair: -pair[1][0] / pair[1][1])
        for (one, first), (two, second) in combinations(worst_first, 2):
            names = groups[one].name, groups[two].name
            gaps.append(share_gap(names, measure, first, second, alpha))
    gaps.sort(key=lambda gap: (not gap.significant, _MEASURES.index(gap.measure), -gap.low))
    return tuple(gaps)
