"""What is proved, what is not, and how each is said. The right answers are known by hand."""

import math

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

import butfor
from butfor import Constraints
from butfor._tabular.search.exact import prover
from tests.tabular import tables

GRID = pd.DataFrame([(x, y) for x in range(21) for y in range(11)], columns=["x", "y"])
ROW = {"x": 4, "y": 2}
EXACT = {"prefer": "easiest", "method": "exact"}


def passes(rows):
    """From `ROW`: x to 18 alone is 0.35 away, and x to 8 with y to 5 is 0.25."""
    return (rows.x >= 18) | ((rows.x >= 8) & (rows.y >= 5))


TREE = DecisionTreeClassifier(random_state=0).fit(GRID, passes(GRID))


@pytest.fixture(scope="module")
def explainer():
    return butfor.TabularExplainer(TREE, GRID, True)


@pytest.mark.parametrize("method", ["exact", "auto"])
@pytest.mark.parametrize(
    ("prefer", "answer", "bound", "fewest"),
    [("easiest", {"x": 8, "y": 5}, 0.25, None), ("few_changes", {"x": 18, "y": 2}, 0.35, 1)],
)
def test_the_first_answer_is_proved_optimal(explainer, method, prefer, answer, bound, fewest):
    result = explainer.explain(ROW, prefer=prefer, method=method)
    assert result.counterfactuals[0].input == answer
    assert (result.proof.kind, result.proof.fewest_changes) == ("optimal", fewest)
    assert result.proof.lower_bound == pytest.approx(bound)
    assert result.proof.bounds["y"] == {"low": 0, "high": 10, "step": 1}
    assert "Proved: within the rules, nothing" in str(result)
    assert "This assumes the model as it is today" in str(result)


@pytest.mark.parametrize("prefer", tables.PREFERENCES)
def test_under_any_preference_a_row_without_an_answer_gets_a_proof(explainer, prefer):
    rules = Constraints(fixed=["y"], ranges={"x": (0, 17)})
    result = explainer.explain(ROW, prefer=prefer, constraints=rules)
    assert (result.status, result.ending) == ("none_found", "proved_impossible")
    assert (result.proof.kind, result.proof.lower_bound) == ("impossible", math.inf)
    assert result.reason.startswith("No change within the rules")


def test_a_balanced_answer_pays_for_no_exact_search(explainer, monkeypatch):
    monkeypatch.setattr(prover.Prover, "__init__", None)
    result = explainer.explain(ROW)
    assert (result.status, result.proof) == ("found", None)


def test_a_needle_that_the_heuristic_misses_is_found_and_said_to_keep_no_margin():
    data = pd.DataFrame(np.random.default_rng(0).integers(100, size=(400, 3)), columns=list("abc"))
    near = np.array([50, 60, 70]) + np.vstack(
        [np.zeros(3, int), np.eye(3, dtype=int), -np.eye(3, dtype=int)]
    )
    known = pd.concat([data, pd.DataFrame(near, columns=data.columns)])
    tree = DecisionTreeClassifier(random_state=0).fit(known, np.arange(len(known)) == len(data))
    result = butfor.TabularExplainer(tree, data, True).explain({"a": 5, "b": 5, "c": 5})
    assert result.counterfactuals[0].input == {"a": 50, "b": 60, "c": 70}
    assert result.proof.kind == "optimal"
    assert any("keeps no margin" in note for note in result.notes)


def test_the_proof_reaches_the_true_extreme_of_the_data():
    data = pd.DataFrame({"income": [*range(0, 18_400, 37), 18_422, 18_424]})
    tree = DecisionTreeClassifier().fit(data, data.income > 18_423)
    result = butfor.TabularExplainer(tree, data, True).explain({"income": 50}, prefer="easiest")
    assert result.counterfactuals[0].input == {"income": 18_424}


@pytest.mark.parametrize(("target", "start", "end"), [(0, 20, 14), (1, 0, 15)])
def test_a_tied_vote_goes_to_the_class_that_predict_gives(target, start, end):
    forest = RandomForestClassifier(2, bootstrap=False).fit(GRID[["x"]], GRID.x >= 5)
    forest.estimators_[1] = DecisionTreeClassifier().fit(GRID[["x"]].to_numpy(), GRID.x >= 15)
    result = butfor.TabularExplainer(forest, GRID[["x"]], bool(target)).explain(
        {"x": start}, **EXACT
    )
    assert (result.counterfactuals[0].input, result.proof.kind) == ({"x": end}, "optimal")


def test_a_linear_model_that_ties_on_whole_numbers_says_what_it_assumed():
    model = LogisticRegression().fit(GRID, passes(GRID))
    model.coef_, model.intercept_ = np.array([[1.0, 1.0]]), np.array([-16.0])
    result = butfor.TabularExplainer(model, GRID, True).explain(ROW, **EXACT)
    assert (result.counterfactuals[0].input, result.proof.kind) == ({"x": 15, "y": 2}, "optimal")
    assert "of the cut-off is rejected" in result.proof.assumptions[-1]


def test_a_narrow_range_that_whole_numbers_step_over_is_impossible():
    model = LinearRegression().fit(GRID, 2 * GRID.x + 4 * GRID.y)
    assert (
        butfor.TabularExplainer(model, GRID, (30.5, 31.5)).explain(ROW, **EXACT).proof.kind
        == "impossible"
    )


@pytest.mark.parametrize("model", [DecisionTreeClassifier(), LogisticRegression()])
def test_a_continuous_number_stops_just_past_the_boundary_and_reads_short(model):
    data = tables.uniform(["x"])
    explainer = butfor.TabularExplainer(model.fit(data, data.x > 60), data, True)
    result = explainer.explain({"x": 10.0}, **EXACT)
    after = result.counterfactuals[0].input["x"]
    assert (result.proof.kind, after) == ("optimal", round(after, 5))
    assert model.predict(pd.DataFrame({"x": [after, after - 2e-5]})).tolist() == [True, False]


def test_a_function_is_proved_about_only_where_every_change_can_be_tried():
    assert butfor.TabularExplainer(passes, GRID, True).explain(ROW, prefer="easiest").proof is None
    whole = butfor.TabularExplainer(passes, GRID, True).explain(ROW, **EXACT)
    assert (whole.proof.kind, whole.counterfactuals[0].input) == ("optimal", {"x": 8, "y": 5})
    result = butfor.TabularExplainer(passes, tables.uniform(["x", "y"]), True).explain(ROW, **EXACT)
    assert (result.status, result.proof, result.ending) == ("found", None, "budget_spent")
    assert any(
        note.startswith("Nothing is proved: the model cannot be read") for note in result.notes
    )


def test_trees_behind_a_step_that_was_only_probed_prove_nothing():
    data = tables.uniform(["x", "y"])
    step = FunctionTransformer(lambda rows: rows.where((rows - 6).abs() > 1e-3, 99))
    model = make_pipeline(step, DecisionTreeClassifier(random_state=0)).fit(data, passes(data))
    for method in ("auto", "exact"):
        result = butfor.TabularExplainer(model, data, True).explain(
            ROW, prefer="easiest", method=method
        )
        assert (result.status, result.proof) == ("found", None)


@pytest.mark.filterwarnings("ignore:invalid value")
def test_a_number_that_a_root_turns_into_nan_is_left_out_of_the_proof_by_name():
    data = tables.uniform(["x", "y"])
    tree = DecisionTreeClassifier(random_state=0)
    model = make_pipeline(FunctionTransformer(np.sqrt), tree).fit(data, data.x > 20)
    assert model.predict(pd.DataFrame({"x": [-1.0], "y": [2.0]})).all()
    explainer = butfor.TabularExplainer(model, data, True)
    assert "root" not in str(explainer.explain(ROW, **EXACT))
    result = explainer.explain(ROW, **EXACT, constraints=Constraints(ranges={"x": (-9, 99)}))
    assert "no value of x too low for the Pipeline's" in result.proof.assumptions[-1]


def test_catboost_with_a_cut_off_of_its_own_is_not_proved_about_at_one_half():
    data = tables.uniform(["x", "y"])
    model = CatBoostClassifier(8, verbose=False, allow_writing_files=False, thread_count=1)
    model.fit(data, (data.x > 50).astype(int)).set_probability_threshold(0.4999)
    assert butfor.TabularExplainer(model, data, 1).explain(ROW, **EXACT).proof is None


@pytest.mark.parametrize(
    "obstacle",
    [
        {"constraints": Constraints(checks=[lambda rows: rows.x >= 50])},
        {"also": [lambda rows: rows.x >= 50]},
    ],
)
def test_what_the_search_cannot_follow_leaves_only_a_bound(obstacle):
    data = tables.uniform(["x", "y"])
    tree = DecisionTreeClassifier().fit(data, data.x >= 30)
    result = butfor.TabularExplainer(tree, data, True).explain(ROW, **EXACT, **obstacle)
    assert result.counterfactuals[0].input["x"] >= 50
    assert (result.proof.kind, result.proof.lower_bound) == ("bound", pytest.approx(0.13, abs=0.01))
    assert "is not settled" in str(result)


def test_a_derived_column_can_carry_an_answer_that_its_own_range_would_not():
    data = GRID.assign(total=GRID.x + GRID.y)
    tree = DecisionTreeClassifier().fit(data, data.total >= 20)
    rules = Constraints(derived={"total": "x + y"}, max_changes=1)
    explainer = butfor.TabularExplainer(tree, data, True, constraints=rules)
    result = explainer.explain(ROW | {"total": 6}, **EXACT)
    assert result.counterfactuals[0].input == {"x": 18, "y": 2, "total": 20}
    assert (result.proof.kind, result.proof.lower_bound) == ("optimal", pytest.approx(14 / 20 / 3))


def test_a_search_that_runs_out_of_work_leaves_a_true_bound_and_an_answer(bank, monkeypatch):
    rows = bank.rejected[:6]
    full = bank.explainer.explain_many(rows, **EXACT)
    monkeypatch.setattr(prover, "FULL_WORK", 6000)
    cut = bank.explainer.explain_many(rows, **EXACT)
    assert {result.status for result in cut} == {"found"}
    bounds = [(a.proof, b.proof) for a, b in zip(cut, full, strict=True) if a.proof.kind == "bound"]
    assert bounds
    assert all(0 < short.lower_bound <= whole.lower_bound for short, whole in bounds)


def test_a_time_limit_that_has_passed_proves_nothing(bank):
    result = bank.explainer.explain(bank.rejected.iloc[0], **EXACT, time_limit=1e-9)
    assert (result.proof, result.ending) == (None, "time_limit")


def test_a_proof_is_the_same_alone_in_a_batch_and_from_its_file(bank, tmp_path):
    results = bank.explainer.explain_many(bank.rejected[:4], **EXACT, regions=True)
    results.save(tmp_path / "run.jsonl")
    alone = bank.explainer.explain(bank.rejected.iloc[2], **EXACT, regions=True)
    loaded = butfor.load(tmp_path / "run.jsonl")[2]
    assert alone == results[2] == loaded
    assert loaded.counterfactuals[0].region == alone.counterfactuals[0].region


def test_one_row_in_single_precision_does_not_hide_its_value_from_the_next():
    data = pd.DataFrame({"x": np.float32([2.6, 2.7, 2.8, 2.9] * 5)})
    tree = DecisionTreeClassifier().fit(data, (data.x < 2.65) | (data.x > 2.85))
    explainer = butfor.TabularExplainer(tree, data, "opposite")
    explainer.explain(data.iloc[[1]], **EXACT)
    assert explainer.explain(data.iloc[[0]], **EXACT).counterfactuals[0].input == {"x": 2.7}


def test_exact_names_the_preferences_that_it_serves(explainer):
    with pytest.raises(butfor.InputError, match="Set prefer to 'easiest' or 'few_changes'"):
        explainer.explain(ROW, method="exact")


def test_two_changes_on_adult_are_found_wherever_they_exist(shared_data):
    table = pd.read_csv(shared_data / "tables" / "adult.csv")[:4000]
    labels, forest = table.pop("income"), RandomForestClassifier(30, random_state=0)
    model = tables.pipeline(forest, categories=table.select_dtypes(exclude="number")).fit(
        table, labels
    )
    explainer = butfor.TabularExplainer(model, table, 1)
    rows = table[model.predict(table) == 0][:40]
    capped = explainer.explain_many(rows, count=1, constraints=Constraints(max_changes=2))
    fewest = explainer.explain_many(rows, prefer="few_changes", method="exact")
    assert [r.status == "found" for r in capped] == [r.proof.fewest_changes <= 2 for r in fewest]
