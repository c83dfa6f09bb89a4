"""A hosted model, played by a loopback server whose rule is known."""

import math
import re

import pytest

from butfor import (
    AnthropicGenerator,
    DecisionExplainer,
    InputError,
    ModelError,
    Number,
    OpenAIGenerator,
    Template,
)
from tests.models.fake_server import FakeServer, error, message, reply, response, text_of

FORM = Template("Income: {income}.", income=Number(0, 100_000))
TEXT = "Income: 1000."


def lender(body, *, logprobs=True, lead="", end="."):
    """Approves from 41,250. Both labels start with the same token."""
    income = int(re.search(r"Income: (\d+)", text_of(body))[1])
    chance = 1 / (1 + math.exp((41_249.5 - income) / 20_000))
    tops = {" granted": math.log(chance), " refused": math.log(1 - chance)}
    steps = [{lead: 0.0}] * bool(lead) + [{"Loan": -0.1, "Well": -3}, tops, {end: 0.0}]
    tokens = [max(step, key=step.get) for step in steps]
    if "messages" not in body:
        given = {"tokens": tokens, "top_logprobs": steps}
        return reply([{"text": "".join(tokens), "logprobs": given}])
    listed = [[{"token": t, "logprob": p} for t, p in step.items()] for step in steps]
    content = [{**max(top, key=lambda t: t["logprob"]), "top_logprobs": top} for top in listed]
    given = {"content": content} if logprobs and body.get("logprobs") else None
    return reply([{"message": {"content": "".join(tokens)}, "logprobs": given}])


@pytest.fixture
def server():
    fake = FakeServer(lender)
    yield fake
    fake.close()


def explain(server, *, chat=True, method="auto", **more):
    model = OpenAIGenerator("lender", server.url, "sk-secret-key", chat=chat, retries=0)
    labels = ["loan granted", "loan refused"]
    explainer = DecisionExplainer(model, labels, "Decide. {input}", template=FORM, **more)
    return explainer.explain(TEXT, "loan granted", method=method)


@pytest.mark.parametrize("chat", [True, False])
def test_log_probabilities_give_the_scores(server, chat):
    result = explain(server, chat=chat)
    assert result.counterfactuals[0].input == "Income: 41250."
    assert result.score == pytest.approx(1 / (1 + math.exp(40_249.5 / 20_000)))
    assert result.usage.model_calls == len(server.bodies)
    assert all(body["temperature"] == 0 for body in server.bodies)
    assert "sk-secret" not in repr(result)


def test_the_label_alone_will_do(server):
    server.behave = lambda body: lender(body, logprobs=False)
    result = explain(server)
    assert (result.counterfactuals[0].input, result.score) == ("Income: 41250.", 0)
    assert "no log-probabilities" in result.notes[0]


@pytest.mark.parametrize("field", ["logprobs", "temperature"])
def test_a_field_that_the_server_refuses_is_left_out(server, field):
    server.behave = lambda body: (
        error(400, f"Unsupported: {field}") if field in body else lender(body)
    )
    assert explain(server).counterfactuals[0].input == "Income: 41250."


def test_the_label_is_read_after_the_reasoning(server):
    server.behave = lambda body: lender(body, lead="Loan granted? Let me see. Verdict: ")
    result = explain(server, after="Verdict:")
    assert result.counterfactuals[0].input == "Income: 41250."
    assert result.reasoning == "Loan granted? Let me see. Verdict:"
    assert 0 < result.score < 0.2


@pytest.mark.parametrize("content", ["I cannot say.", None])
def test_an_answer_that_is_no_label_is_an_error(server, content):
    server.behave = lambda body: reply([{"message": {"content": content}}])
    with pytest.raises(ModelError, match="does not begin with a label"):
        explain(server)


def test_a_gradient_method_names_the_one_that_works(server):
    with pytest.raises(InputError, match="'slots'"):
        explain(server, method="drivex")
    assert not server.bodies


def test_the_command_reaches_a_server(server, cli, tmp_path):
    path = tmp_path / "form.toml"
    path.write_text('text = "Income: {n}."\nslots.n = {type = "number", low = 0, high = 100000}')
    run = cli(
        *("decision", TEXT, "--model", "lender", "--base-url", server.url, "--template", path),
        *("--labels", "loan granted,loan refused", "--system", "Be fair."),
    )
    assert "from 1000 to 41250" in run.out
    assert server.bodies[0]["messages"][0] == {"role": "system", "content": "Be fair."}


def test_a_judge_that_answers_in_json_needs_no_after(server):
    lead = '{"reason": "Loan granted is what they hope for, so let me see.", "verdict": "'

    def judge(body):
        if (body.get("max_tokens") or body["max_completion_tokens"]) < 30:
            return reply([{"message": {"content": lead[:20]}, "finish_reason": "length"}])
        return lender(body, lead=lead, end='"}')

    server.behave = judge
    result = explain(server)
    assert result.counterfactuals[0].input == "Income: 41250."
    assert result.score == pytest.approx(1 / (1 + math.exp(40_249.5 / 20_000)))


def spoken(*steps, hidden=0):
    """A chat reply of these tokens, of which the first `hidden` are reasoning kept apart."""
    steps = [{step: 0.0} if isinstance(step, str) else step for step in steps]
    listed = [[{"token": t, "logprob": p} for t, p in step.items()] for step in steps]
    content = [{**top[0], "top_logprobs": top} for top in listed]
    text = "".join(token["token"] for token in content[hidden:])
    return reply([{"message": {"content": text}, "logprobs": {"content": content}}])


def decided(server, answer, **more):
    server.behave = lambda body: answer
    explainer = DecisionExplainer(OpenAIGenerator("m", server.url), ["good", "bad"], **more)
    return explainer.explain("Fine", "good")


MISLEADING = {"This": -0.1, "bad": -3, "good": -4}
VERDICT = {" good": math.log(0.9), " bad": math.log(0.1)}


@pytest.mark.parametrize(
    "answer",
    [
        spoken(MISLEADING, " review", " is", VERDICT, "."),
        spoken(MISLEADING, " was", " long", ".", " Verdict", ":", VERDICT),
        spoken("<think>", {"bad": -0.1, "good": -3}, "</think>", VERDICT),
        spoken({"bad": -0.1, "good": -3}, "?", VERDICT, hidden=2),
    ],
)
def test_the_decision_and_its_score_are_read_where_the_label_was_written(server, answer):
    result = decided(server, answer)
    assert (result.outcome, result.score) == ("good", pytest.approx(0.9))


@pytest.mark.parametrize(
    "rest", [" is great.", " is not good.", " isn't as good.", " is good. It is bad.", " is good?"]
)
def test_an_answer_that_states_no_one_label_is_no_decision(server, rest):
    with pytest.raises(ModelError, match="does not begin with a label"):
        decided(server, spoken(MISLEADING, rest))


def thinker(body):
    """Its hidden reasoning takes 100 tokens of the limit."""
    if body["max_tokens"] < 100:
        return reply([{"message": {"content": None}, "finish_reason": "length"}])
    return lender(body)


def test_a_reasoning_model_gets_the_tokens_that_the_options_allow(server):
    server.behave = thinker
    assert explain(server, max_new_tokens=900).counterfactuals[0].input == "Income: 41250."
    assert {body["max_tokens"] for body in server.bodies} == {900}
    assert explain(server).counterfactuals[0].input == "Income: 41250."
    with pytest.raises(ModelError, match="cut off at 50 tokens"):
        explain(server, max_new_tokens=50)


def test_a_403_for_log_probabilities_only_costs_the_scores(server):
    server.behave = lambda body: error(403, "No logprobs") if "logprobs" in body else lender(body)
    assert explain(server).counterfactuals[0].input == "Income: 41250."


def test_json_is_read_after_its_other_fields(server):
    answer = spoken('{"why": "bad start", "verdict":', ' "', {"good": -0.1, "bad": -3}, '"}')
    assert decided(server, answer).score == pytest.approx(1 / (1 + math.exp(-2.9)))


def test_a_filtered_candidate_fails_alone(server):
    filtered = error(400, "The prompt was filtered", "content_filter")
    server.behave = lambda body: filtered if "100000" in text_of(body) else lender(body)
    result = explain(server)
    assert result.counterfactuals[0].input == "Income: 41250."
    assert "content filter" in " ".join(result.notes)


@pytest.mark.parametrize("api", ["responses", "anthropic"])
def test_the_other_formats_decide(server, api):
    make = response if api == "responses" else message
    server.behave = lambda body: make(
        "yes" if re.search(r"Income: (?:[5-9]\d{4}|100000)", str(body)) else "no"
    )
    model = AnthropicGenerator("m", server.url)
    model = OpenAIGenerator("m", server.url, api=api) if api == "responses" else model
    result = DecisionExplainer(model, ["yes", "no"], template=FORM).explain(TEXT)
    assert result.counterfactuals[0].input == "Income: 50000."
