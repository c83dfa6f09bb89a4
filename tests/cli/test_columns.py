"""`butfor rules`, and how `butfor tabular` takes untidy columns."""

import json
import tomllib

import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.tree import DecisionTreeClassifier

import butfor
from tests.tabular.tables import answers, changed

DATA = ("--data", "data.csv", "--label", "risk")


@pytest.fixture
def book(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "customer_id": random.permutation(300) + 1000,
            "Age": random.integers(20, 70, 300),
            "sex": random.choice(["F", "M"], 300),
            "income": random.integers(200, 900, 300) * 100,
            "total debt": random.integers(1000, 30_000, 300),
            "late": random.choice([*range(6), -7, -9], 300),
            "mortgage": random.choice(["fixed", "none"], 300),
            "job": random.choice(["clerk", "cook", "nurse"], 300),
        }
    )
    table["dti"] = (table["total debt"] / table.income).round(3)
    table["risk"] = np.where(table.dti < 0.2 + table.Age / 500, "good", "bad")
    table = pd.get_dummies(table, columns=["job"], drop_first=True, dtype=int)
    table.to_csv("data.csv", index=False)
    table[table.risk == "bad"][:3].to_csv("rows.csv", index=False)
    return table


def explain(cli, *more):
    run = cli("tabular", "rows.csv", *DATA, "--target", "good", "--prefer", "easiest", *more)
    assert run.status == 0, run.err
    return run


def test_the_drafts_state_what_the_data_shows_and_work_unchanged(cli, book):
    assert cli("rules", *DATA, "--out", "rules.toml").status == 0
    assert butfor.Constraints.load("rules.toml") == butfor.Constraints(
        fixed=["Age", "sex"],
        derived={"dti": "round(`total debt` / income, 3)"},
        special={"late": [-9, -7]},
        one_hot={"job": ["job_cook", "job_nurse"]},
    )
    explain(cli, "--rules", "rules.toml", "--glossary", "glossary.toml", "--out", "run.jsonl")
    for result in butfor.load("run.jsonl"):
        found = answers(result)
        assert found.dti.tolist() == (found["total debt"] / found.income).round(3).tolist()
        assert not any(changed(cf) & {"Age", "sex"} for cf in result.counterfactuals)
        assert not [note for note in result.notes if "Taken as" in note]


def test_the_drafts_examples_work_once_they_are_switched_on(cli, book, tmp_path):
    cli("rules", *DATA)
    path = tmp_path / "rules.toml"
    lines = path.read_text().splitlines()
    path.write_text(
        "\n".join(line.replace("# ", "", line.count(" = ") * (line[:1] == "#")) for line in lines)
    )
    rules = butfor.Constraints.load(path)
    assert (rules.max_changes, list(rules.costs), list(rules.ranges)) == (3, ["income"], ["income"])
    explain(cli, "--rules", path)


def test_the_draft_suggests_each_numbers_way_with_the_others_held_equal(cli, tmp_path):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"pay": random.lognormal(10, 1, 900), "noise": random.random(900)})
    rows["debt"] = rows.pay * random.uniform(0.1, 0.6, 900)
    rows["ratio"] = rows.debt / rows.pay
    repaid = np.log(rows.pay) - 10 * rows.ratio > 6
    assert rows.debt[repaid].median() > rows.debt[~repaid].median()
    rows.assign(risk=np.where(repaid, "good", "bad")).to_csv(tmp_path / "rows.csv", index=False)
    out = tmp_path / "rules.toml"
    cli("rules", "--data", tmp_path / "rows.csv", "--label", "risk", "--out", out)
    assert '"good".' in out.read_text()
    assert '# only_increase = ["pay"]\n# only_decrease = ["debt"]' in out.read_text()


def test_odd_names_and_levels_stay_text_in_the_drafts(cli, tmp_path):
    names = ['say "age"', "a.b]\n[c", "größe\u202e", "back\\slash `x`", "sex\x1b[2J"]
    rows = [{name: f"{name}#{n % 3}" for name in names} | {"risk": n % 2} for n in range(30)]
    (tmp_path / "odd.jsonl").write_text("\n".join(map(json.dumps, rows)))
    out = tmp_path / "rules.toml"
    assert (
        cli("rules", "--data", tmp_path / "odd.jsonl", "--label", "risk", "--out", out).status == 0
    )
    assert butfor.Constraints.load(out).fixed == (names[-1],)
    text = (tmp_path / "glossary.toml").read_text(encoding="utf-8")
    columns = tomllib.loads(text)["columns"]
    assert {name: set(entry["levels"]) for name, entry in columns.items()} == {
        name: {f"{name}#{n}" for n in range(3)} for name in names
    }
    assert not {"\x1b", "\u202e"} & set(text + out.read_text(encoding="utf-8"))


def test_an_edited_draft_is_replaced_only_on_request(cli, book, tmp_path):
    for name in ("rules.toml", "glossary.toml"):
        (tmp_path / name).write_text("# mine")
    refused = cli("rules", *DATA)
    assert (refused.status, "--overwrite" in refused.err) == (2, True)
    assert "Kept the existing glossary.toml" in cli("rules", *DATA, "--out", "more.toml").err
    assert {(tmp_path / name).read_text() for name in ("rules.toml", "glossary.toml")} == {"# mine"}
    assert cli("rules", *DATA, "--overwrite").status == 0
    assert butfor.Constraints.load("rules.toml").fixed == ("Age", "sex")
    assert "must end in .toml" in cli("rules", *DATA, "--out", "rules.yaml").err


def test_a_batch_shows_its_shared_notes_once_and_each_result_keeps_them(cli, book, tmp_path):
    rows = book[book.risk == "bad"][:3]
    rows.assign(mortgage=["tracker", "none", "none"]).to_csv("rows.csv", index=False)
    shown, note = explain(cli, "--out", "run.jsonl").out, "Taken as special codes"
    results = butfor.load("run.jsonl")
    assert all(note in " ".join(result.notes) for result in results)
    cli("report", "run.jsonl", "--out", "report.html")
    for text in (
        shown,
        str(results),
        results._repr_html_(),
        (tmp_path / "report.html").read_text().partition("</noscript>")[2],
    ):
        assert (text.count(note), text.count("as in no reference row")) == (1, 1)


def test_the_default_forest_learns_one_spelling_of_levels_and_labels(cli, book):
    def advice():
        run = explain(cli, "--json")
        return run.err, [json.loads(line)["counterfactuals"] for line in run.out.splitlines()]

    clean = advice()[1]
    book.loc[::7, ["risk", "mortgage"]] = book.loc[::7, ["risk", "mortgage"]].map(str.title)
    book.to_csv("data.csv", index=False)
    notices, found = advice()
    assert found == clean
    assert "'Good' as 'good'" in notices
    assert "'Fixed' as 'fixed'" in notices


def test_a_check_in_a_file_names_columns_and_levels_in_any_case(cli, book, tmp_path):
    checks = ["Total_Debt >= old(`TOTAL DEBT`) and MORTGAGE != 'None'"]
    (tmp_path / "rules.json").write_text(json.dumps({"checks": checks, "fixed": ["JOB"]}))
    explain(cli, "--rules", "rules.json", "--out", "run.jsonl")
    for result in butfor.load("run.jsonl"):
        assert set(answers(result).mortgage) == {"fixed"}
        assert (answers(result)["total debt"] >= result.original["total debt"]).all()


def test_rows_need_no_column_that_the_model_never_reads(cli, book):
    book[book.risk == "bad"][:2].drop(columns="customer_id").to_csv("rows.csv", index=False)
    run = explain(cli)
    assert "2 explained" in run.out
    assert "looks like an identifier or a date: customer_id" in run.err


@pytest.mark.parametrize("has_names", [False, True])
def test_a_model_without_names_is_said_to_get_the_files_order(cli, book, has_names):
    table = book[["income", "total debt", "risk"]]
    table.to_csv("data.csv", index=False)
    columns = table.drop(columns="risk")
    model = DecisionTreeClassifier(max_depth=3, random_state=0)
    skops.io.dump(model.fit(columns if has_names else columns.to_numpy(), table.risk), "m.skops")
    told = "order there: income, total debt." in explain(cli, "--model", "m.skops").err
    assert told != has_names
