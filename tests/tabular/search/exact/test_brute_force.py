"""A seeded part of `benchmarks/proofs/brute.py`: one random table for each model, twice over."""

from collections import Counter

import pytest

from tests.tabular.search.exact.brute_force import disagreements
from tests.tabular.search.exact.random_cases import MODELS


@pytest.mark.parametrize("first", range(len(MODELS)), ids=list(MODELS))
def test_proofs_and_regions_agree_with_brute_force(first):
    tally = Counter()
    for seed in (first, first + len(MODELS)):
        assert disagreements(seed, 4, tally) == []
    assert tally["optimal"] + tally["impossible"]


def test_an_answer_that_all_but_ties_with_the_cut_off_keeps_what_is_still_proved():
    assert disagreements(1726, 10) == []
    # Here single precision leaves more doubt than an optimum allows, so only a bound holds.
    lacks = [fault.split("\n")[0] for fault in disagreements(1381, 10)]
    assert all(lack.startswith("no full proof: Proof(kind='bound'") for lack in lacks)
    assert "lower_bound=0.0194" in lacks[0]
