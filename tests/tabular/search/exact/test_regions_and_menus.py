"""Regions, menus, and proofs established again, on a tree whose right answers are known."""

import pytest
from sklearn.tree import DecisionTreeClassifier

import butfor
from butfor import Constraints
from tests.tabular import tables
from tests.tabular.search.exact.test_proofs import EXACT, GRID, ROW, TREE, passes


def explainer(model=TREE, **rules):
    return butfor.TabularExplainer(model, GRID, True, constraints=Constraints(**rules))


@pytest.mark.parametrize("model", [TREE, passes])
@pytest.mark.parametrize(
    ("rules", "region", "words"),
    [
        ({}, {"x": (8, 20), "y": (5, 10)}, "x anywhere from 8 to 20 and y anywhere from 5 to 10"),
        ({"steps": {"y": 3}, "ranges": {"x": (0, 15)}}, {"x": (8, 15), "y": [5, 8]}, "y at 5 or 8"),
        ({"checks": ["x + y <= 20"]}, {"x": (8, 15), "y": (5, 5)}, "with x anywhere from 8 to 15."),
    ],
)
def test_a_region_holds_all_that_works_and_the_letter_says_so(model, rules, region, words):
    result = explainer(model, **rules).explain(ROW, **EXACT, regions=True)
    assert result.counterfactuals[0].region == region
    assert words in str(result)
    assert words in result.letter()


def test_a_table_of_results_holds_their_proofs_and_regions():
    results = [
        explainer(steps={"y": 3}).explain(ROW, **EXACT, regions=True),
        explainer(fixed=["x"]).explain(ROW),
    ]
    table = butfor.Explanations(results).to_frame()
    assert table["proof"].tolist() == ["optimal", "optimal", "impossible"]
    assert table["region"][:2].tolist() == ["8 to 20", "5; 8"]
    assert table["lower_bound"][0] == pytest.approx(table["effort"][0])


def test_no_region_is_made_unasked():
    assert explainer().explain(ROW, **EXACT).counterfactuals[0].region is None


def test_a_menu_gives_each_set_its_answer_or_its_proof():
    menu = explainer().menu(ROW)
    assert [(item.features, item.proof.kind) for item in menu] == [
        (("x",), "optimal"),
        (("y",), "impossible"),
        (("x", "y"), "optimal"),
    ]
    answers = [item.counterfactual and item.counterfactual.input for item in menu]
    assert answers == [{"x": 18, "y": 2}, None, {"x": 8, "y": 5}]
    assert "Proved not to work: y." in str(menu)
    assert menu.to_frame()["effort"][0] == pytest.approx(0.35)


def test_a_menu_keeps_to_the_rules_and_is_empty_for_an_accepted_row():
    assert [item.features for item in explainer(max_changes=1).menu(ROW)] == [("x",), ("y",)]
    assert [item.features for item in explainer(fixed=["x"]).menu(ROW)] == [("y",)]
    accepted = explainer().menu({"x": 20, "y": 2})
    assert (len(accepted), "already gives" in str(accepted)) == (0, True)


def test_a_menu_of_too_many_sets_is_refused():
    data = tables.uniform([f"c{number}" for number in range(40)], rows=50)
    wide = butfor.TabularExplainer(lambda rows: rows.c0 > 99, data, True)
    with pytest.raises(butfor.InputError, match="102,090 sets"):
        wide.menu(data.iloc[0], max_changes=4)


@pytest.fixture(scope="module")
def saved():
    rules = Constraints(ranges={"x": (0, 17)}, costs={"y": {"increase": 2}})
    return [
        explainer().explain(ROW, **EXACT, constraints=rules),
        explainer().explain(ROW, prefer="few_changes"),
        explainer(fixed=["y"]).explain(ROW, constraints=rules),
    ]


def test_saved_proofs_are_established_again_from_their_file(saved, tmp_path):
    butfor.Explanations(saved).save(tmp_path / "run.jsonl")
    checked = butfor.recheck(tmp_path / "run.jsonl", TREE, data=GRID, proofs=True)
    assert checked["claim"].tolist() == ["optimal", "optimal", "impossible"]
    assert checked[["holds", "same_model", "same_rules", "same_data"]].all(axis=None)


@pytest.mark.parametrize(
    ("accepts", "holds"),
    [(GRID.x >= 6, [False, False, False]), (GRID.x >= 18, [False, True, True])],
)
def test_a_new_model_keeps_only_the_proofs_that_are_still_true(saved, accepts, holds):
    new = DecisionTreeClassifier().fit(GRID, accepts)
    checked = butfor.recheck(saved, new, data=GRID, proofs=True)
    assert (checked["holds"].tolist(), checked["same_model"].any()) == (holds, False)


@pytest.mark.parametrize(
    "rules",
    [{"fixed": ["y"]}, {"max_changes": 1}, {"ranges": {"x": (9, 20)}}, {"steps": {"x": 3}}],
)
def test_an_answer_that_the_rules_now_forbid_is_not_proved_optimal_again(rules):
    result = explainer().explain(ROW, **EXACT)
    checked = butfor.recheck(result, TREE, data=GRID, proofs=True, constraints=Constraints(**rules))
    assert checked[["holds", "same_rules"]].to_numpy().tolist() == [[False, False]]


def test_other_data_is_not_taken_for_another_model(saved):
    checked = butfor.recheck(saved, TREE, data=GRID[3:], proofs=True)
    assert checked["holds"].all()
    assert checked["same_model"].isna().all()
    assert not checked["same_data"].any()


def test_a_proof_that_cannot_be_searched_again_is_not_said_to_hold(saved):
    checked = butfor.recheck(saved[2], passes, data=tables.uniform(["x", "y"]), proofs=True)
    assert checked["holds"].isna().all()
    assert not checked["same_data"].any()


def test_rules_that_held_a_function_must_be_given_again():
    rules = Constraints(checks=[lambda rows: rows.x < 8])
    result = explainer().explain(ROW, **EXACT, constraints=rules)
    with pytest.raises(butfor.InputError, match="Give the rules again"):
        butfor.recheck(result, TREE, data=GRID, proofs=True)
    with pytest.raises(butfor.InputError, match="Give them as data"):
        butfor.recheck(result, TREE, proofs=True)
    checked = butfor.recheck(result, TREE, data=GRID, proofs=True, constraints=rules)
    assert checked[["holds", "same_rules"]].all(axis=None)
