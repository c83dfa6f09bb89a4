"""A server that fails now and then, on one prompt, or by never finishing its reply."""

import threading

import pytest

import butfor
from tests.models.fake_server import choices, error, normal, reply, text_of
from tests.models.hosted.calls import explain, hosted
from tests.prompt.scripted import PROMPT, explainer, masked


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    slept = []
    monkeypatch.setattr("tenacity.nap.time.sleep", slept.append)
    return slept


@pytest.fixture
def dripping(server):
    """Each reply sends a space every few milliseconds, until the test ends."""
    over = threading.Event()

    def spaces():
        while not over.wait(0.005):
            yield b" "

    server.behave = lambda body: (200, spaces())
    yield server
    over.set()


def decider(server, **options):
    form = butfor.Template("Income {income}", income=butfor.Number(0, 100))
    return butfor.DecisionExplainer(hosted(server, **options), ["yes", "no"], template=form)


def decide(body, cutoff=50):
    income = body["messages"][0]["content"].removeprefix("Income ")
    return reply([{"message": {"content": "yes" if int(income) >= cutoff else "no"}}])


@pytest.mark.parametrize(
    "fault",
    [
        (200, b'{"choices": [{"message": {"cont'),
        (200, b""),
        (200, {"error": {"message": "Upstream failed", "code": 502}}),
        (200, {"error": "Overloaded"}),
        (200, {"choices": [{"finish_reason": "error", "message": {"content": "ba"}}]}),
    ],
)
def test_a_fault_behind_status_200_is_retried(server, fault):
    unbroken, faults = explain(server), [fault]
    server.behave = lambda body: faults.pop() if faults else normal(body)
    assert explain(server) == unbroken and not faults


def test_a_final_error_behind_status_200_is_not_retried(server):
    server.behave = lambda body: (200, {"error": {"message": "No credit", "code": 402}})
    with pytest.raises(butfor.ModelError, match="quota is used up: No credit"):
        explain(server)
    assert len(server.bodies) == 1


def test_a_prompt_that_always_gets_a_500_fails_alone_until_it_is_mended(server, tmp_path):
    server.behave = lambda body: error(500, "Oops") if "poison" in text_of(body) else normal(body)

    def statuses():
        prompts, out = ["poison", PROMPT, "more poison", "hello"], tmp_path / "run.jsonl"
        return [r.status for r in explainer(hosted(server)).explain_many(prompts, out=out, count=1)]

    assert statuses() == statuses() == ["failed", "found", "failed", "nothing_to_explain"]
    server.behave = normal
    assert "failed" not in statuses()


def test_a_server_that_always_gives_a_500_stops_the_run_at_once(server):
    server.behave = lambda body: error(500, "Oops")
    with pytest.raises(butfor.ModelError, match="Gave up on the server"):
        explainer(hosted(server, retries=2)).explain_many([PROMPT] * 30)
    assert len(server.bodies) == 4


@pytest.mark.parametrize("status", [400, 500])
def test_variants_that_the_server_fails_on_are_left_out_after_one_long_wait(server, waits, status):
    def behave(body):
        return error(status, "Oops") if "_ a rude" in text_of(body) else normal(body)

    server.behave = behave
    result = explainer(hosted(server, concurrency=1)).explain(PROMPT, method="pce1", count=1)
    assert masked(result) == [["rude"]] and "Oops" in result.notes[-1]
    assert sum(waits) < 8


def test_edits_that_the_server_fails_on_are_left_out(server):
    def behave(body):
        if "Income" not in text_of(body):
            return normal(body)
        return error(500, "Oops") if "Income 100" in text_of(body) else decide(body)

    server.behave = behave
    result = decider(server).explain("Income 31")
    assert result.counterfactuals[0].input == "Income 50" and "Oops" in result.notes[-1]


def test_another_model_behind_the_same_name_cannot_resume(server, tmp_path):
    prompts, out = explainer(hosted(server)), tmp_path / "run.jsonl"
    prompts.explain_many([PROMPT], out=out, count=1)
    paid = server.choices_sent
    prompts.explain_many([PROMPT], out=out, count=1)
    assert server.choices_sent - paid <= 16 < paid  # A round of the prompt and one of its answer.
    server.behave = lambda body: reply(choices({**body, "messages": "rude"}))
    with pytest.raises(butfor.InputError, match="input 1 no longer holds"):
        prompts.explain_many([PROMPT], out=out, count=1)
    out.unlink()  # Its samples stay beside it.
    assert (
        prompts.explain_many([PROMPT], out=out, count=1, max_samples=300)[0].status == "none_found"
    )
    server.behave, out = decide, tmp_path / "decisions.jsonl"
    decider(server).explain_many(["Income 31"], out=out)
    server.behave = lambda body: decide(body, 60)
    with pytest.raises(butfor.InputError, match="input 1 no longer holds"):
        decider(server).explain_many(["Income 31"], out=out)


def test_the_timeout_covers_a_whole_reply(dripping):
    with pytest.raises(butfor.ModelError, match=r"did not answer within 0\.1 seconds"):
        hosted(dripping, timeout=0.1, retries=0)("rude")


def test_the_time_limit_ends_the_wait_for_a_reply(dripping):
    assert explainer(hosted(dripping)).explain(PROMPT, time_limit=0.01).ending == "time_limit"
    assert decider(dripping).explain("Income 31", time_limit=0.01).ending == "time_limit"


def test_no_retry_waits_past_the_time_limit(server, waits):
    server.behave = lambda body: error(429, "Slow down", Retry_After="50")
    assert explainer(hosted(server)).explain(PROMPT, time_limit=20).ending == "time_limit"
    assert not waits
