"""A trait's arguments, and what counts as a score."""

import math
from fractions import Fraction

import numpy as np
import pytest

import butfor
from tests.prompt.scripted import PROMPT, echo, explainer, is_bad, masked


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"threshold": 0}, "threshold must be above 0"),
        ({"threshold": 50}, "at most 1"),
        ({"threshold": math.nan}, "threshold"),
        ({"aggregate": "meen"}, "Did you mean 'mean'"),
        ({"aggregate": 90}, "quantile should be less than 1"),
        ({"bounds": (1, 0)}, "bounds"),
        ({"bounds": (0, math.inf)}, "bounds should be a finite number"),
        ({"bounds": (0, 1, 2)}, "bounds"),
        ({"threshold": True}, "threshold"),
        ({"relative": -1}, "relative should be greater than 0"),
        ({"cutoff": 0.2}, "only with aggregate='rate'"),
        ({"goal": "up"}, "Unknown goal"),
        ({"relative": 1}, "multiple"),
        ({"relative": 0.5, "goal": "raise"}, "contradicts"),
        ({"relative": 0.5, "aggregate": "max"}, "mean or a rate"),
        ({"scorer": "vader"}, "butfor.VaderScorer"),
        ({"scorer": butfor.VaderScorer}, "butfor.VaderScorer"),
    ],
)
def test_a_bad_trait_is_named(options, words):
    with pytest.raises(butfor.InputError, match=words):
        butfor.Trait(**{"scorer": is_bad, **options})


@pytest.mark.parametrize("score", [math.nan, math.inf, -0.1, 1.5, None, "0.5", [0.5, 0.5]])
def test_an_unusable_score_is_an_error(score):
    with pytest.raises(butfor.ModelError, match="The scorer returned"):
        explainer(echo, butfor.Trait(lambda output: score)).explain(PROMPT)


@pytest.mark.parametrize("kind", [bool, int, np.bool_, np.float32, lambda x: x * 1.0000001])
def test_any_kind_of_number_is_a_score(kind):
    trait = butfor.Trait(lambda output: kind(is_bad(output)))
    assert masked(explainer(echo, trait).explain(PROMPT)) == [["rude"]]


@pytest.mark.parametrize("kind", [int, np.int64, np.float32, Fraction])
def test_any_kind_of_number_is_an_argument(kind):
    trait = butfor.Trait(is_bad, kind(1), bounds=[kind(0), kind(2)])
    assert repr(trait) == repr(butfor.Trait(is_bad, 1.0, bounds=(0.0, 2.0)))
