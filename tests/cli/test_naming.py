import json

import pandas as pd
import pytest

import butfor


@pytest.fixture
def tabular(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = pd.DataFrame({"Account": range(5000, 5100), "income": range(0, 100_000, 1000)})
    data.assign(repaid=(data.income >= 50_000).astype(int)).to_csv("data.csv", index=False)
    (tmp_path / "rows.csv").write_text("Account,income\n12001,30000\n12002,40000\n")
    (tmp_path / "strict.py").write_text("def model(rows): return (rows.income > 1e6) * 0.8 + 0.1\n")
    (tmp_path / "words.yaml").write_text("classes: {1: approved}\ncolumns: {income: {unit: $}}\n")
    options = ["--data", "data.csv", "--label", "repaid", "--target", "1", "--out", "run.jsonl"]
    return lambda *more: cli("tabular", "rows.csv", *options, *more)


def test_the_id_and_the_glossary_reach_the_terminal_recheck_and_letters(tabular, cli, tmp_path):
    run = tabular("--id", "account", "--glossary", "words.yaml", "--reasons", "1")
    assert "Account 12002\n" in run.out
    assert "Raise income from $40,000" in run.out
    assert "Account" not in str(butfor.load("run.jsonl").summary())
    recheck = ("recheck", "run.jsonl", "--model", "strict.py:model")
    assert "Account 12002, answer 1 no longer holds: Raise income from $40,000" in cli(*recheck).out
    lines = map(json.loads, cli(*recheck, "--json").out.splitlines())
    assert {line["id"] for line in lines} == {12001, 12002}
    cli("report", "run.jsonl", "--letters", "out")
    assert sorted(path.name for path in tmp_path.glob("out/*")) == ["12001.html", "12002.html"]


@pytest.mark.parametrize(
    ("text", "options", "ids"),
    [
        ("ref,Account,income\n007,1,30000\n12,2,40000\n", ["--id", "ref"], ["007", "12"]),
        (",Account,income\n41,1,30000\n17,2,40000\n", [], [41, 17]),
        ("Account,income\n1,30000\n2,40000\n", [], [None, None]),
    ],
)
def test_identifiers_stay_as_the_file_has_them(tabular, tmp_path, text, options, ids):
    (tmp_path / "rows.csv").write_text(text)
    tabular(*options)
    assert [result.id for result in butfor.load("run.jsonl")] == ids


def test_an_id_or_a_glossary_that_is_not_there_is_refused(tabular):
    tabular("--id", "acount").refused("rows.csv", "Did you mean 'Account'")
    tabular("--glossary", "absent.toml").refused("absent.toml")
