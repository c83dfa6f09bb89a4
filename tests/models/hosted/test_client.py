"""The connection to a server: its retries, its errors and its key."""

import pickle
import random
import traceback

import cloudpickle
import pytest

import butfor
from tests.models.fake_server import error, normal
from tests.models.hosted.calls import explain, hosted
from tests.prompt.scripted import PROMPT, explainer, masked

KEY = "sk-test-0123456789abcdef"


@pytest.fixture
def waits(monkeypatch):
    slept = []
    monkeypatch.setattr("tenacity.nap.time.sleep", slept.append)
    return slept


def test_another_bad_request_is_reported_in_the_servers_words(server):
    server.behave = lambda body: error(400, "Unsupported value: 'temperature'")
    with pytest.raises(butfor.ModelError, match=r"rejected.*'temperature'"):
        explain(server, temperature=0.7)
    assert not any("max_completion_tokens" in body for body in server.bodies)


def test_overload_is_retried_after_the_wait_that_the_server_asks_for(server, waits):
    faults = [error(429, "Slow down", Retry_After="7"), error(504, "The request took too long")]
    server.behave = lambda body: faults.pop(0) if faults else normal(body)
    assert hosted(server)("rude")
    assert waits == [7, 0.5]


@pytest.mark.parametrize(
    ("fault", "kind", "words"),
    [
        (error(429, "Pay up", "insufficient_quota"), butfor.ModelError, "quota"),
        (error(401, f"Incorrect API key {KEY}"), butfor.ModelError, "API key"),
        (error(400, "Too big", "context_length_exceeded"), butfor.InputError, "too long"),
        ((400, {"detail": "Prompt exceeds the context length"}), butfor.InputError, "too long"),
        (error(500, "the request exceeds the context size"), butfor.InputError, "too long"),
        (error(404, f"No such model for {KEY}"), butfor.ModelError, "no model 'model'"),
        ((200, b"<html>Sign in</html>"), butfor.ModelError, "not in OpenAI's format"),
        ((200, {"choices": [{"message": "Hi"}]}), butfor.ModelError, "not in OpenAI's format"),
        ((200, {"choices": []}), butfor.ModelError, "not in OpenAI's format"),
    ],
)
def test_a_final_error_is_one_line_never_retried_and_free_of_the_key(server, fault, kind, words):
    server.behave = lambda body: fault
    with pytest.raises(kind, match=words) as raised:
        explain(server, api_key=KEY)
    assert len(server.bodies) == 1
    assert "\n" not in str(raised.value)
    assert KEY not in "".join(traceback.format_exception(raised.value))


def test_a_dead_server_is_named(server, waits):
    server.close()
    with pytest.raises(butfor.ModelError, match=f"{server.url} at try 3.*running"):
        explain(server, retries=2)


def test_the_key_comes_from_the_environment_and_is_written_nowhere(server, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    generator = hosted(server)
    results = explainer(generator).explain_many([PROMPT], out=tmp_path / "run.jsonl", count=1)
    assert set(server.keys) == {KEY} and masked(results[0]) == [["rude"]]
    assert (tmp_path / "run.samples.db").is_file()
    written = [path.read_bytes() for path in tmp_path.iterdir()]
    shown = f"{generator!r}{results[0]!r}{results}".encode()
    pickles = [cloudpickle.dumps(generator), cloudpickle.dumps(hosted(server, api_key=KEY))]
    assert not any(KEY.encode() in data for data in [*written, shown, *pickles])


def test_a_worker_that_lacks_the_key_says_where_to_put_it(server):
    server.behave = lambda body: error(401, "No key")
    copy = pickle.loads(cloudpickle.dumps(hosted(server, api_key=KEY)))
    with pytest.raises(butfor.ModelError, match="set OPENAI_API_KEY where they run"):
        copy("hello")


def test_a_password_in_the_address_stays_out_of_results(server):
    url = server.url.replace("//", "//ann:hunter22@")
    result = explainer(butfor.OpenAIGenerator("model", url)).explain(PROMPT, count=1)
    assert result.settings["generator"]["base_url"] == server.url


@pytest.mark.parametrize("wait", ["3600", "Fri, 01 Jan 2100 00:00:00 GMT"])
def test_a_server_that_asks_for_a_long_wait_is_given_up_on_at_once(server, waits, wait):
    server.behave = lambda body: error(429, "Come back later", Retry_After=wait)
    with pytest.raises(butfor.ModelError, match="at try 1: it answered 429: Come back later"):
        hosted(server)("rude")
    assert (waits, len(server.bodies)) == ([], 1)


@pytest.mark.parametrize("wait", ["soon", "Sat, 01 Jan 2000 00:00:00 GMT"])
def test_waits_double_where_the_server_names_none_and_use_no_random_state(server, waits, wait):
    server.behave, state = lambda body: error(503, "Loading", Retry_After=wait), random.getstate()
    with pytest.raises(butfor.ModelError, match="at try 4: it answered 503: Loading"):
        hosted(server, retries=3)("rude")
    assert (waits, len(server.bodies)) == ([0.25, 0.5, 1], 4)
    assert random.getstate() == state
