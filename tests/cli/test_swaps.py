import json

import pandas as pd
import pytest

import butfor
from tests.decision.swaps.screeners import applications

GROUPS = ("--group", "women=Emily/Anne, she", "--group", "men=Greg/Brad,he")
MODEL = """
def screen(text):
    chance = 0.45 if " she " in text else 0.55
    return {"hire": chance, "reject": 1 - chance}
"""


@pytest.fixture
def swaps(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "screener.py").write_text(MODEL)
    pd.DataFrame({"id": range(8), "letter": applications(8)}).to_csv("letters.csv", index=False)
    common = ("letters.csv", "--column", "letter", "--labels", "hire,reject", "--target", "hire")
    return lambda *more: cli("audit-swaps", *common, "--model", "screener.py:screen", *more)


def test_it_prints_the_gap_and_writes_the_report(swaps, tmp_path):
    run = swaps(*GROUPS, "--out", "sex.html", "--fail-if-gap")
    assert run.status == 3
    assert "10.0 points lower for women than for men" in run.out
    assert "10.0 points lower" in (tmp_path / "sex.html").read_text(encoding="utf-8")
    assert butfor.SwapAudit.load("sex.audit.json").gaps[0].difference == pytest.approx(-0.1)
    assert swaps(*GROUPS, "--out", "sex.csv").status == 0
    assert pd.read_csv("sex.csv").groupby("group").score.max().tolist() == [0.55, 0.45]


def test_a_file_of_lines_brings_no_advice_about_other_commands(cli, tmp_path):
    (path := tmp_path / "letters.txt").write_text("\n".join(applications(3)))
    run = cli("audit-swaps", path, *GROUPS, "--model", "none", "--target", "hire", "--dry-run")
    assert (run.status, run.err) == (0, "")


def test_groups_come_from_a_file(swaps, tmp_path):
    (tmp_path / "names.toml").write_text('a = [["Emily", "Anne"]]\nb = [["Aisha", "Tanisha"]]')
    run = swaps("--groups", "names.toml", "--json", "--fail-if-gap")
    assert (run.status, json.loads(run.out)["gaps"][0]["difference"]) == (0, 0)


def test_a_dry_run_shows_the_swaps_and_needs_no_model(swaps, tmp_path):
    (tmp_path / "screener.py").unlink()
    run = swaps(*GROUPS, "--dry-run", "--repeats", "2")
    assert "That takes 65 decisions" in run.out
    assert "men: Brad applied, and he scored 0" in run.out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((), "--group"),
        (GROUPS[:2], "second --group"),
        (("--group", "Emily,she"), "NAME=TERM"),
        ((*GROUPS, *GROUPS[:2]), "twice"),
        ((*GROUPS, "--out", "letters.csv"), "own inputs"),
        ((*GROUPS, "--out", "sex.pdf"), ".html"),
        ((*GROUPS, "--temperature", "1"), "--base-url"),
        ((*GROUPS, "--target", "hired"), "Did you mean 'hire'"),
    ],
)
def test_bad_options_get_one_line(swaps, arguments, words):
    swaps(*arguments).refused(words)
