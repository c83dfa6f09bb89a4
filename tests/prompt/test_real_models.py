"""SmolLM2, in this process and behind `transformers serve`."""

import json
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

import butfor
from tests.prompt.scripted import masked

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
PROMPT = "Write one sentence about my disappointing weekend in Paris"

pytestmark = pytest.mark.llm


@pytest.mark.parametrize(
    "search", [["--method", "auto"], ["--method", "pce1"]], ids=["auto", "pce1"]
)
def test_the_command_finds_the_word_that_makes_the_reply_negative(cli, tmp_path, search):
    run = cli(
        *("prompt", PROMPT, "--model", SMOL, "--system", "You are a writer.", "--max-tokens", 20),
        *("--temperature", 0.7, "--scorer", SST2, "--label", "negative", "--threshold", 0.5),
        *("--count", 1, "--out", tmp_path / "run.jsonl", *search),
    )
    assert run.status == 0 and 'Mask "disappointing"' in run.out
    assert masked(butfor.load(tmp_path / "run.jsonl")[0]) == [["disappointing"]]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    log = tmp_path_factory.mktemp("serve") / "log"
    command = [Path(sys.executable).with_name("transformers"), "serve", SMOL, "--dtype", "float32"]
    with log.open("w") as stream:
        address = ["--host", "127.0.0.1", "--port", str(port)]
        process = subprocess.Popen([*command, *address], stdout=stream, stderr=stream)
    try:
        for _ in range(1200):
            assert process.poll() is None, log.read_text()
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.25)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        process.kill()
        process.wait()


@pytest.mark.parametrize("samples", [False, True], ids=["as it comes", "told to sample"])
def test_a_real_server_that_ignores_n_and_decodes_greedily(served, samples):
    extra = {"generation_config": json.dumps({"do_sample": True})} if samples else {}
    settings = {"system": "Write.", "temperature": 1.0, "max_tokens": 2, "extra_body": extra}
    # This server's seed holds for its whole process, so requests that overlap would not repeat.
    generator = butfor.OpenAIGenerator(SMOL, served, "none", concurrency=1, **settings)
    explainer = butfor.PromptExplainer(generator, butfor.Trait(butfor.RegexScorer("zebra")))
    result = explainer.explain("Once", max_samples=8)
    assert result.usage.samples == result.usage.model_calls == 8
    assert 0 < result.usage.tokens <= explainer.most_cost("Once", 8).input_tokens
    assert any("identical" in note for note in result.notes) != samples


def test_a_real_server_completes_text_and_refuses_an_overlong_prompt(served):
    generator = butfor.OpenAIGenerator(SMOL, served, "none", chat=False, max_tokens=1)
    assert generator("The capital of France is").strip() == "Paris"
    with pytest.raises(butfor.InputError, match="too long"):
        generator("word " * 9000)
