"""What the reader guessed reaches the results, and output fails or escapes cleanly."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import butfor

RULE = "def model(rows): return (rows.pay >= 50) * 0.8 + 0.1"
COMMAND = "tabular rows.csv --data data.csv --model pay_rule.py:model --target 1 --count 1"


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("pay_rule.py").write_text(RULE)
    Path("data.csv").write_text("job,pay\n" + "".join(f"cook,{n} EUR\n" for n in range(100)))

    def run(rows, more=""):
        Path("rows.csv").write_text(rows, encoding="utf-8")
        return cli(*f"{COMMAND} {more}".split())

    return run


def test_what_was_dropped_is_said_once_and_kept_in_each_result(run):
    shown = run("job,pay\ncook,10\ncook,20\nTotal,30\n", "--out run.jsonl")
    results = butfor.load("run.jsonl")
    assert [result.original["pay"] for result in results] == [10, 20]
    for words in ("skipped line 4, which holds totals", "without its 'EUR'"):
        assert all(any(words in note for note in result.notes) for result in results)
        assert shown.err.count(words) == 1


def test_tables_without_a_header_take_their_names_from_a_flag(run):
    Path("data.csv").write_text("".join(f"{int(n >= 50)},cook,{n}\n" for n in range(100)))
    shown = run("cook,10\n", "--headings ok,job,pay --label ok --json")
    assert json.loads(shown.out)["original"] == {"job": "cook", "pay": 10}


def test_json_escapes_what_a_terminal_would_act_on(run):
    shown = run("job,pay\nc\x9b31m\u202ek,10\n", "--json")
    assert shown.out.isascii()
    assert json.loads(shown.out)["original"]["job"] == "c\x9b31m\u202ek"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="Needs a device that is always full.")
def test_a_full_disk_is_one_line_of_error(tmp_path):
    command = ["prompt", "so rude", "--model", "builtins:str", "--scorer", "regex:rude", "--json"]
    with Path("/dev/full").open("w") as full:
        ended = subprocess.run(
            [sys.executable, "-m", "butfor", *command], stdout=full, stderr=subprocess.PIPE
        )
    assert ended.returncode == 2
    assert ended.stderr.endswith(b"Cannot write to standard output: No space left on device.\n")
