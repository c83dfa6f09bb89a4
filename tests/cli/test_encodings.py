"""`--encoding` reaches the files of every command that has it."""

import json

import pytest

import butfor

RULE = """
def city(rows): return (rows.city == "Łódź") * 0.8 + 0.1
def decide(text): return "ab"["good" in text]
"""


@pytest.fixture
def polish(cli, tmp_path, monkeypatch):
    """Run a command on files in cp1250, whose bytes cp1252 would read as other letters."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rule.py").write_text(RULE, encoding="utf-8")
    files = {
        "data.csv": "city,age\n" + "Łódź,30\nPoznań,30\n" * 10,
        "rows.csv": "city,age\nPoznań,30\n",
        "text.txt": "Łódź is rude and bad\n",
        "wording.txt": "Poznań: {input}\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="cp1250")
    return lambda command: cli(*command.split(), "--encoding", "cp1250")


def test_tabular_and_recheck(polish):
    polish("tabular rows.csv --data data.csv --model rule.py:city --target 1 --out run.jsonl")
    (change,) = butfor.load("run.jsonl")[0].counterfactuals[0].changes
    assert (change.before, change.after) == ("Poznań", "Łódź")
    run = polish("recheck run.jsonl --data data.csv --model rule.py:city")
    assert "1 of 1 answer still hold" in run.out
    assert run.err == ""


@pytest.mark.parametrize(
    "command",
    [
        "prompt --model builtins:str --scorer regex:rude",
        "prompt --model builtins:str --scorer regex:rude --whole",
        "decision --model rule.py:decide --labels a,b --prompt-file wording.txt",
    ],
)
def test_prompt_and_decision(polish, command):
    run = polish(f"{command} --file text.txt --json")
    assert json.loads(run.out)["original"] == "Łódź is rude and bad"
    assert "UTF-8" not in run.err


@pytest.mark.parametrize("command", ["train", "evaluate", "audit"])
def test_driving(polish, tmp_path, command):
    (tmp_path / "scenes.json").write_text('{"Łódź": [0]}', encoding="cp1250")
    polish(f"driving {command} scenes.json").refused("'Łódź'")
