import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

import butfor
from tests.tabular import tables

NUMBERS = ["income", "amount", "age", "debt"]
QUICK = {"prefer": "easiest", "count": 1}


def impacts(result):
    return {reason.feature: reason.impact for reason in result.reasons}


def points_lost(score, row, accepted):
    """By brute force: the mean gain from each accepted row's value, a column at a time."""
    copies = pd.concat([row] * len(accepted), ignore_index=True)
    gains = {
        name: score(copies.assign(**{name: accepted[name].to_numpy()})).mean() - score(row)[0]
        for name in row
    }
    return {name: gains[name] for name in sorted(gains, key=gains.get)[::-1] if gains[name] > 1e-6}


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    ("numbers", "estimator"),
    [(KBinsDiscretizer(5), LogisticRegression()), (StandardScaler(), LinearSVC())],
    ids=["binned", "labels only"],
)
def test_a_scorecards_reasons_are_its_points_lost(bank, numbers, estimator):
    steps = make_column_transformer((numbers, NUMBERS), (OneHotEncoder(), ["housing", "job"]))
    model = make_pipeline(steps, estimator).fit(bank.data, bank.labels)
    accepted = model.predict(bank.data) == "good"
    rows = bank.data[~accepted][:2]
    results = butfor.TabularExplainer(model, bank.data, "good").explain_many(
        rows, reasons=9, **QUICK
    )
    for place, result in enumerate(results):
        expected = points_lost(model.decision_function, rows.iloc[[place]], bank.data[accepted])
        assert list(impacts(result)) == list(expected)
        assert impacts(result) == pytest.approx(expected, abs=1e-5)


def test_a_scorecard_that_is_a_plain_function_is_exact_too(bank):
    def points(rows):
        rare = 3.0 * (rows.income > 70_000)  # Too few rows for any quantile to show.
        return np.asarray(rare + 2.0 * (rows.debt < 0.3) + (rows.housing == "own") - 1.5)

    accepted = points(bank.data) > 0
    row = bank.data[points(bank.data) < -1][:1]
    result = butfor.TabularExplainer(tables.scoring(points), bank.data, 1).explain(row)
    expected = points_lost(points, row, bank.data[accepted])
    assert list(impacts(result)) == list(expected) == ["debt", "housing", "income"]
    assert impacts(result) == pytest.approx(expected, abs=1e-5)


def test_a_regressors_reasons_are_in_its_own_units():
    data = tables.uniform("ab")
    model = LinearRegression().fit(data, 3 * data.a - data.b)
    cheap = data[3 * data.a - data.b <= 50]
    result = butfor.TabularExplainer(model, data, (None, 50)).explain({"a": 90, "b": 10})
    lost = {"a": 3 * (90 - cheap.a.mean()), "b": cheap.b.mean() - 10}
    assert impacts(result) == pytest.approx(lost)
    assert [reason.better for reason in result.reasons] == ["lower", "higher"]


def test_trees_are_near_the_brute_force_with_missing_values_too(bank):
    data = bank.data[NUMBERS].assign(
        age=bank.data.age.where(bank.labels.ne("good") | bank.data.insured)
    )
    model = LGBMClassifier(n_estimators=30, verbose=-1, n_jobs=1).fit(data, bank.labels)
    accepted = model.predict(data) == "good"
    rows = data[~accepted][:5]
    results = butfor.TabularExplainer(model, data, "good").explain_many(rows, **QUICK)
    for place, result in enumerate(results):
        row = rows.iloc[[place]]
        expected = points_lost(lambda r: model.predict(r, raw_score=True), row, data[accepted])
        assert expected[result.reasons[0].feature] > max(expected.values()) - 0.1
        assert impacts(result) == pytest.approx({n: expected[n] for n in impacts(result)}, abs=0.1)


def test_each_reason_says_whether_a_change_to_it_can_be_enough():
    data = tables.uniform("abc").eval("d = a + b")
    model = tables.scoring(lambda r: (4 * r.a + r.b / 5 + 3 * r.c + r.d / 5 - 420) / 50)
    rules = butfor.Constraints(fixed=["c"], derived={"d": "a + b"})
    explainer = butfor.TabularExplainer(model, data, 1, constraints=rules)
    result = explainer.explain({"a": 10, "b": 10, "c": 10, "d": 20})
    prospects = [(reason.feature, reason.prospect) for reason in result.reasons]
    assert prospects == [("a", "enough"), ("c", "fixed"), ("d", "derived"), ("b", "not_enough")]


def test_a_row_that_no_single_change_moves_has_reasons_and_no_advice():
    data = tables.uniform("abc")
    rules = butfor.Constraints(fixed=["a", "b"])
    explainer = butfor.TabularExplainer(
        lambda rows: (rows.a > 50) & (rows.b > 50), data, True, constraints=rules
    )
    result = explainer.explain({"a": 10, "b": 20, "c": 0})
    assert result.status == "none_found"
    assert [(r.feature, r.value, r.better, r.prospect) for r in result.reasons] == [
        ("a", 10, "higher", "fixed"),
        ("b", 20, "higher", "fixed"),
    ]


def test_there_are_reasons_where_the_model_accepts_no_reference_row():
    model = tables.scoring(lambda rows: rows.a / 20 - 9)
    result = butfor.TabularExplainer(model, tables.uniform("ab"), 1).explain({"a": 5, "b": 5})
    assert [(reason.feature, reason.better) for reason in result.reasons] == [("a", "higher")]


def test_a_model_that_fails_on_a_fixed_columns_other_values_still_gives_advice():
    def merit(rows):
        if ((rows.a == 10) & (rows.b != 10)).any():
            raise ValueError("no such person")
        return (rows.a * rows.b - 500) / 500

    rules = butfor.Constraints(fixed=["b"])
    explainer = butfor.TabularExplainer(
        tables.scoring(merit), tables.uniform("ab"), 1, constraints=rules
    )
    result = explainer.explain({"a": 10, "b": 10})
    assert (result.status, list(impacts(result))) == ("found", ["a"])
    assert "no such person" in " ".join(result.notes)


def test_reasons_are_limited_and_the_same_in_any_batch(bank):
    many = bank.explainer.explain_many(bank.rejected[:4], reasons=2)
    assert [len(result.reasons) for result in many] == [2] * 4
    assert bank.explainer.explain(bank.rejected.iloc[3]).reasons[:2] == many[3].reasons
    assert bank.explainer.explain(bank.rejected.iloc[3], reasons=0).reasons == ()
    accepted = bank.data[bank.model.predict(bank.data) == "good"]
    assert bank.explainer.explain(accepted.iloc[0]).reasons == ()
    with pytest.raises(butfor.InputError, match="reasons"):
        bank.explainer.explain(bank.rejected.iloc[0], reasons=-1)


def test_a_column_is_not_too_low_if_raising_it_would_hurt_through_a_derived_one():
    data = tables.uniform("ab").eval("d = a - b")
    model = tables.scoring(lambda r: (r.a - 3 * r.d - 40) / 20)
    rules, row = butfor.Constraints(derived={"d": "a - b"}), {"a": 10, "b": 1, "d": 9}
    alone = butfor.TabularExplainer(model, data, 1).explain(row, **QUICK)
    linked = butfor.TabularExplainer(model, data, 1, constraints=rules).explain(row, **QUICK)
    assert {r.feature: r.better for r in alone.reasons} == {"a": "higher", "d": "lower"}
    assert {r.feature: r.better for r in linked.reasons} == {"a": None, "d": "lower"}
    assert impacts(linked) == impacts(alone)
    assert "This changes along with a and b." in linked.letter()
