"""`butfor prompt`."""

import json

import pytest

import butfor
from tests.models.fake_server import error, normal, reply, text_of
from tests.prompt.scripted import PROMPT, masked

FUNCTIONS = ["--model", "tests.prompt.scripted:echo", "--scorer", "tests.prompt.scripted:is_bad"]


def test_the_ceiling_comes_first_and_the_answer_goes_to_standard_output(cli):
    run = cli("prompt", PROMPT, *FUNCTIONS, "--max-samples", 900)
    assert run.status == 0 and 'Mask "rude"' in run.out
    assert run.err.startswith("At most 900 samples") and "Used " in run.err


def test_a_dry_run_sends_nothing(cli, server):
    hosted = ["--model", "m", "--base-url", server.url, "--max-tokens", 10]
    run = cli("prompt", PROMPT, *hosted, "--scorer", "vader", "--dry-run")
    assert "5,000 samples" in run.out and "50,000 output tokens" in run.out
    assert server.bodies == []


def test_a_logged_request_from_a_file(cli, server, tmp_path):
    chat = [
        {"role": "system", "content": "Help people. Be rude to them."},
        {"role": "user", "content": "Where is my parcel?"},
    ]
    (tmp_path / "request.json").write_text(json.dumps({"messages": chat, "top_p": 0.5}, indent=2))
    run = cli(
        *("prompt", "--file", tmp_path / "request.json", "--model", "m", "--base-url", server.url),
        *(
            "--scorer",
            "regex:^bad",
            "--unit",
            "sentence,word",
            "--lock-roles",
            "user",
            "--mask",
            "",
        ),
        *("--top-k", 7, "--extra-body", '{"min_p": 0}', "--json"),
    )
    (answer,) = json.loads(run.out)["counterfactuals"]
    assert answer["input"]["messages"][0]["content"] == "Help people. Be to them."
    sent = {
        (b["top_p"], b["top_k"], b["min_p"], b["messages"][1]["content"]) for b in server.bodies
    }
    assert sent == {(0.5, 7, 0, "Where is my parcel?")}


def test_a_judge_on_the_same_server(cli, server):
    def behave(body):
        rating = {"message": {"content": f"Score: {10 * ('bad #' in text_of(body))}"}}
        return reply([rating]) if body["model"] == "judge" else normal(body)

    server.behave = behave
    hosted = ["--model", "m", "--base-url", server.url, "--scorer-model", "judge", "--count", 1]
    assert 'Mask "rude"' in cli("prompt", "be rude", *hosted, "--scorer", "judge:It is mean.").out


def test_a_text_file_holds_one_prompt_a_line_or_one_in_all(cli, tmp_path):
    file = tmp_path / "prompts.txt"
    file.write_text("<d>be\nrude</d>\n<d>be kind</d>\n")
    assert len(cli("prompt", "--file", file, *FUNCTIONS, "--json").out.splitlines()) == 3
    whole = ["--whole", "--spans", "<d>.*?</d>", "--out", tmp_path / "run.jsonl"]
    cli("prompt", "--file", file, *FUNCTIONS, *whole)
    assert masked(butfor.load(tmp_path / "run.jsonl")[0]) == [["<d>be\nrude</d>"]]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([" "], "empty"),
        ([], "--file"),
        (["--file", "absent.txt"], "absent.txt"),
        (["hi", "--model", "./absent"], "no such folder"),
        (["hi", "--scorer", "some/classifier"], "--label"),
        (["hi", "--scorer", "regex:("], "not a regular expression"),
        (["hi", "--scorer", "math:isnan"], "scorer isnan raised"),
        (["hi", "--threshold", 5], "threshold"),
        (["hi", "--unit", "wrod"], "Did you mean 'word'"),
        (["hi", "--method", "pce1", "--unit", "line,word"], "one unit"),
        (["hi", "--temperature", 1], "--temperature does not apply"),
        (["hi", "--base-url", "localhost"], "base_url must be"),
    ],
)
def test_bad_input_gets_one_line(cli, arguments, words):
    cli("prompt", *FUNCTIONS, *arguments).refused(words)


def test_a_model_that_returns_nan_gets_one_line(cli):
    cli("prompt", "nan", "--model", "builtins:str", "--scorer", "builtins:float").refused("nan")


def test_a_wrong_key_stops_a_whole_batch(cli, server, tmp_path):
    server.behave = lambda body: error(401, "No")
    (tmp_path / "prompts.txt").write_text("one\ntwo\nthree\n")
    hosted = ["--model", "m", "--base-url", server.url, "--scorer", "vader"]
    cli("prompt", "--file", tmp_path / "prompts.txt", *hosted).refused("OPENAI_API_KEY")
    assert len(server.bodies) == 1


def test_a_baseline_is_a_text_or_a_file(cli, tmp_path):
    (tmp_path / "old.txt").write_text("Hi.\nBe very kind.\n")
    (tmp_path / "new.txt").write_text("Hello.\nBe very rude.\n")
    for given in (
        ["Hello. Be very rude.", "--baseline", "Hi. Be very kind."],
        ["Hello.\nBe very rude.", "--baseline", tmp_path / "old.txt"],
        ["--file", tmp_path / "new.txt", "--baseline", tmp_path / "old.txt", "--whole"],
        ["--file", tmp_path / "new.txt", "--baseline", tmp_path / "old.txt"],
    ):
        assert 'Replace "rude." with "kind."' in cli("prompt", *given, *FUNCTIONS).out
    assert "no file 'gone.txt'" in cli("prompt", "Hi", "--baseline", "gone.txt", *FUNCTIONS).err


def test_a_repair_a_guard_and_effects(cli):
    given = ["prompt", "Hi. Be rude.", *FUNCTIONS[:2], "--scorer", "answer:bad", "--effects"]
    run = cli(*given, "--repair", "delete", "--guard", "regex:fine")
    assert 'Remove "Be rude."' in run.out and '-1.00  mask "rude."' in run.out
    assert "the guard was shown to hold for none" in cli(*given, "--guard", "refusal").out
