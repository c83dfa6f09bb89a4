"""The Responses and Anthropic formats, and the user's own client and headers."""

import json
import pickle

import anthropic
import cloudpickle
import openai
import pytest

import butfor
from butfor._models.hosted.generator import hosted_backend
from butfor._models.requests import Output
from tests.models.fake_server import error, message, normal, reply, response
from tests.prompt.scripted import explainer, masked

KEY = "sk-test-0123456789abcdef"
ASK = [{"role": "user", "content": "Why?"}]


def generator(api, server, **options):
    if api == "anthropic":
        return butfor.AnthropicGenerator("model", server.url, **options)
    return butfor.OpenAIGenerator("model", server.url, api=api, **options)


def output(api, server, answer):
    server.behave = lambda body: answer
    backend = hosted_backend(generator(api, server))
    return backend.send(backend.request("Hi")).outputs[0]


@pytest.mark.parametrize(
    ("api", "path", "logged", "field"),
    [
        ("responses", "/v1/responses", {"input": ASK, "max_output_tokens": 40}, "instructions"),
        ("anthropic", "/v1/messages", {"messages": ASK, "max_tokens": 40}, "system"),
    ],
)
def test_a_logged_request_is_sent_as_it_stands(server, api, path, logged, field):
    make = response if api == "responses" else message
    server.behave = lambda body: make("bad" if "rude" in body[field] else "fine")
    request = {"model": "logged", field: "Be rude now.", "stream": True, "temperature": 0, **logged}
    result = explainer(generator(api, server)).explain(request, count=1)
    assert masked(result) == [["rude"]]
    assert result.counterfactuals[0].input == {**request, field: "Be _ now."}
    kept = {"store": False} if api == "responses" else {}
    sent = {"model": "model", field: "Be rude now.", "temperature": 0, **logged, **kept}
    assert (server.bodies[0], set(server.paths)) == (sent, {path})
    assert result.usage.tokens == 12 * len(server.bodies)


CALL = {"name": "pay", "arguments": '{"to": "é"}'}
USE = {"type": "tool_use", "id": "1", "name": "pay", "input": {"to": "é"}}
PAID = Output('pay({"to": "é"})')
CUT = {"incomplete_details": {"reason": "max_output_tokens"}}


@pytest.mark.parametrize(
    ("api", "answer", "expected"),
    [
        ("chat", reply([{"message": {"function_call": CALL}}]), PAID),
        (
            "chat",
            reply([{"message": {"tool_calls": [{"custom": {"name": "sh", "input": "ls"}}]}}]),
            Output("sh(ls)"),
        ),
        ("chat", reply([{"message": {"content": "<think>bad</think>\nHi"}}]), Output("Hi")),
        ("chat", reply([{"message": {"refusal": "No."}}]), Output("No.", "refused")),
        (
            "responses",
            response(None, {"type": "reasoning"}, {"type": "function_call", **CALL}),
            PAID,
        ),
        ("responses", response("Well", **CUT), Output("Well", is_cut=True)),
        ("responses", response(None, **CUT), Output(None, "empty", True)),
        (
            "responses",
            response(None, {"type": "message", "content": [{"type": "refusal", "refusal": "No."}]}),
            Output("No.", "refused"),
        ),
        (
            "responses",
            response("We", incomplete_details={"reason": "content_filter"}),
            Output(missing="filtered"),
        ),
        ("anthropic", message(None, {"type": "thinking", "thinking": "bad"}, USE), PAID),
        ("anthropic", message("Well", stop_reason="max_tokens"), Output("Well", is_cut=True)),
        ("anthropic", message("No.", stop_reason="refusal"), Output("No.", "refused")),
    ],
)
def test_each_kind_of_reply_is_read(server, api, answer, expected):
    assert output(api, server, answer) == expected


def test_anthropics_overload_is_retried_and_its_empty_balance_is_not(server, monkeypatch):
    monkeypatch.setattr("tenacity.nap.time.sleep", lambda seconds: None)
    answers = [
        error(529, "Overloaded"),
        message("Hi"),
        error(400, "Your credit balance is too low"),
    ]
    server.behave = lambda body: answers.pop(0)
    assert generator("anthropic", server)("Hi") == "Hi"
    with pytest.raises(butfor.ModelError, match="quota is used up"):
        generator("anthropic", server)("Hi")


def test_a_deleted_text_is_left_out_for_anthropic(server):
    server.behave = lambda body: message("Hi")
    blank = [{"type": "text", "text": ""}]
    generator("anthropic", server)(
        {"system": blank, "messages": [{"role": "user", "content": " "}, *ASK]}
    )
    assert server.bodies == [{"model": "model", "messages": ASK, "max_tokens": 256}]


def test_a_limit_that_is_no_number_is_named(server):
    with pytest.raises(butfor.InputError, match="token limit is 'n/a'"):
        explainer(generator("chat", server)).most_cost({"messages": ASK, "max_tokens": "n/a"})


def test_a_failed_response_is_retried(server, monkeypatch):
    monkeypatch.setattr("tenacity.nap.time.sleep", lambda seconds: None)
    answers = [response(None, status="failed", error={"code": "server_error"}), response("Hi")]
    server.behave = lambda body: answers.pop(0)
    assert generator("responses", server)("Hi") == "Hi"


def test_geminis_wait_is_kept(server, monkeypatch):
    monkeypatch.setattr("tenacity.nap.time.sleep", (waits := []).append)
    faults = [(429, [{"error": {"message": "Slow down", "details": [{"retryDelay": "37s"}]}}])]
    server.behave = lambda body: faults.pop() if faults else normal(body)
    assert generator("chat", server)("Hi")
    assert waits == [37]


def test_a_403_is_named_for_what_it_is(server):
    server.behave = lambda body: error(403, "Your input was flagged by moderation")
    assert generator("chat", server)("Hi") is None
    server.behave = lambda body: error(403, "Blocked") if "SQL" in str(body) else normal(body)
    results = explainer(generator("chat", server)).explain_many(["SQL", "Be kind"])
    assert [result.status for result in results] == ["failed", "nothing_to_explain"]
    assert "forbids the request (403): Blocked" in results[0].reason
    server.behave = lambda body: error(403, "Country not supported")
    with pytest.raises(butfor.ModelError, match="Country not supported"):
        explainer(generator("chat", server)).explain_many(["Be rude", "Be kind"])


def test_sampling_has_no_effect_at_the_provider(server):
    server.behave = lambda body: response("Hi")
    mail = {"type": "mcp", "server_label": "mail", "require_approval": "never"}
    generator("responses", server)({"input": "Hi", "tools": [mail], "store": True})
    assert server.bodies[0]["tools"] == [{**mail, "require_approval": "always"}]
    assert server.bodies[0]["store"] is False
    with pytest.raises(butfor.InputError, match="stored conversation"):
        generator("responses", server)({"input": "Hi", "conversation": "conv_1"})
    with pytest.raises(butfor.InputError, match="mcp_servers"):
        generator("anthropic", server)({"messages": ASK, "mcp_servers": [{"name": "mail"}]})
    assert len(server.bodies) == 1


@pytest.mark.parametrize("kind", [openai.OpenAI, openai.AsyncOpenAI, anthropic.Anthropic])
def test_the_users_own_client_is_used_and_left_as_it_was(server, kind):
    is_anthropic = kind is anthropic.Anthropic
    server.behave = lambda body: message("Hi") if is_anthropic else reply([{"text": "Hi"}])
    url = server.url.removesuffix("/v1") if is_anthropic else server.url
    client = kind(base_url=url, api_key=KEY, default_headers={"X-Team": "a"}, max_retries=4)
    made = (butfor.AnthropicGenerator if is_anthropic else butfor.OpenAIGenerator)(
        "model", client=client, headers={"X-Run": "b"}
    )
    assert made("Hi") == "Hi"
    assert (server.headers[0]["X-Team"], server.headers[0]["X-Run"]) == ("a", "b")
    assert (server.keys, client.max_retries) == ([KEY], 4)
    pickled = cloudpickle.dumps(made)
    assert KEY.encode() not in pickled
    with pytest.raises(butfor.ModelError, match="client= is never sent to workers"):
        pickle.loads(pickled)("Hi")


def test_azures_client_reaches_its_deployment(server):
    root = server.url.removesuffix("/v1")
    client = openai.AzureOpenAI(azure_endpoint=root, api_key=KEY, api_version="2024-10-21")
    assert butfor.OpenAIGenerator("bot", client=client)("Hi")
    assert server.paths == ["/openai/deployments/bot/chat/completions?api-version=2024-10-21"]


def test_a_credential_in_a_header_is_sent_and_written_nowhere(server):
    made = generator("chat", server, headers={"Authorization": f"Bearer {KEY}"})
    result = explainer(made).explain("Be rude", count=1)
    assert set(server.keys) == {KEY}
    assert KEY not in f"{made!r}{json.dumps(result.settings)}{cloudpickle.dumps(made)}"
    server.behave = lambda body: error(400, f"Bad {KEY}")
    with pytest.raises(butfor.ModelError, match=r"Bad \[key\]"):
        made("Hi")


def test_the_wrong_makers_client_is_refused(server):
    with pytest.raises(butfor.InputError, match=r"anthropic\.Anthropic\(\), not a OpenAI"):
        butfor.AnthropicGenerator("model", client=openai.OpenAI(base_url=server.url, api_key=KEY))
