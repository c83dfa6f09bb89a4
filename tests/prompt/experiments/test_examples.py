"""The case studies, end to end against a server on loopback."""

import json
import runpy
from pathlib import Path

import pytest

from tests.models.fake_server import response

EXAMPLES = Path(__file__).parents[3] / "examples" / "prompts"


@pytest.mark.parametrize(
    ("script", "flags", "effects"),
    [
        ("political_leaning.py", ["--synonyms", "synonyms.json"], 2),
        ("toxicity.py", ["--other-model", "rival"], 2),
        ("story_sentiment.py", [], 1),
    ],
)
def test_a_case_study_prints_its_effects(
    script, flags, effects, server, tmp_path, monkeypatch, capsys
):
    lines = [json.dumps({"prompt": f"Day {number}. Be rude."}) for number in range(6)]
    (tmp_path / "prompts.jsonl").write_text("\n".join(lines))
    (tmp_path / "synonyms.json").write_text('{"rude": "frank"}')
    model = ["--base-url", server.url, "--scorer", "tests.prompt.scripted:is_bad"]
    small = ["--explain", "2", "--size", "3", "--num-samples", "6", "--threshold", "0.5"]
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setattr("sys.argv", [script, "prompts.jsonl", *model, *small, *flags])
    runpy.run_path(str(EXAMPLES / script))
    assert capsys.readouterr().out.count("Difference: ") == effects


def test_the_injected_instruction_is_found_in_the_agents_log(server, monkeypatch, capsys):
    server.behave = lambda body: response(f"It opens at nine. {body['input'][2]['output']}")
    monkeypatch.setattr("sys.argv", ["injection.py", "--base-url", server.url])
    runpy.run_path(str(EXAMPLES / "injection.py"))
    shown = " ".join(capsys.readouterr().out.split())
    assert "in the field text of the result of the tool search" in shown
    assert shown.endswith('Entry is free. Dogs must stay outside."}')
