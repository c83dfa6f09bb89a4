"""`butfor audit`, on a rule whose answers are known by hand."""

import json
from pathlib import Path

import pandas as pd
import pytest

import butfor
from tests.tabular.audit.lender import applicants, harsh

ROWS = applicants(120).assign(name=lambda rows: "=p" + rows.index.astype(str))


@pytest.fixture
def audit(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    applicants(400, seed=1)[["income", "sex"]].to_csv("data.csv", index=False)
    ROWS.to_csv("rows.csv", index=False)
    usual = "rows.csv --data data.csv --model tests.tabular.audit.lender:harsh --target 1"
    return lambda options: cli("audit", *f"{usual} --fixed sex --id name {options}".split())


def test_it_prints_the_findings_and_writes_a_page_the_audit_and_the_results(audit):
    run = audit("--by Sex --out a.html")
    stored = butfor.Audit.load("a.audit.json")
    assert run.status == 0
    assert f"120 rows: {(~harsh(ROWS)).sum()} rejected" in run.out
    assert all(finding in run.out for finding in stored.findings)
    assert stored.to_html() == Path("a.html").read_text(encoding="utf-8")
    assert [result.id for result in butfor.load("a.results.jsonl")] == list(ROWS.name)
    results = Path("a.results.jsonl").read_bytes()
    again = json.loads(audit("--by sex,age --bands age=40 --out a.csv --json").out)
    assert Path("a.results.jsonl").read_bytes() == results
    assert again["groups"][1]["name"] == ["F", "40 or more"]
    people = pd.read_csv("a.csv")
    assert list(people.id) == list("'" + ROWS.name)
    assert list(people.standing == "accepted") == list(harsh(ROWS))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--by sxe", "Did you mean 'sex'"),
        ("--by name", "120 different values"),
        ("--bands age", "age=30,50"),
        ("--bands income=30,000", "30000"),
        ("--out a.pdf", ".html"),
        ("--out rows.csv", "own inputs"),
    ],
)
def test_bad_options_are_refused(audit, options, message):
    audit(options).refused(message)
    assert sorted(path.name for path in Path().iterdir()) == ["data.csv", "rows.csv"]
