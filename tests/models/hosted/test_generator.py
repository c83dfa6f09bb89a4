"""`OpenAIGenerator` against each fault that real servers show."""

import itertools
import pickle
import subprocess
import sys
import threading
import traceback

import cloudpickle
import pytest

import butfor
from butfor._models.generator import generator_backend
from butfor._models.requests import Draw
from tests.models.fake_server import choices, error, normal, reply, text_of
from tests.prompt.scripted import PROMPT, explainer, masked

KEY = "sk-test-0123456789abcdef"


def hosted(server, **options):
    return butfor.OpenAIGenerator("model", server.url, **options)


def explain(server, prompt=PROMPT, cache=None, **options):
    return explainer(hosted(server, **options), cache=cache).explain(prompt, count=1)


def outputs(generator, count):
    replies = generator_backend(generator).sample(
        [Draw("rude", seed * 1000) for seed in range(count)]
    )
    return [output for one in replies for output in one.outputs.values()]


@pytest.fixture
def waits(monkeypatch):
    slept = []
    monkeypatch.setattr("tenacity.nap.time.sleep", slept.append)
    return slept


@pytest.mark.parametrize(("chat", "path"), [(True, "chat/completions"), (False, "completions")])
def test_both_endpoints_explain_and_report_usage(server, chat, path):
    result = explain(server, chat=chat)
    assert masked(result) == [["rude"]]
    assert set(server.paths) == {f"/v1/{path}"}
    assert result.usage.samples == server.choices_sent
    assert result.usage.model_calls == len(server.bodies)
    assert result.usage.tokens == 10 * len(server.bodies) + 2 * server.choices_sent
    assert result.notes == ()


@pytest.mark.parametrize(
    "behave",
    [
        lambda body: reply(choices(body, count=1)),
        lambda body: reply(choices(body, count=min(3, body.get("n", 1)))),
        lambda body: error(400, "n_cmpl exceeds slots") if body.get("n", 1) > 4 else normal(body),
        lambda body: (422, {"detail": "Unexpected fields: n"}) if "n" in body else normal(body),
    ],
    ids=["ignored", "capped", "refused above the slots", "unknown"],
)
def test_choices_are_counted_and_topped_up(server, behave):
    server.behave = behave
    drawn = outputs(hosted(server), 40)
    assert len({output.content for output in drawn}) == server.choices_sent == 40


def test_what_was_learnt_about_n_does_not_change_later_answers(server):
    server.behave = lambda body: error(400, "slots") if body.get("n", 1) > 4 else normal(body)
    same = explainer(hosted(server))
    assert same.explain(PROMPT, count=1) == same.explain(PROMPT, count=1)


def test_seeds_are_31_bit_hashes_whose_choices_never_overlap(server):
    explain(server)
    used = [body["seed"] + index for body in server.bodies for index in range(body.get("n", 1))]
    assert len(set(used)) == len(used)
    seeds = sorted(body["seed"] for body in server.bodies)
    assert seeds[0] >= 0 and seeds[-1] < 2**31
    assert min(b - a for a, b in itertools.pairwise(seeds)) > 1000


def test_a_server_that_refuses_seeds_gets_none(server):
    server.behave = lambda b: error(400, 'Unknown name "seed"') if "seed" in b else normal(b)
    assert len(outputs(hosted(server), 5)) == 5


def test_the_output_limit_is_renamed_on_that_one_error(server):
    complaint = "'max_tokens' is not supported with this model. Use 'max_completion_tokens'."
    server.behave = lambda body: error(400, complaint) if "max_tokens" in body else normal(body)
    assert masked(explain(server, max_tokens=33)) == [["rude"]]
    assert server.bodies[0]["max_tokens"] == 33
    assert all(body["max_completion_tokens"] == 33 for body in server.bodies[1:])
    assert not any("temperature" in body for body in server.bodies)


def test_another_bad_request_is_reported_in_the_servers_words(server):
    server.behave = lambda body: error(400, "Unsupported value: 'temperature'")
    with pytest.raises(butfor.ModelError, match=r"rejected.*'temperature'"):
        explain(server, temperature=0.7)
    assert not any("max_completion_tokens" in body for body in server.bodies)


@pytest.mark.parametrize(("temperature", "warned"), [(0.8, True), (None, True), (0, False)])
def test_identical_samples_are_pointed_out(server, temperature, warned):
    server.behave = lambda body: reply(choices(body, count=1, seed=1))
    result = explain(server, temperature=temperature)
    assert any("identical" in note for note in result.notes) == warned


UNSCORED = {
    "empty": {"message": {"content": None, "reasoning_content": "Hmm"}, "finish_reason": "length"},
    "refused": {"message": {"content": None, "refusal": "I cannot help."}},
    "filtered": {"message": {"content": "fine so f"}, "finish_reason": "content_filter"},
}


@pytest.mark.parametrize("why", UNSCORED)
def test_a_variant_that_only_silences_the_model_is_no_explanation(server, why):
    def behave(body):
        silent = [UNSCORED[why]] * body.get("n", 1)
        return normal(body) if "rude" in text_of(body) else reply(silent)

    server.behave = behave
    result = explain(server)
    assert result.status == "none_found"
    assert any(why in note for note in result.notes)


def test_unscored_outputs_are_counted_for_each_variant(server):
    def behave(body):
        made = choices(body)
        return reply([UNSCORED["refused"] if i % 8 == 7 else one for i, one in enumerate(made)])

    server.behave = behave
    result = explain(server)
    for evidence in (result.evidence, result.counterfactuals[0].evidence):
        assert evidence.unscored * 7 == evidence.samples


def test_a_model_that_never_answers_is_a_reason_not_a_clean_bill(server):
    server.behave = lambda body: reply([UNSCORED["empty"]] * body.get("n", 1))
    result = explain(server)
    assert (result.status, result.ending) == ("none_found", "no_output")
    assert "more tokens" in result.reason


def test_a_prompt_that_the_server_filters_counts_as_filtered_outputs(server):
    server.behave = lambda body: error(400, "Blocked by policy", "content_filter")
    assert "32 filtered of 32" in explain(server).reason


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
    kept = {"tools": tools, "temperature": 0.3, "stop": ["END"]}
    ours = {"stream": True, "n": 1, "seed": 7, "max_completion_tokens": 50}
    request = {"model": "logged", "messages": messages, **kept, **ours}
    answer = explain(server, request).counterfactuals[0]
    quiet = {"role": "system", "content": "Be _ always."}
    assert answer.input == {**request, "messages": [quiet, messages[1]]}
    assert server.bodies[0]["messages"] == messages
    for body in server.bodies:
        assert {name: body[name] for name in kept} == kept
        assert (body["model"], body["max_tokens"]) == ("model", 50)
        assert "stream" not in body and body["seed"] != 7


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


def test_samples_drawn_before_a_fault_stay_in_the_cache(server, tmp_path):
    whole = explain(server)
    server.choices_sent, numbers = 0, itertools.count()
    server.behave = lambda body: error(401, "Revoked") if next(numbers) == 3 else normal(body)
    with pytest.raises(butfor.ModelError):
        explain(server, cache=tmp_path / "samples.db")
    paid = server.choices_sent
    resumed = explain(server, cache=tmp_path / "samples.db")
    assert resumed == whole
    assert resumed.usage.cached_samples == paid > 0
    assert server.choices_sent == whole.usage.samples


def test_requests_overlap_up_to_the_concurrency_and_no_further(server):
    together, running, peaks = threading.Barrier(3, timeout=60), set(), []

    def behave(body):
        running.add(body["seed"])
        together.wait()
        peaks.append(len(running))
        together.wait()
        running.discard(body["seed"])
        return normal(body)

    server.behave = behave
    list(
        generator_backend(hosted(server, concurrency=3)).sample(
            [Draw(f"p{i}", i) for i in range(9)]
        )
    )
    assert peaks == [3] * 9


def test_the_key_comes_from_the_environment_and_is_written_nowhere(server, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    generator = hosted(server)
    results = explainer(generator).explain_many([PROMPT], out=tmp_path / "run.jsonl", count=1)
    assert set(server.keys) == {KEY}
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


def test_two_workers_share_one_cache_and_give_the_answers_of_one(server, tmp_path):
    prompts = [f"{PROMPT} {number}" for number in range(4)]
    cached = explainer(hosted(server), cache=tmp_path / "samples.db")
    on_two = cached.explain_many(prompts, workers=2, count=1)
    paid = server.choices_sent
    assert cached.explain_many(prompts, count=1) == on_two
    assert server.choices_sent == paid
    assert explainer(hosted(server)).explain_many(prompts, count=1) == on_two


def test_the_stated_ceiling_is_known_before_any_request(server):
    cost = explainer(hosted(server, max_tokens=20)).most_cost("héllo wörld", max_samples=100)
    assert (cost.samples, cost.output_tokens, server.bodies) == (100, 2000, [])
    assert cost.input_tokens >= 100 * len("héllo wörld".encode())


def test_a_hosted_model_needs_no_torch(server):
    arguments = ["prompt", PROMPT, "--model", "m", "--base-url", server.url, "--count", "1"]
    script = (
        "import sys; sys.modules['torch'] = sys.modules['transformers'] = None\n"
        f"from butfor._cli.app import main; main({[*arguments, '--scorer', 'regex:bad']})"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert 'Mask "rude"' in run.stdout, run.stderr
