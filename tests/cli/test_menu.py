"""`butfor menu`, on a rule whose answers are known by hand."""

import json

import pandas as pd
import pytest


@pytest.fixture
def menu(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = pd.DataFrame({"income": range(10, 100), "debt": [0, 5, 10] * 30})
    data.to_csv("data.csv", index=False)
    (tmp_path / "rows.csv").write_text("name,income,debt\nA,45,10\nB,55,10\n")
    (tmp_path / "lender.py").write_text(
        "def now(rows): return (rows.income - rows.debt >= 50).map({True: 'yes', False: 'no'})\n"
        "def later(rows): return (rows.income >= 70).map({True: 'yes', False: 'no'})\n"
    )
    usual = "rows.csv --data data.csv --model lender.py:now --target yes --id name"
    return lambda *more, command="menu": cli(command, *usual.split(), *more)


def test_each_row_is_told_what_each_set_can_do(menu):
    first, second = " ".join(menu().out.split()).split("name B")
    assert "Raise income from 45 to 60" in first
    assert "Proved not to work: debt." in first
    assert "Lower debt from 10 to 5" in second


def test_json_has_a_line_for_each_set_of_up_to_max_changes(menu):
    lines = map(json.loads, menu("--json", "--max-changes", "1").out.splitlines())
    assert [(line["id"], *line["features"], line["proof"]["kind"]) for line in lines] == [
        ("A", "income", "optimal"),
        ("A", "debt", "impossible"),
        ("B", "income", "optimal"),
        ("B", "debt", "optimal"),
    ]


def test_other_models_bind_a_menu_and_the_recheck_of_a_proof(menu, cli):
    also = ("--also", "lender.py:later")
    assert "Raise income from 55 to 70" in menu(*also).out
    exact = ("--method", "exact", "--prefer", "easiest", "--out", "run.jsonl")
    menu(*also, *exact, command="tabular")
    again = ("recheck", "run.jsonl", "--proofs", "--data", "data.csv", "--model", "lender.py:now")
    lapsed, held = (cli(*again, *more, "--fail-if-lapsed") for more in ((), also))
    assert "0 of 2 proofs" in lapsed.out and "2 of 2 proofs" in held.out
    assert (lapsed.status, held.status) == (3, 0)
