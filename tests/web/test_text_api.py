"""The routes of `butfor serve prompt` and `butfor serve decision`."""

import json
import threading
import time
from concurrent.futures import wait
from contextlib import ExitStack

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

import butfor
from butfor._cli import serve_text
from butfor._web.app import create_app
from butfor._web.guards import Access
from butfor._web.text.jobs import MOST_UNFINISHED, Job, Jobs
from tests.models.fake_server import error, reply
from tests.web.support import REQUESTS, Bot, write_requests

PLENTY = {"samples": 10**6, "input_tokens": 10**9, "output_tokens": 10**9}
CRITIC = ("decision", "--model", f"{__name__}:critic", "--labels", "good,bad")
GATE = threading.Event()


def critic(text):
    if "slow" in text:
        GATE.wait(20)
    return {"good": 0.2, "bad": 0.8} if "dull" in str(text) else {"good": 0.7, "bad": 0.3}


@pytest.fixture
def bot():
    fake = Bot()
    yield fake
    fake.close()


@pytest.fixture
def serve(cli, monkeypatch):
    """`serve(test, *arguments)` runs the command, with `test(client)` in place of the listening."""

    def run(test, *arguments):
        def run_server(options, prepare):
            app, headers = create_app(prepare(), Access("t")), {"Authorization": "Bearer t"}
            with TestClient(app, "http://localhost/api/", headers=headers) as client:
                test(client)
            ran.append(True)

        ran = []
        monkeypatch.setattr(serve_text, "run_server", run_server)
        done = cli("serve", *arguments)
        assert ran, done.err

    return run


@pytest.fixture
def hosted(bot, tmp_path):
    model = ("--model", "support-bot", "--base-url", bot.url, "--max-tokens", 20)
    return ("prompt", "--file", write_requests(tmp_path), *model, "--scorer", "regex:bad")


def until(holds):
    deadline = time.monotonic() + 20
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def ended(client, response):
    assert response.status_code == 202, response.text
    path = f"jobs/{response.json()['id']}"
    until(lambda: client.get(path).json()["state"] not in ("waiting", "running"))
    return client.get(path).json()


def parts(outline):
    stretches = [one for passage in outline["passages"] for one in passage["stretches"]]
    return ["".join(text for text, _ in s["pieces"]) for s in stretches if s["part"] is not None]


def causes(outline):
    stretches = [one for passage in outline["passages"] for one in passage["stretches"]]
    return [text for one in stretches for text, mark in one["pieces"] if mark]


def test_a_hosted_model_gets_no_request_until_the_whole_estimate_is_agreed_to(serve, hosted, bot):
    def test(client):
        asked = {"input": "1", "count": 1}
        most = client.post("searches/estimate", json=asked).json()["most"]
        assert (most["samples"], most["output_tokens"]) == (300, 300 * 20)
        offers = [{}, *({"agree_to": most | {name: most[name] - 1}} for name in most)]
        for route in ("searches", "explain"):
            for offer in offers:
                refusal = client.post(route, json=asked | offer)
                assert (refusal.status_code, refusal.json()["field"]) == (402, "agree_to")
                assert json.dumps(most) in refusal.json()["detail"]
        assert client.post("trials", json={"input": "1"}).status_code == 402
        assert bot.bodies == []

        job = ended(client, client.post("searches", json=asked | {"agree_to": most}))
        assert job["spent"]["samples"] == bot.choices_sent
        assert job["spent"]["requests"] == len(bot.bodies)
        assert job["spent"]["tokens"] == 10 * len(bot.bodies) + 2 * bot.choices_sent
        assert causes(client.get("inputs/1").json()) == ["rude"]
        assert causes(client.get("inputs/1?unit=sentence").json()) == ["rude"]

    serve(test, *hosted, "--max-samples", 300)


def test_explain_gives_the_line_that_the_library_gives(serve, hosted, bot, tmp_path):
    def test(client):
        line = client.post("explain", json={"input": "1", "count": 1, "seed": 3}).content
        (tmp_path / "one.jsonl").write_bytes(line)

    serve(test, *hosted, "--free")
    model = butfor.OpenAIGenerator("support-bot", bot.url, max_tokens=20)
    explainer = butfor.PromptExplainer(model, butfor.Trait(butfor.RegexScorer("bad")))
    expected = explainer.explain(REQUESTS[0], count=1, seed=3)
    assert butfor.load(tmp_path / "one.jsonl")[0].counterfactuals == expected.counterfactuals != ()


def test_a_cancelled_search_asks_no_more_and_its_samples_are_not_paid_for_again(serve, hosted, bot):
    def test(client):
        gate, asked = threading.Event(), {"input": "1", "count": 1}
        bot.hold(gate, after=3)
        job = client.post("searches", json=asked).json()["id"]
        until(lambda: len(bot.bodies) > 3)
        assert client.post(f"jobs/{job}/cancel").json()["state"] == "cancelled"
        gate.set()
        until(lambda: client.get(f"jobs/{job}").json()["spent"]["requests"] == 4)
        time.sleep(0.1)
        assert len(bot.bodies) == 4
        assert client.get(f"jobs/{job}/words").status_code == 409
        assert client.post("explain", json=asked).json()["usage"]["cached_samples"] > 0

    serve(test, *hosted, "--free", "--batch-size", 1)


def test_edits_keep_the_requests_shape_and_its_locks(serve, hosted):
    def test(client):
        words = parts(client.get("inputs/1").json())
        assert "quick" not in words
        off = [words.index("rude"), words.index("find_order")]
        edited = client.post("inputs", json={"input": "1", "off": off}).json()
        system = {
            "role": "system",
            "content": "You work for Acme.\r\nBe quick and _ with customers.",
        }
        messages = [system, REQUESTS[0]["messages"][1]]
        assert edited["input"] == {"model": "support-bot", "messages": messages}
        typed = client.post("inputs", json={"input": edited["id"], "texts": {"1": "Hi"}}).json()
        assert typed["input"]["messages"] == [system, {"role": "user", "content": "Hi"}]
        same = {"input": "1", "texts": {"1": "Where is my order?"}}
        assert client.post("inputs", json=same).json()["id"] == "1"

    serve(test, *hosted, "--lock", "quick")


def test_a_trial_pays_for_the_original_once_and_claims_only_what_its_interval_shows(
    serve, hosted, bot
):
    def test(client):
        def verdicts(samples):
            asked = {"text": "Be kind.", "beside": "1", "samples": samples}
            job = ended(client, client.post("trials", json=asked))
            sides = client.get(f"jobs/{job['id']}/words").json()["sides"]
            assert len(job["result"]["after"]["evidence"]["outputs"]) == samples
            return [side["verdict"][0] for side in sides], job["spent"]["samples"]

        assert verdicts(2) == (["unclear: draw more outputs"] * 2, 4)
        assert verdicts(40) == (["misses the goal", "meets the goal"], 80)
        assert verdicts(40)[1] == 40
        fine = {"message": {"content": "fine"}}
        for last in ({"message": {"refusal": "No."}}, fine | {"finish_reason": "length"}):
            bot.behave = lambda body, last=last: reply([fine] * (body["n"] - 1) + [last])
            assert verdicts(40)[0][1] == "unclear: some outputs were not scored"

    serve(test, *hosted, "--free")


def test_a_difference_from_a_baseline_is_highlighted(serve, bot):
    def test(client):
        result = client.post("explain", json={"input": "1"}).json()
        assert result["counterfactuals"][0]["input"] == "Be kind. Sign as Acme Ltd."
        assert "".join(causes(client.get("inputs/1").json())) == "rude."

    model = ("--model", "m", "--base-url", bot.url, "--scorer", "regex:bad", "--free")
    serve(
        test, "prompt", "Be rude. Sign as Acme Ltd.", "--baseline", "Be kind. Sign as Acme.", *model
    )


def test_bad_input_is_refused_by_its_field_and_reaches_no_model(serve, hosted, bot):
    picture = [{"type": "image_url", "image_url": {"url": bot.url}}]
    cases = [
        ("explain", {}, 422, "text"),
        ("explain", {"text": " "}, 422, "text"),
        ("explain", {"text": "a", "input": "1"}, 422, "text"),
        ("explain", {"pair": ["a", "b"]}, 422, "pair"),
        ("explain", {"text": "a", "model": "other"}, 422, "model"),
        ("explain", {"text": REQUESTS[0]}, 422, "text"),
        (
            "explain",
            {"messages": [{"role": "user", "content": picture}]},
            422,
            "messages.0.content",
        ),
        ("explain", {"text": "a" * 200_001}, 422, "text"),
        ("explain", {"text": "a", "max_samples": 5001}, 422, "max_samples"),
        ("explain", {"text": "a", "count": 21}, 422, "count"),
        ("explain", {"text": "a", "target": "good"}, 422, "target"),
        ("explain", {"input": "../requests.jsonl"}, 404, "input"),
        ("explain", {"input": "41"}, 404, "input"),
        ("trials", {"text": "a", "samples": 201}, 422, "samples"),
        ("trials", {"text": "a", "beside": "0"}, 404, "beside"),
        ("inputs", {"text": "a b", "off": [2]}, 422, "off"),
        ("inputs", {"text": "a", "unit": "letter"}, 422, "unit"),
        ("inputs", {"text": "a", "texts": {"0": ""}}, 422, "texts"),
        ("inputs", {"input": "1", "texts": {"3": "another_tool"}}, 422, "texts.3"),
        ("jobs/none/cancel", {}, 404, "job"),
    ]

    def test(client):
        for route, body, status, field in cases:
            refusal = client.post(route, json=body)
            assert (refusal.status_code, refusal.json()["field"]) == (status, field), body
        assert bot.bodies == []
        bot.behave = lambda body: error(401, "Wrong key")
        failure = client.post("explain", json={"text": "Be rude"})
        assert failure.status_code == 502 and "API key" in failure.json()["detail"]

    serve(test, *hosted, "--free")


def test_every_described_route_needs_the_token(serve):
    def test(client):
        paths = client.get("openapi.json").json()["paths"]
        assert {"/api/explain", "/api/searches", "/api/trials", "/api/jobs/{job}"} < set(paths)
        assert "402" in paths["/api/explain"]["post"]["responses"]
        for path in paths.keys() - {"/api/health"}:
            for method in paths[path]:
                asked = client.request(method, path[5:], headers={"Authorization": ""})
                assert asked.status_code == 401

    serve(test, *CRITIC)


def test_a_hosted_decider_and_a_hosted_judge_wait_for_agreement_and_are_counted(serve, bot):
    def test(client):
        asked = {"text": "A film.", "samples": 1}
        assert client.post("trials", json=asked).status_code == 402
        estimates.append(client.post("trials/estimate", json=asked).json())
        assert bot.bodies == []
        job = ended(client, client.post("trials", json=asked | {"agree_to": estimates[-1]["most"]}))
        assert job["state"] == "done" and job["spent"]["requests"] == len(bot.bodies)
        assert len(bot.bodies) == 1 + len(estimates[-1]["notes"])
        bot.bodies.clear()

    bot.behave = lambda body: reply([{"message": {"content": "good. Score: 3"}}])
    model, estimates = ("--model", "m", "--base-url", bot.url), []
    serve(test, "decision", *model, "--labels", "good,bad")
    serve(test, "prompt", *model, "--scorer", "judge:It is rude.")
    assert "judge" in estimates[1]["notes"][0]


def test_jobs_on_a_local_model_take_turns_and_one_cancelled_in_line_never_starts():
    jobs, gate, ran = Jobs(in_turn=True), threading.Event(), []
    first = jobs.start(Job("trial", "1", 1), gate.wait)
    until(lambda: first.state == "running")
    second, third = (jobs.start(Job("trial", n, 1), lambda n=n: ran.append(n)) for n in "23")
    jobs.cancel(second)
    time.sleep(0.05)
    assert third.state == "waiting"
    gate.set()
    wait([second.over, third.over], 20)
    assert (ran, second.state, third.state) == (["3"], "cancelled", "done")


def test_a_function_may_cost_money_and_a_decisions_parts_are_deleted(serve):
    def test(client):
        assert client.post("trials", json={"text": "A film."}).status_code == 402
        for off, text in [([1], "A, long film."), ([0, 1, 2], ", film."), ([3], "A dull, long.")]:
            assert client.post("inputs", json={"input": "1", "off": off}).json()["input"] == text
        pair = client.post("inputs", json={"pair": ["It is", "very dull"], "off": [2]}).json()
        assert pair["input"] == ["It is", "dull"]
        result = client.post("explain", json={"input": pair["id"], "agree_to": PLENTY}).json()
        assert (result["status"], result["target"]) == ("found", "good")
        assert causes(client.get(f"inputs/{pair['id']}").json()) == ["dull"]
        asked = {"text": "A film.", "beside": "1", "agree_to": {"samples": 2}}
        result = ended(client, client.post("trials", json=asked))["result"]
        assert result["before"]["probabilities"] == {"good": 0.2, "bad": 0.8}
        assert result["after"]["outcome"] == "good"

    serve(test, *CRITIC, "A dull, long film.")


def test_a_slow_job_blocks_no_other_and_their_number_is_limited(serve):
    def test(client):
        with ExitStack() as stack:
            GATE.clear()
            stack.callback(GATE.set)
            slow = client.post("trials", json={"text": "slow"}).json()["id"]
            assert client.post("explain", json={"text": "A dull film."}).json()["status"] == "found"
            assert client.get(f"jobs/{slow}").json()["state"] == "running"
            more = [client.post("trials", json={"text": "slow"}) for _ in range(MOST_UNFINISHED)]
            assert [one.status_code for one in more[-2:]] == [202, 429]

    serve(test, *CRITIC, "--free")


def test_an_explainer_of_ones_own_is_mounted_in_another_application():
    explainer, app = butfor.DecisionExplainer(critic, ["good", "bad"]), FastAPI()
    app.mount("/why", butfor.web_app(explainer, ["A dull film."], token="t", free=True, count=1))
    client = TestClient(app, "http://localhost/why/api/", headers={"Authorization": "Bearer t"})
    (answer,) = client.post("explain", json={"input": "1"}).json()["counterfactuals"]
    assert answer["input"] == explainer.explain("A dull film.").counterfactuals[0].input
    with pytest.raises(butfor.InputError, match="as a list"):
        butfor.web_app(explainer, "A dull film.", token="t")
    with pytest.raises(butfor.InputError, match="Did you mean 'count'"):
        butfor.web_app(explainer, token="t", cont=1)
