"""Columns that follow from others."""

import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import GradientBoostingClassifier

import butfor
from tests.tabular import tables

FORMULAS = {"ratio": "debt / income", "age": "old(age) + years - old(years)"}


@pytest.fixture(scope="module")
def book():
    random = np.random.default_rng(0)
    data = pd.DataFrame(
        {
            "income": random.integers(1, 13, 900),
            "debt": random.integers(0, 9, 900),
            "years": random.integers(0, 7, 900),
            "age": random.integers(25, 60, 900),
        }
    )
    data["ratio"] = data.debt / data.income
    labels = 0.15 * data.years - 3 * data.ratio + data.age / 60 + random.normal(0, 0.2, 900) > 0
    model = GradientBoostingClassifier(n_estimators=30, random_state=0).fit(data, labels)
    return data, model, data[~model.predict(data)][:12]


def explainer(data, model, **rules):
    constraints = butfor.Constraints(**{"derived": FORMULAS} | rules)
    return butfor.TabularExplainer(model, data, True, constraints=constraints)


@pytest.mark.parametrize("method", tables.METHODS)
@pytest.mark.parametrize("prefer", tables.PREFERENCES)
def test_derived_columns_follow_their_formulas(book, prefer, method):
    data, model, rejected = book
    results = explainer(data, model).explain_many(rejected[:4], prefer=prefer, method=method)
    for result in results:
        rows = tables.answers(result, like=data)
        assert model.predict(rows).all()
        assert rows.ratio.tolist() == (rows.debt / rows.income).tolist()
        assert set(rows.age - rows.years) == {result.original["age"] - result.original["years"]}
        for change in itertools.chain(*(cf.changes for cf in result.counterfactuals)):
            assert change.derived == (change.feature in FORMULAS)


@pytest.mark.parametrize("as_function", [False, True])
def test_the_easiest_linked_answer_is_within_a_twentieth_of_brute_force(book, as_function):
    data, model, rejected = book
    asked = (lambda rows: model.predict_proba(rows)) if as_function else model
    results = explainer(data, asked).explain_many(rejected, prefer="easiest", count=1)
    free = ["income", "debt", "years"]
    grid = pd.DataFrame(itertools.product(range(1, 13), range(9), range(7)), columns=free)
    for result, (_, row) in zip(results, rejected.iterrows(), strict=True):
        whole = grid.assign(age=row.age + grid.years - row.years, ratio=grid.debt / grid.income)
        efforts = ((grid - row[free]).abs() / [11, 8, 6]).sum(axis=1) / 5
        least = efforts[model.predict(whole)].min()
        assert result.counterfactuals[0].effort == pytest.approx(least, rel=0.05)


def test_trees_keep_the_fast_path(book):
    data, model, rejected = book
    assert explainer(data, model).explain(rejected.iloc[0]).usage.model_calls == 1


def test_a_consequence_is_no_change_and_no_effort_but_is_distance(book):
    data = book[0]
    rule = explainer(data, lambda rows: rows.ratio <= 0.5, fixed=["income"], max_changes=1)
    row = {"income": 8, "debt": 6, "years": 1, "age": 30, "ratio": 0.75}
    best = rule.explain(row, prefer="easiest").counterfactuals[0]
    assert [(c.feature, c.after, c.derived) for c in best.changes] == [
        ("debt", 4, False),
        ("ratio", 0.5, True),
    ]
    assert best.effort == pytest.approx(2 / 8 / 5)
    assert best.distance == pytest.approx((2 / 8 + 0.25 / 8) / 5)


@pytest.mark.parametrize(
    ("rules", "years"),
    [
        ({}, 5),
        ({"ranges": {"age": (None, 34)}}, 5),
        ({"ranges": {"age": (None, 33)}}, None),
        ({"only_decrease": ["age"]}, None),
        ({"fixed": ["age"]}, None),
        ({"allowed": {"age": [35]}}, 6),
        ({"steps": {"age": 5}}, 6),
        ({"checks": ["age - old(age) > 4"]}, 6),
    ],
)
def test_rules_on_a_derived_column_hold(book, rules, years):
    row = {"income": 8, "debt": 6, "years": 1, "age": 30, "ratio": 0.75}
    rule = explainer(book[0], lambda rows: rows.years >= 5, **rules)
    found = rule.explain(row, prefer="easiest", count=1).counterfactuals
    assert [cf.input["years"] for cf in found] == ([years] if years else [])


def test_functions_give_what_formulas_give(book):
    data, model, rejected = book
    functions = {
        "ratio": lambda row: float(row["debt"]) / float(row["income"]),
        "age": lambda rows, old: old.age + rows.years - old.years,
    }
    by_text, by_function = (
        explainer(data, model, derived=derived).explain(rejected.iloc[0], prefer="easiest")
        for derived in (FORMULAS, functions)
    )
    assert tables.answers(by_text).equals(tables.answers(by_function))


def test_a_chain_ends_in_a_category_and_never_divides_by_zero():
    data = pd.DataFrame({"debt": np.arange(100) % 10, "income": np.arange(100) // 10})
    data["ratio"] = data.debt / data.income.clip(lower=1)
    data["band"] = np.where(data.ratio > 2, "high", "low")
    derived = {"band": "'high' if ratio > 2 else 'low'", "ratio": "debt / income"}
    rule = explainer(data, lambda rows: rows.band == "high", derived=derived)
    result = rule.explain({"debt": 2, "income": 1, "ratio": 2.0, "band": "low"}, prefer="easiest")
    assert result.counterfactuals[0].input == {"debt": 3, "income": 1, "ratio": 3.0, "band": "high"}
    assert (tables.answers(result).income > 0).all()


def test_inputs_that_the_model_does_not_read_can_change(book):
    data = book[0]
    model = GradientBoostingClassifier(n_estimators=5, random_state=0)
    model.fit(data[["ratio"]], data.ratio <= 0.5)
    row = {"income": 8, "debt": 5, "years": 1, "age": 30, "ratio": 0.625}
    best = explainer(data, model).explain(row, prefer="easiest").counterfactuals[0]
    assert best.input == row | {"debt": 4, "ratio": 0.5}


def test_a_row_that_disagrees_with_its_formula_is_noted(book):
    data, model, _ = book
    row = {"income": 8, "debt": 6, "years": 1, "age": 30}
    notes = {
        ratio: " ".join(explainer(data, model).explain(row | {"ratio": ratio}).notes)
        for ratio in (0.75, 2.0)
    }
    assert "formula" not in notes[0.75]
    assert "ratio is not what its formula 'debt / income' gives (2, not 0.75)" in notes[2.0]


@pytest.mark.parametrize(
    ("derived", "message"),
    [
        ({"ratio": "dept / income"}, "Did you mean 'debt'"),
        ({"age": "age + 1"}, "circle, from age to age"),
        ({"debt": "ratio * income", "ratio": "debt / income"}, "circle"),
        ({"ratio": "old(debt + 1)"}, r"old\(name\)"),
        ({"ratio": 3}, "text or a function"),
        ({"ratio": "'high'"}, "formula \"'high'\" of 'ratio' failed"),
    ],
)
def test_a_wrong_formula_is_named(book, derived, message):
    data, model, rejected = book
    with pytest.raises(butfor.InputError, match=message):
        explainer(data, model, derived=derived).explain(rejected.iloc[0])
