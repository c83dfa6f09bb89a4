"""`OpenAIGenerator` against each fault that real servers show."""

import itertools
import subprocess
import sys
import threading

import pytest

import butfor
from butfor._models.generator import generator_backend
from butfor._models.requests import Draw
from tests.models.fake_server import choices, error, normal, reply, text_of
from tests.models.hosted.calls import explain, hosted
from tests.prompt.scripted import PROMPT, explainer, masked


def outputs(generator, count):
    replies = generator_backend(generator).sample(
        [Draw("rude", seed * 1000) for seed in range(count)]
    )
    return [output for one in replies for output in one.outputs.values()]


@pytest.mark.parametrize(
    "behave",
    [
        lambda body: reply(choices(body, count=1)),
        lambda body: reply(choices(body, count=min(3, body.get("n", 1)))),
        lambda body: error(400, "n_cmpl exceeds slots") if body.get("n", 1) > 4 else normal(body),
        lambda body: (422, {"detail": "Unexpected fields: n"}) if "n" in body else normal(body),
    ],
    ids=["ignored", "capped", "rejected above the slots", "unknown"],
)
def test_choices_are_counted_and_topped_up(server, behave):
    server.behave = behave
    drawn = outputs(hosted(server), 40)
    assert len({output.content for output in drawn}) == server.choices_sent == 40


def test_what_was_learnt_about_n_does_not_change_later_answers(server):
    server.behave = lambda body: error(400, "slots") if body.get("n", 1) > 4 else normal(body)
    same = explainer(hosted(server))
    first = same.explain(PROMPT, count=1)
    assert masked(first) == [["rude"]]
    assert same.explain(PROMPT, count=1) == first


def test_seeds_are_31_bit_hashes_whose_choices_never_overlap(server):
    explain(server)
    used = [body["seed"] + index for body in server.bodies for index in range(body.get("n", 1))]
    assert len(set(used)) == len(used)
    seeds = sorted(body["seed"] for body in server.bodies)
    assert seeds[0] >= 0 and seeds[-1] < 2**31
    assert min(b - a for a, b in itertools.pairwise(seeds)) > 1000


def test_a_server_that_rejects_seeds_gets_none(server):
    server.behave = lambda b: error(400, 'Unknown name "seed"') if "seed" in b else normal(b)
    assert len(outputs(hosted(server), 5)) == 5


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
    sent = itertools.count()

    def behave(body):
        return reply([UNSCORED["empty"] if next(sent) % 8 == 7 else one for one in choices(body)])

    server.behave = behave
    result = explain(server)
    for evidence in (result.evidence, result.counterfactuals[0].evidence):
        assert abs(evidence.unscored * 7 - evidence.samples) <= 7 and evidence.unscored


def test_a_model_that_never_answers_is_a_reason_not_a_clean_bill(server):
    server.behave = lambda body: reply([UNSCORED["empty"]] * body.get("n", 1))
    result = explain(server)
    assert (result.status, result.ending) == ("none_found", "no_output")
    assert "more tokens" in result.reason


def test_a_prompt_that_the_server_filters_counts_as_filtered_outputs(server):
    server.behave = lambda body: error(400, "Blocked by policy", "content_filter")
    assert "32 filtered of 32" in explain(server).reason


def test_samples_drawn_before_a_fault_stay_in_the_cache(server, tmp_path):
    whole = explain(server)
    server.choices_sent, numbers = 0, itertools.count()
    server.behave = lambda body: error(401, "Revoked") if next(numbers) == 3 else normal(body)
    with pytest.raises(butfor.ModelError):
        explain(server, cache=tmp_path / "samples.db")
    paid = server.choices_sent
    resumed = explain(server, cache=tmp_path / "samples.db")
    assert resumed == whole and masked(whole) == [["rude"]]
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


def test_two_workers_share_one_cache_and_give_the_answers_of_one(server, tmp_path):
    prompts = [f"{PROMPT} {number}" for number in range(4)]
    cached = explainer(hosted(server), cache=tmp_path / "samples.db")
    on_two = cached.explain_many(prompts, workers=2, count=1)
    paid = server.choices_sent
    assert list(map(masked, on_two)) == [[["rude"]]] * 4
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
