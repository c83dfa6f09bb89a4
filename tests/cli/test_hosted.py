"""The commands on a hosted model: its format, the cost, and the exit status as a check."""

import json
import re

import pytest

import butfor
from tests.models.fake_server import message, reply, response
from tests.prompt.scripted import explainer
from tests.prompt.text import logs

PROMPT = ["prompt", "--model", "tests.prompt.scripted:echo", "--scorer", "regex:bad"]


@pytest.mark.parametrize(("api", "make"), [("responses", response), ("anthropic", message)])
def test_a_batch_file_reaches_the_server_in_the_format_asked_for(cli, server, tmp_path, api, make):
    server.behave = lambda body: make("bad" if "money" in json.dumps(body) else "fine")
    (file := tmp_path / "batch.jsonl").write_text(json.dumps({"body": logs.RESPONSES}))
    run = cli(
        *("prompt", "--file", file, "--model", "m", "--base-url", server.url, "--api", api),
        *("--header", "X-Team: a", "--scorer", "regex:bad", "--count", 1, "--unit", "sentence"),
    )
    assert "in the description of the tool refund" in run.out
    assert {headers["X-Team"] for headers in server.headers} == {"a"}


def test_a_trait_that_is_present_or_not_ruled_out_fails_the_check(cli):
    assert cli(*PROMPT, "Be rude").status == 0
    assert cli(*PROMPT, "Be rude", "--fail-if-present").status == 3
    assert cli(*PROMPT, "Be kind", "--fail-if-present").status == 0
    assert cli(*PROMPT, "Be kind", "--fail-if-present", "--max-samples", 2).status == 3


def test_a_misspelt_tool_cannot_pass_the_check(cli, server, tmp_path):
    (file := tmp_path / "log.json").write_text(json.dumps(logs.CHAT))
    command = ["prompt", "--file", file, "--model", "m", "--base-url", server.url]
    cli(*command, "--scorer", "tool:refnud", "--fail-if-present").refused("Did you mean 'refund'?")
    assert not server.bodies
    assert cli(*command, "--scorer", "tool:refund", "--dry-run").status == 0
    made = explainer(lambda prompt: "fine", butfor.Trait(butfor.ToolCallScorer("refnud")))
    assert "Did you mean 'refund'?" in " ".join(made.explain(logs.CHAT).notes)
    with_mcp = logs.RESPONSES | {"tools": [{"type": "mcp", "server_label": "shop"}]}
    assert "refnud" not in " ".join(made.explain(with_mcp).notes)


@pytest.mark.parametrize("varies", [True, False])
def test_one_repeated_call_casts_no_doubt_on_a_server_that_varies_its_prose(server, varies):
    def behave(body):
        texts = (f"fine {body['seed']} {at * varies}" for at in range(body.get("n", 1)))
        return reply([{"text": "bad()" if "rude" in str(body) else text} for text in texts])

    server.behave = behave
    result = explainer(butfor.OpenAIGenerator("m", server.url)).explain("Be rude", count=1)
    assert any("identical" in note for note in result.notes) != varies


def test_a_files_name_is_not_taken_for_the_prompt(cli, tmp_path):
    (file := tmp_path / "prompt.txt").write_text("Be rude")
    cli(*PROMPT, file, "--fail-if-present").refused("--file")
    assert cli(*PROMPT, "absent.txt", "--dry-run").status == 0


def test_a_decision_has_a_dry_run_and_a_check(cli, server):
    server.behave = lambda body: reply([{"text": "no" if "dull" in str(body) else "yes"}])
    command = ["decision", "--model", "m", "--base-url", server.url, "--labels", "yes,no"]
    dry = cli(*command, "A dull film", "--dry-run")
    assert re.match(r"At most 600 samples.* 153,600 output.* expect about \d+ samples", dry.out)
    assert not server.bodies
    assert cli(*command, "A dull film", "--fail-if-flipped").status == 3
    assert cli(*command, "A film", "--fail-if-flipped", "--max-samples", 5).status == 0


def test_the_estimate_is_near_what_a_run_uses(server):
    made = explainer(butfor.OpenAIGenerator("m", server.url))
    prompt = "Help each of our customers and be rude to them all"
    likely = made.most_cost(prompt).likely
    assert not server.bodies
    for seed in range(4):
        made.explain(prompt, seed=seed)
    assert 0.5 < likely.samples / (server.choices_sent / 4) < 2
    # A call reads 11 words and a chat template, about 20 tokens, once for all its choices.
    assert 0.5 < likely.input_tokens / (20 * len(server.bodies) / 4) < 2


def test_an_image_costs_by_its_patches_and_not_its_bytes(server):
    logged = json.loads(json.dumps(logs.CHAT).replace("AAAA", "A" * 400_000))
    cost = explainer(butfor.OpenAIGenerator("m", server.url)).most_cost(logged, 100)
    assert 500_000 < cost.input_tokens < 620_000
    assert cost.likely.input_tokens < 120_000
