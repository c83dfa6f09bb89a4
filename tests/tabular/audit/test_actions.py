import numpy as np
import pandas as pd
import pytest

import butfor
from tests.tabular import tables
from tests.tabular.audit.lender import applicants, explainer_for, fair


def test_the_figures_are_what_the_model_says_of_the_held_out_rows(bank):
    rows = tables.loans(150, seed=2)[0].set_axis(range(1000, 1150))
    actions = bank.explainer.common_actions(rows, count=2)
    held_out = rows.iloc[list(actions.held_out)]
    assert (bank.model.predict(held_out) == "bad").all()
    assert len(held_out) < 0.4 * (bank.model.predict(rows) == "bad").sum()
    accepted = np.array([bank.model.predict(each.apply(held_out)) == "good" for each in actions])
    assert [action.covered for action in actions] == accepted.sum(axis=1).tolist()
    assert actions.covered == accepted.any(axis=0).sum() >= 0.9 * len(held_out)
    assert [each.count for each in actions.tradeoff] == [*range(1, len(actions.tradeoff) + 1)]
    assert actions.tradeoff[1].covered == actions.covered


def test_two_kinds_of_people_get_a_rule_each():
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.integers(0, 100, (400, 2)), columns=["savings", "income"])
    data["job"] = random.choice(["retired", "employed"], 400)

    def rule(rows):
        return np.where(rows.job == "retired", rows.savings >= 70, rows.income >= 40)

    explainer = butfor.TabularExplainer(rule, data, True, constraints=butfor.Constraints(["job"]))
    actions = explainer.common_actions(data, count=2)
    assert sorted(map(str, actions)) == [
        "If income is below 40, bring it to 40",
        "If savings is below 70, bring it to 70",
    ]
    assert actions.covered == actions.total
    assert actions.effort == pytest.approx(actions.individual_effort)


@pytest.mark.parametrize(("kink", "is_noted"), [((50, 54), True), ((0, 0), False)])
def test_a_move_against_the_models_trend_has_a_note(kink, is_noted):
    data = pd.DataFrame({"debt": range(100)})

    def chance(rows):
        return np.where(rows.debt.between(*kink), 0.9, 0.55 - rows.debt / 200)

    actions = butfor.TabularExplainer(chance, data, 1).common_actions(data[30:49], count=1)
    assert (actions[0].apply(data[40:41]).debt.item() > 40) == is_noted
    assert any("raises debt" in n and "only_decrease" in n for n in actions.notes) == is_noted
    assert not any("lowers" in note for note in actions.notes)


def test_actions_obey_every_rule_and_recompute_derived_columns():
    random = np.random.default_rng(0)
    data = pd.DataFrame({name: random.integers(10, 100, 300) for name in ("income", "debt", "age")})
    data["ratio"] = data.debt / data.income
    rules = butfor.Constraints(
        fixed=["age"],
        only_decrease=["debt"],
        ranges={"debt": (20, None)},
        derived={"ratio": "debt / income"},
        checks=["income <= old(income) + 30"],
        max_changes=1,
    )
    explainer = butfor.TabularExplainer(
        lambda rows: rows.ratio - rows.age / 200 < 0.4, data, True, constraints=rules
    )
    actions = explainer.common_actions(data)
    assert actions.covered > 0.8 * actions.total
    for action in actions:
        after = action.apply(data)
        assert after.age.equals(data.age)
        assert after.debt.between(np.minimum(data.debt, 20), data.debt).all()
        assert (after.income <= data.income + 30).all()
        assert np.allclose(after.ratio, after.debt / after.income)
        assert (after != data).drop(columns="ratio").sum(axis=1).max() == 1


def test_apply_keeps_the_index_the_types_and_the_other_columns():
    rows = applicants(100).set_axis(["x", "y"] * 50)
    before = rows.copy()
    (action,) = explainer_for(fair).common_actions(rows)
    pd.testing.assert_frame_equal(action.apply(rows), rows.assign(income=rows.income.clip(60)))
    pd.testing.assert_frame_equal(action.apply(rows[:0]), rows[:0])
    pd.testing.assert_frame_equal(rows, before)


def test_rules_of_a_rows_own_bind_its_action():
    def rules(row):
        return butfor.Constraints(fixed=["income"] * (row["age"] >= 60))

    rows = applicants(100)
    actions = explainer_for(fair).common_actions(rows, constraints=rules)
    expected = rows.income.where(rows.age >= 60, rows.income.clip(60))
    assert actions[0].apply(rows).income.equals(expected)
    assert any("without any recourse" in note for note in actions.notes)


def test_accepted_rows_need_no_action():
    actions = explainer_for(fair).common_actions(applicants(20).assign(income=90))
    assert len(actions) == 0
    assert "No rejected row" in str(actions)
