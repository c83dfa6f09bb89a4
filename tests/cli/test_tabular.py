import json
import runpy
from pathlib import Path

import lightgbm
import pandas as pd
import pytest
import skops.io
import xgboost
from sklearn.ensemble import RandomForestClassifier

import butfor
from tests.tabular.tables import PREFERENCES, answers, changed, pipeline


@pytest.fixture(scope="module")
def folder(bank, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    bank.data.assign(risk=bank.labels).to_csv(folder / "data.csv", index=False)
    bank.rejected[:3].to_csv(folder / "rows.csv", index=False)
    skops.io.dump(bank.model, folder / "model.skops")
    (folder / "models.py").write_text(
        "import numpy as np\n"
        "def nan(rows): return np.full((len(rows), 2), np.nan)\n"
        "def income(rows): return np.where(rows.income > 60000, 0.9, 0.1)\n"
    )
    return folder


@pytest.fixture
def tabular(cli, folder, monkeypatch):
    monkeypatch.chdir(folder)

    def run(*more, rows="rows.csv"):
        return cli(
            "tabular", rows, "--data", "data.csv", "--label", "risk", "--target", "good", *more
        )

    return run


@pytest.fixture(scope="module")
def german(shared_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("german")
    table = pd.read_csv(shared_data / "tables" / "german.csv")
    data = table.drop(columns="risk")
    text = data.select_dtypes(exclude="number").columns
    model = pipeline(RandomForestClassifier(random_state=0), categories=text).fit(data, table.risk)
    skops.io.dump(model, folder / "model.skops")
    data[model.predict(data) == "bad"][::5].to_csv(folder / "rejected.csv", index=False)
    return model, folder


@pytest.mark.parametrize("prefer", PREFERENCES[1:])
def test_tcol_answers_german_credit_with_age_fixed(cli, shared_data, german, prefer):
    model, folder = german
    run = cli(
        *("tabular", folder / "rejected.csv", "--data", shared_data / "tables" / "german.csv"),
        *("--label", "risk", "--target", "good", "--model", folder / "model.skops"),
        *(
            "--fixed",
            "age",
            "--method",
            "tcol",
            "--prefer",
            prefer,
            "--out",
            folder / f"{prefer}.jsonl",
        ),
    )
    assert run.status == 0, run.err
    results = butfor.load(folder / f"{prefer}.jsonl")
    found = [result for result in results if result.status == "found"]
    assert len(found) >= 0.9 * len(results) > 50
    assert (model.predict(pd.concat(map(answers, found))) == "good").all()
    assert not any("age" in changed(cf) for result in found for cf in result.counterfactuals)


def test_without_a_model_a_forest_is_fitted_and_that_is_said(tabular):
    run = tabular("--count", "2")
    assert run.status == 0
    assert "fitted a random forest on the 600 rows" in run.err
    assert 'chance of "good"' in run.out


def test_titanic_works_with_its_missing_values_and_identifiers(cli, shared_data, tmp_path):
    path = shared_data / "tables" / "titanic.csv"
    pd.read_csv(path)[:8].to_csv(tmp_path / "rows.csv", index=False)
    run = cli(
        "tabular",
        tmp_path / "rows.csv",
        "--data",
        path,
        "--label",
        "survived",
        "--target",
        1,
        "--json",
    )
    results = [json.loads(line) for line in run.out.splitlines()]
    names = {c["feature"] for r in results for cf in r["counterfactuals"] for c in cf["changes"]}
    assert "Sex" in names
    assert not names & {"PassengerId", "Ticket", "Cabin"}


def test_rules_come_from_a_file_and_from_flags(tabular, folder):
    (folder / "rules.toml").write_text('fixed = ["job"]\nmax_changes = 2\n[steps]\namount = 500\n')
    tabular(
        "--model", "model.skops", "--rules", "rules.toml", "--fixed", "Age,debt", "--out", "r.jsonl"
    )
    found = [cf for result in butfor.load("r.jsonl") for cf in result.counterfactuals]
    assert {len(cf.changes) for cf in found} <= {1, 2}
    assert not any(changed(cf) & {"job", "age", "debt"} for cf in found)
    assert {
        (c.after - c.before) % 500 for cf in found for c in cf.changes if c.feature == "amount"
    } == {0}


def advice(run):
    assert run.status == 0, run.err
    return [
        [
            [(c["feature"].lower(), c["after"]) for c in cf["changes"]]
            for cf in json.loads(line)["counterfactuals"]
        ]
        for line in run.out.splitlines()
    ]


@pytest.mark.parametrize("model", [(), ("--model", "model.skops")])
def test_the_order_and_case_of_the_datas_headings_change_no_answer(tabular, folder, model):
    lines = (folder / "data.csv").read_text().splitlines()
    lines[0] = lines[0].upper()
    (folder / "turned.csv").write_text("\n".join(",".join(x.split(",")[::-1]) for x in lines))
    (folder / "lower.toml").write_text('fixed = ["job"]\n[steps]\namount = 500\n')
    flags = (*model, "--rules", "lower.toml", "--json")
    clean = advice(tabular(*flags))
    assert any(clean)
    assert advice(tabular(*flags, "--data", "turned.csv")) == clean


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_a_boosters_file_meets_its_columns_and_categories(cli, bank, tmp_path, library):
    data = bank.data.assign(branch=bank.data.age % 3 * 10).rename(columns={"debt": "debt ratio"})
    data = data.astype(dict.fromkeys(["housing", "job", "branch"], "category"))
    good, path = (bank.labels == "good").astype(int), tmp_path / "model.json"
    if library == "xgboost":
        model = xgboost.XGBClassifier(n_estimators=20, enable_categorical=True).fit(data, good)
        model.save_model(path)
    else:
        model = lightgbm.LGBMClassifier(n_estimators=20, verbose=-1).fit(data, good)
        model.booster_.save_model(path)
    saved = data[data.columns[::-1]].assign(note="none")
    saved.to_csv(tmp_path / "data.csv", index=False)
    saved[model.predict(data) == 0][:3].to_csv(tmp_path / "rows.csv", index=False)
    files = (tmp_path / "rows.csv", "--data", tmp_path / "data.csv", "--model", path)
    run = cli("tabular", *files, "--target", "1", "--out", tmp_path / "run.jsonl")
    assert run.status == 0, run.err
    for result in butfor.load(tmp_path / "run.jsonl"):
        chances = model.predict_proba(answers(result, like=data))[:, 1]
        assert [cf.score for cf in result.counterfactuals] == pytest.approx(chances, abs=1e-5)


@pytest.mark.parametrize("good", [0, 1])
def test_a_boosters_classes_are_paired_with_the_outcomes(cli, bank, tmp_path, good):
    data, path = bank.data[["income", "debt"]], tmp_path / "model.txt"
    model = lightgbm.LGBMClassifier(n_estimators=5, verbose=-1)
    model.fit(data, (bank.labels == "good") == good).booster_.save_model(path)
    data.assign(risk=bank.labels).to_csv(table := tmp_path / "data.csv", index=False)
    command = ("tabular", table, "--data", table, "--label", "risk", "--model", path)
    cli(*command, "--target", "good").refused(f"--target {good},", "risk = good")
    assert f"{good} with risk = good" in cli(*command, "--target", "0", "--count", "0").err


@pytest.mark.parametrize(
    ("function", "target"), [("truths", "True"), ("truths", "true"), ("digits", "1")]
)
def test_a_functions_class_is_named_as_it_prints(cli, tmp_path, function, target):
    (tmp_path / "plain.py").write_text(
        "def truths(rows): return rows.income > 60000\n"
        "def digits(rows): return truths(rows).map({True: '1', False: '0'})\n"
    )
    (tmp_path / "data.csv").write_text("income\n20000\n50000\n70000\n")
    files = (tmp_path / "data.csv", "--data", tmp_path / "data.csv")
    model = ("--model", f"{tmp_path / 'plain.py'}:{function}", "--target", target)
    run = cli("tabular", *files, *model, "--count", 1, "--prefer", "easiest", "--reasons", 0)
    assert run.status == 0, run.err
    assert "Raise income" in run.out


def test_a_range_fits_a_regressor(cli, folder):
    rows, data = folder / "rows.csv", folder / "data.csv"
    run = cli(
        "tabular", data.with_name(rows.name), "--data", data, "--label", "risk", "--target", "1:2"
    )
    run.refused("Cannot fit a forest to 'risk'")
    pd.read_csv(data)[:2].to_csv(folder / "two.csv", index=False)
    run = cli(
        "tabular",
        folder / "two.csv",
        "--data",
        data,
        "--label",
        "debt",
        "--target",
        "0.7:",
        "--json",
    )
    scores = [
        cf["score"] for line in run.out.splitlines() for cf in json.loads(line)["counterfactuals"]
    ]
    assert min(scores) >= 0.7
    run = cli("tabular", folder / "two.csv", "--data", data, "--label", "debt", "--target", ":0.3")
    assert "the target is 0.3 or less." in run.out


@pytest.mark.parametrize(
    ("more", "words"),
    [
        (["--data", "absent.csv"], ["absent.csv"]),
        (["--fixed", "agee"], ["'agee'", "Did you mean 'age'"]),
        (["--label", "rsk"], ["'rsk'", "'risk'"]),
        (["--target", "god"], ["'god'", "'good'"]),
        (["--target", "god", "--model", "model.skops"], ["'god'", "'good'"]),
        (["--model", "data.csv"], ["data.csv"]),
        (["--model", "models.py:nan"], ["NaN"]),
        (["--model", "model.skops", "--prefer", "safe"], ["'safest'"]),
        (["--rules", "misspelt.json"], ["'fixd'", "Did you mean 'fixed'"]),
    ],
)
def test_bad_input_is_one_line_and_status_2(tabular, folder, more, words):
    (folder / "misspelt.json").write_text('{"fixd": ["age"]}')
    tabular(*more).refused(*words)


def test_rows_that_lack_a_column_stop_the_run(tabular, bank, folder):
    bank.rejected.drop(columns="debt").to_csv(folder / "short.csv", index=False)
    tabular("--model", "model.skops", rows="short.csv").refused("no column 'debt'")


def test_proofs_are_printed_saved_and_established_again(tabular, cli):
    exact = ("--method", "exact", "--prefer", "easiest", "--regions", "--fixed", "age")
    assert "Proved: within the rules" in tabular("--model", "model.skops", *exact).out
    tabular("--model", "model.skops", *exact, "--out", "proved.jsonl")
    again = ("recheck", "proved.jsonl", "--proofs", "--data", "data.csv", "--label", "risk")
    same = cli(*again, "--model", "model.skops").out
    assert (
        "3 of 3 proofs were established again. The model, the rules and the data are"
        in " ".join(same.split())
    )
    other = " ".join(cli(*again, "--model", "models.py:income").out.split())
    assert "no longer holds. The saved answer is no longer accepted" in other
    assert "What has changed since: the model." in other


def test_recheck_lists_the_advice_that_no_longer_holds(tabular, cli):
    tabular("--model", "model.skops", "--out", "old.jsonl")
    given = sum(len(result.counterfactuals) for result in butfor.load("old.jsonl"))
    same = cli("recheck", "old.jsonl", "--model", "model.skops")
    assert given > 5
    assert f"{given} of {given} answers still hold" in same.out
    run = cli(
        "recheck",
        "old.jsonl",
        "--model",
        "models.py:income",
        "--data",
        "data.csv",
        "--label",
        "risk",
    )
    lapsed = (pd.concat(map(answers, butfor.load("old.jsonl"))).income <= 60000).sum()
    assert run.out.count("no longer holds") == lapsed > 0


def test_recheck_renews_lapsed_advice_into_a_new_file(tabular, cli):
    tabular("--model", "model.skops", "--out", "given.jsonl", "--fixed", "age")
    newer = ("--model", "models.py:income", "--data", "data.csv", "--label", "risk")
    cli("recheck", "given.jsonl", *newer, "--renew", "new.jsonl")
    renewed = butfor.load("new.jsonl")
    assert len(renewed) > 0
    assert (pd.concat(map(answers, renewed)).income > 60000).all()
    assert renewed[0].settings["constraints"] == [{"fixed": ["age"]}]
    again = cli("recheck", "new.jsonl", *newer, "--renew", "newer.jsonl")
    assert "No advice has lapsed" in again.err
    refused = cli("recheck", "given.jsonl", *newer, "--renew", "given.jsonl")
    assert refused.status == 2
    assert "exists" in refused.err


def test_the_example_runs(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "loans.py"), run_name="__main__")
    assert "still hold" in capsys.readouterr().out
