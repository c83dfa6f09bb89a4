"""All three formats against a real server and a real model."""

import pytest

import butfor
from butfor._models.hosted.generator import hosted_backend
from tests.models import llama_server
from tests.prompt.text import logs

pytestmark = pytest.mark.llm
QUESTION = "What is the capital of France?"


@pytest.fixture(scope="module")
def url():
    if not llama_server.program():
        pytest.skip("llama-server is absent: install llama.cpp, or set LLAMA_SERVER to its path.")
    with llama_server.serving() as address:
        yield address


@pytest.fixture(params=["chat", "responses", "anthropic"])
def model(request, url):
    def make(**options):
        if request.param == "anthropic":
            return butfor.AnthropicGenerator("smol", url, "none", **options)
        return butfor.OpenAIGenerator("smol", f"{url}/v1", "none", api=request.param, **options)

    return make


@pytest.mark.parametrize("model", ["anthropic"], indirect=True)
def test_a_cause_is_found_in_another_formats_log(model):
    logged = {"instructions": "Be brief.", "input": QUESTION, "temperature": 0}
    trait, locked = (
        butfor.Trait(butfor.RegexScorer("Paris")),
        ["Be brief.", "What is the capital of"],
    )
    explainer = butfor.PromptExplainer(model(max_tokens=8), trait, mask="Italy", locked=locked)
    result = explainer.explain(logged, count=1, confidence=0.5)
    assert [change.before for change in result.counterfactuals[0].changes] == ["France?"]
    assert "Rome" in result.counterfactuals[0].evidence.outputs[0]


def test_an_agents_tool_result_reaches_the_model(model):
    backend = hosted_backend(model(max_tokens=1))
    longer = {**logs.SHAREGPT, "conversations": [dict(t) for t in logs.SHAREGPT["conversations"]]}
    longer["conversations"][2]["value"] += " and" * 10
    short, long = (backend.send(backend.request(one)) for one in (logs.SHAREGPT, longer))
    assert long.tokens - short.tokens == 10
    assert short.outputs[0].is_cut


def test_samples_vary(model):
    generator = model(max_tokens=3, temperature=2)
    assert len({generator("Say a word.", seed=seed) for seed in range(3)}) > 1


def test_a_prompt_that_is_too_long_is_named(model):
    with pytest.raises(butfor.InputError, match="too long"):
        model()("word " * llama_server.CONTEXT)


def test_a_decision_is_read_from_the_sentence_that_states_it(model):
    form = butfor.Template("{country}", country=butfor.Choice(["France", "Italy"]))
    ask = "What is the capital of {input}?"
    explainer = butfor.DecisionExplainer(model(max_tokens=8), ["Paris", "Rome"], ask, template=form)
    result = explainer.explain("France")
    assert (result.outcome, result.counterfactuals[0].input) == ("Paris", "Italy")
