"""Bad options, faults in the user's functions, and many prompts at once."""

import pytest

import butfor
from tests.prompt.scripted import PROMPT, echo, explainer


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
