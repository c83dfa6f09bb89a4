import pandas as pd
import pytest

import butfor

TEXTS = ["A bad film.", "A good one.", '=1 was bad,\n"très" so']


def critic(text):
    return int("good" in text)


@pytest.fixture(scope="module")
def results():
    return butfor.DecisionExplainer(critic, [0, 1]).explain_many(TEXTS, target=1)


def test_each_pair_is_what_the_model_decides(results):
    pairs = results.to_pairs()
    assert (pairs.input.tolist(), pairs.text.tolist()) == ([0, 2], TEXTS[::2])
    assert pairs.label.tolist() == list(map(critic, pairs.text)) == [0, 0]
    assert pairs.counterfactual_label.tolist() == list(map(critic, pairs.counterfactual_text))
    long = results.to_pairs(long=True)
    assert long.label.tolist() == list(map(critic, long.text)) == [0, 1, 0, 1]
    assert long.is_counterfactual.tolist() == [False, True] * 2
    assert list(results[1].to_pairs()) == list(pairs)


def test_a_classifiers_pair_has_two_columns():
    explainer = butfor.DecisionExplainer(lambda pair: critic(pair[1]), [0, 1])
    row = explainer.explain(("Said:", "A bad film."), side="second").to_pairs().iloc[0]
    assert (row.counterfactual_text, row.counterfactual_text_pair) == ("Said:", "A good film.")


def test_the_command_writes_the_exact_texts_or_says_that_it_did_not(results, cli, tmp_path):
    results.save(run := tmp_path / "run.jsonl")
    readers = {"p.jsonl": lambda path: pd.read_json(path, lines=True), "p.parquet": pd.read_parquet}
    for name, read in readers.items():
        assert "Left out 1 input" in cli("report", run, "--pairs", tmp_path / name, "--long").err
        assert read(tmp_path / name).text.tolist() == results.to_pairs(long=True).text.tolist()
    assert "guards 2 texts" in cli("report", run, "--pairs", tmp_path / "p.csv").err
    assert pd.read_csv(tmp_path / "p.csv").text[1].startswith("'=1")
    cli("report", run, "--pairs", run).refused("would replace")
    cli("report", run, "--pairs", tmp_path / "p.txt").refused(".parquet")


def test_other_results_are_refused():
    with pytest.raises(butfor.InputError, match="to_frame"):
        butfor.Result("tabular", "none_found", {"age": 1}).to_pairs()
