"""A hosted model, played by a loopback server whose rule is known."""

import math
import re

import pytest

from butfor import DecisionExplainer, InputError, ModelError, Number, OpenAIGenerator, Template
from tests.models.fake_server import FakeServer, error, reply, text_of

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
