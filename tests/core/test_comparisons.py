"""The intervals hold on small, unequal and skewed groups, where the textbook's do not."""

import math

import numpy as np
import pytest
from scipy import stats

from butfor._core.comparisons import Sample, ceiling_of, mean_gap, share_gap

NAMES = "a", "b"


def test_large_groups_get_welchs_interval():
    one, two = np.random.default_rng(0).normal([[5.1], [5]], 1, (2, 2000))
    gap = mean_gap(NAMES, "effort", Sample.of(one), Sample.of(two), 0.05, 10)
    welch = stats.ttest_ind(one, two, equal_var=False).confidence_interval()
    assert (gap.low, gap.high) == pytest.approx(tuple(welch), abs=1e-3)


@pytest.mark.parametrize("sizes", [(2, 2), (5, 300), (30, 1000), (200, 200)])
def test_equal_skewed_groups_seldom_differ(sizes):
    random, alarms = np.random.default_rng(0), 0
    for _ in range(1000):
        one, two = (Sample.of(np.minimum(random.exponential(1, size), 3)) for size in sizes)
        alarms += mean_gap(NAMES, "effort", one, two, 0.02, 3).significant
    assert alarms <= 30


@pytest.mark.parametrize("rate", [0.01, 0.3])
@pytest.mark.parametrize("sizes", [(2, 60), (30, 30)])
def test_equal_shares_differ_within_the_error_rate(sizes, rate):
    first, second = (stats.binom.pmf(range(size + 1), size, rate) for size in sizes)
    chance = sum(
        first[a] * second[b]
        for a, b in np.ndindex(len(first), len(second))
        if share_gap(NAMES, "rejected", (a, sizes[0]), (b, sizes[1]), 0.02).significant
    )
    assert chance <= 0.02


def test_no_recourse_counts_as_more_than_a_hard_one():
    assert ceiling_of([1, 2, 3]) == 3
    assert ceiling_of([2, 2, math.inf]) > 2
    assert ceiling_of([math.inf]) is None
