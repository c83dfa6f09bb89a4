"""The case studies, end to end against a server on loopback."""

import json
import runpy
from pathlib import Path

import pytest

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
