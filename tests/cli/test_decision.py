import copy
import json

import joblib
import pytest
import torch
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import butfor
from tests.decision import tiny


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    model, tokens = copy.deepcopy(tiny.reviewer())
    root = tmp_path_factory.mktemp("models")
    for name in ("good", "nan"):
        model.save_pretrained(root / name)
        tokens.save_pretrained(root / name)
        with torch.no_grad():
            model.model.norm.weight.fill_(torch.nan)
    return root


@pytest.fixture
def decision(cli, folders):
    def run(*arguments, model="good"):
        prompt = r"Review: {input}\nAnswer:"
        common = ("--model", folders / model, "--labels", "yes,no", "--prompt", prompt)
        return cli("decision", *common, *arguments)

    return run


def test_it_prints_the_edit(decision):
    run = decision("The film was dull.", "--target", "yes")
    assert run.status == 0
    assert 'Replace "dull" with' in run.out


def test_a_file_is_explained_line_by_line_and_saved(decision, tmp_path):
    (tmp_path / "in.txt").write_text("The film was dull.\nThe soup was good.\n")
    out = tmp_path / "run.jsonl"
    arguments = ("--method", "gcg", "--option", "swaps=32", "--option", "refine=True", "--json")
    run = decision("--file", tmp_path / "in.txt", "--target", "yes", "--out", out, *arguments)
    statuses = [json.loads(line)["status"] for line in run.out.splitlines()]
    assert statuses == [r.status for r in butfor.load(out)] == ["found", "nothing_to_explain"]


def test_a_saved_text_pipeline_decides_and_a_pickle_needs_trust(cli, tmp_path):
    model = make_pipeline(CountVectorizer(), LogisticRegression())
    joblib.dump(model.fit(["bad film", "good film"], ["no", "yes"]), tmp_path / "model.joblib")
    command = ("decision", "A bad film", "--json", "--model", tmp_path / "model.joblib")
    cli(*command).refused("--trust-model")
    edit = json.loads(cli(*command, "--trust-model").out)["counterfactuals"][0]["input"]
    assert list(model.predict(["A bad film", edit])) == ["no", "yes"]
    cli("decision", "A film", "--model", tmp_path / "modle.skops").refused("No such file")
    cli("decision", "A film", "--model", __file__).refused("test_decision.py:model")


def test_a_whole_file_and_a_function_from_a_file(cli, tmp_path):
    (tmp_path / "rule.py").write_text("def decide(text):\n    return 'ab'['good' in text]")
    (tmp_path / "in.txt").write_bytes(b"one\r\nbad line\r\n")
    model = f"{tmp_path / 'rule.py'}:decide"
    file = ("--file", tmp_path / "in.txt", "--whole", "--json")
    run = cli("decision", *file, "--model", model, "--labels", "a,b")
    assert json.loads(run.out)["counterfactuals"][0]["input"] == "one\ngood line"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--file", "absent.txt"], ["absent.txt"]),
        (["text", "--template", "absent.toml"], ["absent.toml"]),
        (["text", "--target", "yess"], ["'yess'", "Did you mean 'yes'"]),
        ([""], ["empty"]),
        ([], ["--file"]),
        (["text", "--method", "best"], ["'best'"]),
        (["text", "--option", "steps"], ["NAME=VALUE"]),
        (["text", "--editable", "other"], ["'other'"]),
        (["text", "--dtype", "float8"], ["float8"]),
    ],
)
def test_bad_input_gets_one_line_and_status_2(decision, arguments, words):
    decision(*arguments).refused(*words)


def test_a_model_that_cannot_be_loaded_or_returns_nan(decision):
    decision("The film was dull.", model="absent").refused("Cannot load", "absent")
    decision("The film was dull.", model="nan").refused("NaN")
