"""Requests and replies in OpenAI's format."""

from dataclasses import replace
from unittest.mock import ANY

import pytest

from butfor._models.hosted.generator import hosted_backend
from butfor._models.requests import WrittenToken
from tests.models.fake_server import error, normal, reply
from tests.models.hosted.calls import explain, hosted
from tests.prompt.scripted import masked


@pytest.mark.parametrize(("chat", "path"), [(True, "chat/completions"), (False, "completions")])
def test_both_endpoints_explain_and_report_usage(server, chat, path):
    result = explain(server, chat=chat)
    assert masked(result) == [["rude"]]
    assert set(server.paths) == {f"/v1/{path}"}
    assert result.usage.samples == server.choices_sent
    assert result.usage.model_calls == len(server.bodies)
    assert result.usage.tokens == 10 * len(server.bodies) + 2 * server.choices_sent
    assert result.notes == ()


def test_the_output_limit_is_renamed_on_that_one_error(server):
    complaint = "'max_tokens' is not supported with this model. Use 'max_completion_tokens'."
    server.behave = lambda body: error(400, complaint) if "max_tokens" in body else normal(body)
    assert masked(explain(server, max_tokens=33)) == [["rude"]]
    assert server.bodies[0]["max_tokens"] == 33
    assert all(body["max_completion_tokens"] == 33 for body in server.bodies[1:])
    assert not any("temperature" in body for body in server.bodies)


def test_a_tool_call_is_text_that_a_scorer_can_read(server):
    call = {"function": {"name": "refund", "arguments": '{"amount": 5}'}}
    server.behave = lambda body: reply([{"message": {"content": None, "tool_calls": [call]}}])
    assert hosted(server)("hello") == 'refund({"amount": 5})'


def test_a_logged_request_keeps_its_roles_tools_and_settings(server):
    tools = [{"type": "function", "function": {"name": "refund", "description": "Pays back"}}]
    picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    messages = [
        {"role": "system", "content": "Be rude always."},
        {"role": "user", "name": "ann", "content": [picture, {"type": "text", "text": "Why?"}]},
    ]
    kept = {"temperature": 0.3, "stop": ["END"]}
    ours = {"stream": True, "n": 1, "seed": 7, "max_completion_tokens": 50}
    request = {"model": "logged", "messages": messages, "tools": tools, **kept, **ours}
    answer = explain(server, request).counterfactuals[0]
    quiet = {"role": "system", "content": "Be _ always."}
    assert answer.input == {**request, "messages": [quiet, messages[1]]}
    assert (server.bodies[0]["messages"], server.bodies[0]["tools"]) == (messages, tools)
    for body in server.bodies:
        assert {name: body[name] for name in kept} == kept
        assert (body["model"], body["max_tokens"]) == ("model", 50)
        assert "stream" not in body and body["seed"] != 7


def test_the_generators_settings_override_a_logged_requests(server):
    logged = {"prompt": "Hi", "temperature": 1, "top_p": 0.5, "max_completion_tokens": 50}
    hosted(server, system="Be brief.", temperature=0, max_tokens=9, extra_body={"top_k": 4})(logged)
    settings = {"model": "model", "temperature": 0, "top_p": 0.5, "top_k": 4, "max_tokens": 9}
    assert server.bodies == [{"prompt": "Be brief.\n\nHi", "seed": ANY, **settings}]


TOP = [{"token": "Yes", "logprob": -0.1}, {"token": "No", "logprob": -2.0}]


@pytest.mark.parametrize(
    ("prompt", "asked", "given"),
    [
        ("Well?", {"logprobs": 2}, {"tokens": ["Yes"], "top_logprobs": [{"Yes": -0.1, "No": -2}]}),
        (
            [{"role": "user", "content": "Well?"}],
            {"logprobs": True, "top_logprobs": 2},
            {"content": [{**TOP[0], "top_logprobs": TOP}]},
        ),
    ],
    ids=["text", "messages"],
)
def test_log_probabilities_take_the_layout_of_the_endpoint(server, prompt, asked, given):
    server.behave = lambda body: reply([{"text": "Yes", "logprobs": given}])
    backend = hosted_backend(hosted(server, chat=False))
    written = backend.send(replace(backend.request(prompt), top_logprobs=2)).written
    assert written == (WrittenToken("Yes", {"Yes": -0.1, "No": -2.0}),)
    assert {key: value for key, value in server.bodies[0].items() if "logprobs" in key} == asked


@pytest.mark.parametrize("given", [None, [], {"content": [{"token": "Yes"}]}, {"tokens": ["Yes"]}])
def test_malformed_log_probabilities_leave_the_text_usable(server, given):
    server.behave = lambda body: reply([{"text": "Yes", "logprobs": given}])
    backend = hosted_backend(hosted(server))
    got = backend.send(backend.request("Well?"))
    assert (got.outputs[0].content, got.written) == ("Yes", ())
