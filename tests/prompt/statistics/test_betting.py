"""The statistics behind the guarantee, by exact calculation where that is possible."""

import math

import numpy as np
import pytest

import butfor
from butfor._models.requests import Output
from butfor._prompt.sampling.sampler import Sample
from butfor._prompt.statistics.betting import ErrorBudget, interval, log_wealth, shows_mean_below
from butfor._prompt.statistics.scale import Scale
from butfor._prompt.trait import criterion_of


def ones(count, total):
    return (np.arange(total) < count).astype(float)


@pytest.mark.parametrize("level", [0.05, 0.5, 0.95])
def test_the_expected_wealth_at_the_level_is_one(level):
    chances = [math.comb(12, k) * level**k * (1 - level) ** (12 - k) for k in range(13)]
    wealths = [math.exp(log_wealth(ones(k, 12), level)) for k in range(13)]
    assert np.dot(chances, wealths) == pytest.approx(1)


@pytest.mark.parametrize("level", [0.05, 0.5, 0.9])
def test_looking_after_every_sample_keeps_the_error_rate(level):
    alive, rejected = (
        np.ones(1),
        0.0,
    )  # The chance of each count of ones, among tests still running.
    for total in range(1, 301):
        alive = np.convolve(alive, [1 - level, level])
        for count in np.flatnonzero(alive):
            if not shows_mean_below(ones(count, total), level, 0.05):
                break
            rejected, alive[count] = rejected + alive[count], 0
    assert 0.01 < rejected <= 0.05


def test_the_stakes_of_failed_tests_never_add_up_to_more_than_alpha():
    budget, lost = ErrorBudget(0.05), 0.0
    for passed in [True, False, True, True] + [False] * 2000:
        lost += 0 if passed else budget.stake
        budget.settle(passed)
    assert 0.0499 < lost < 0.05


def test_an_interval_is_wider_than_the_fixed_sample_one_but_not_by_much():
    low, high = interval(ones(25, 100), 0.05)
    assert 0.11 < low < 0.169 and 0.347 < high < 0.42  # Clopper-Pearson gives 0.169 to 0.347.
    assert interval(ones(0, 20), 0.05)[0] == 0


@pytest.mark.parametrize(
    ("options", "truth"),
    [
        ({}, 4.0),
        ({"goal": "raise"}, 4.0),
        ({"aggregate": "rate", "cutoff": 5, "threshold": 0.5}, 0.25),
        ({"aggregate": 0.9}, 5.6),
        ({"aggregate": "median", "goal": "raise"}, 4.0),
    ],
)
def test_intervals_cover_the_true_aggregate(options, truth):
    trait = butfor.Trait(float, **{"threshold": 3, "bounds": (2, 6), **options})
    scale = Scale(criterion_of(trait), 10)
    draws = np.random.default_rng(0).uniform(2, 6, (30, 150))
    bounds = np.array([scale.interval([Sample(Output(), s) for s in row], 0.05) for row in draws])
    assert np.mean((bounds[:, 0] <= truth) & (truth <= bounds[:, 1])) > 0.9
    assert np.mean(bounds[:, 1] - bounds[:, 0]) < truth / 3 + 0.2
