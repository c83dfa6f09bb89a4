from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import butfor
from butfor._tabular import tcol
from tests.tabular.tables import PREFERENCES, answers, scoring, uniform

PROTOTYPE, QUERY = np.array([0.6, 0.89, 0.49]), np.array([0.8, 0.45, 0.87])
TABLE_2 = {
    (0, 0, 0): (1, 0.6148, 4.1882),
    (0, 0, 1): (0.9682, 0.4833, 4.2572),
    (0, 1, 0): (0.9466, 0.4294, 4.2542),
    (0, 1, 1): (0.8757, 0.2, 4.3658),
    (1, 0, 0): (0.9911, 0.5814, 4.2006),
    (1, 0, 1): (0.9729, 0.44, 4.3495),
    (1, 1, 0): (0.9128, 0.38, 4.1949),
    (1, 1, 1): (0.8757, 0, 4.8013),
}


def test_the_local_greedy_tree_reproduces_table_2():
    similarity, cost = tcol.measure_paths(PROTOTYPE, QUERY)
    found = np.column_stack([similarity, cost, tcol.rss(similarity, cost, 0)])
    assert [tuple(path) for path in tcol.paths(3).astype(int)] == list(TABLE_2)
    # The paper prints 0.8757 for <0, 1, 1> and for <1, 1, 1> alike; both are right to 4 places.
    np.testing.assert_allclose(found, list(TABLE_2.values()), atol=1e-4)


def test_fcs_and_ncs_match_a_calculation_by_hand():
    assert tcol.fcs(np.array(0.0), np.array(9.0), np.array(2 / 3)) == pytest.approx(0.5 + 2 / 3)
    assert tcol.ncs(np.array(0.0), np.log(4), np.array(0.0)) == pytest.approx(0.125)


def test_next_best_paths_follow_table_2_and_end_at_the_prototype():
    tree = tcol.LinkingTree(QUERY[None], PROTOTYPE[None], lambda rows: rows, tcol.rss, 3)
    pair, taken = np.array([0]), []
    while not taken or tree.advance(pair)[0]:
        taken.append(tuple((tree.fill(pair)[0] == QUERY).astype(int)))
    assert taken == [(1, 1, 1), (0, 1, 1), (0, 0, 1), (0, 0, 0)]


@pytest.mark.parametrize("prefer", PREFERENCES)
def test_each_answer_is_a_stitch_of_the_row_and_one_accepted_row(bank, prefer):
    accepted = bank.data[bank.model.predict(bank.data) == "good"]
    for result in bank.explainer.explain_many(bank.rejected, prefer=prefer, method="tcol"):
        assert (bank.model.predict(answers(result)) == "good").all()
        assert len(answers(result).drop_duplicates()) == 5
        for counterfactual in result.counterfactuals:
            taken = pd.Series({change.feature: change.after for change in counterfactual.changes})
            assert (accepted[taken.index] == taken).all(axis=1).any()


def test_safest_takes_the_likeliest_row_as_its_prototype():
    data = uniform(["x"])
    explainer = butfor.TabularExplainer(scoring(lambda rows: (rows.x - 50) / 20), data, 1)
    result = explainer.explain({"x": 10.0}, prefer="safest", method="tcol", count=2)
    assert answers(result).x.tolist() == data.x.nlargest(2).tolist()


def test_balanced_means_safest_and_letters_name_the_preferences(bank):
    found = [
        bank.explainer.explain(bank.rejected.iloc[0], prefer=prefer, method="tcol").counterfactuals
        for prefer in ("balanced", "safest", "c")
    ]
    assert found[1] == found[2]
    # Only the effort differs: `balanced` states it by percentile.
    assert [replace(answer, effort=None) for answer in found[0]] == [
        replace(answer, effort=None) for answer in found[1]
    ]


@pytest.mark.parametrize("depth", [3, 5, 9])
def test_every_depth_answers(bank, depth):
    result = bank.explainer.explain(bank.rejected.iloc[0], method="tcol", depth=depth)
    assert (bank.model.predict(answers(result)) == "good").all()


@pytest.mark.parametrize("depth", [2, 10])
def test_a_depth_outside_the_papers_is_refused(bank, depth):
    with pytest.raises(butfor.InputError, match=r"depth should be .* equal to [39],"):
        bank.explainer.explain(bank.rejected.iloc[0], method="tcol", depth=depth)
