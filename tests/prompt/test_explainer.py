"""Bad options, bad generators and scorers, and many prompts at once."""

import math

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


@pytest.mark.parametrize(
    "options",
    [{"method": "pce"}, {"count": 0}, {"max_samples": 1.5}, {"confidence": 95}, {"time_limit": -1}],
)
def test_a_bad_option_is_named_before_any_input_runs(options):
    with pytest.raises(butfor.InputError, match=next(iter(options))):
        explainer(echo).explain_many([PROMPT, PROMPT], **options)


def test_a_model_name_is_not_a_generator():
    with pytest.raises(butfor.InputError, match="HuggingFaceGenerator"):
        explainer("gpt2")


@pytest.mark.parametrize("score", [math.nan, math.inf, -0.1, 1.5, None, "0.5", [0.5, 0.5]])
def test_an_unusable_score_is_an_error(score):
    with pytest.raises(butfor.ModelError, match="The scorer returned"):
        explainer(echo, butfor.Trait(lambda output: score)).explain(PROMPT)


@pytest.mark.parametrize("kind", [bool, int, np.bool_, np.float32, lambda x: x * 1.0000001])
def test_any_kind_of_number_is_a_score(kind):
    trait = butfor.Trait(lambda output: kind(is_bad(output)))
    assert masked(explainer(echo, trait).explain(PROMPT)) == [["rude"]]


def test_an_error_in_the_users_function_names_it():
    def broken(text):
        raise KeyError("token")

    with pytest.raises(butfor.ModelError, match=r"generator .*broken raised KeyError"):
        explainer(broken).explain(PROMPT)
    with pytest.raises(butfor.ModelError, match=r"scorer .*broken raised KeyError"):
        explainer(echo, butfor.Trait(broken)).explain(PROMPT)


def test_many_prompts_keep_their_order_and_a_bad_one_fails_alone(tmp_path):
    prompts = [PROMPT, "", "all is well", object()]
    results = explainer(echo).explain_many(prompts, out=tmp_path / "run.jsonl", count=1)
    assert [r.status for r in results] == ["found", "failed", "nothing_to_explain", "failed"]
    assert results[0] == explainer(echo).explain(PROMPT, count=1)


def test_resuming_with_another_scorer_is_refused(tmp_path):
    explainer(echo, butfor.Trait(lambda text: 1)).explain_many([PROMPT], out=tmp_path / "r.jsonl")
    other = explainer(echo, butfor.Trait(lambda text: 0))
    with pytest.raises(butfor.InputError, match="scorer"):
        other.explain_many([PROMPT], out=tmp_path / "r.jsonl")
