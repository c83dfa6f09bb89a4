import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

import butfor
from butfor import Constraints
from tests.tabular.tables import METHODS, PREFERENCES, answers, changed, scoring, uniform

both_methods = pytest.mark.parametrize("method", METHODS)
DATA = uniform("ab")
SUM = scoring(lambda rows: (rows.a + rows.b - 100) / 10)


def explain(model, data, rules, row, **options):
    return butfor.TabularExplainer(model, data, 1, constraints=rules).explain(row, **options)


@both_methods
@pytest.mark.parametrize("prefer", PREFERENCES)
def test_a_fixed_value_is_identical_in_every_answer(prefer, method):
    row = {"a": 12.3456789, "b": 5.0}
    result = explain(SUM, DATA, Constraints(fixed=["a"]), row, prefer=prefer, method=method)
    assert set(answers(result).a) == {12.3456789}


@both_methods
@pytest.mark.parametrize("prefer", PREFERENCES)
def test_a_value_outside_its_range_stays_or_moves_into_it(prefer, method):
    rules = Constraints(ranges={"a": (50, 60)})
    values = answers(explain(SUM, DATA, rules, {"a": 20, "b": 55}, prefer=prefer, method=method)).a
    assert ((values == 20) | values.between(50, 60)).all()


def test_a_range_may_reach_beyond_the_data():
    rules = Constraints(fixed=["b"], ranges={"a": (None, 500)})
    found = answers(explain(SUM, DATA, rules, {"a": 20, "b": -200}, prefer="easiest"))
    assert 300 < found.a[0] < 310


@both_methods
@pytest.mark.parametrize("by_dtype", [False, True])
def test_an_ordered_category_that_may_only_rise_is_never_lowered(by_dtype, method):
    order = ["school", "bachelor", "master", "doctor"]
    data = DATA.assign(degree=pd.Categorical(order * 100, order, ordered=True))
    data = data if by_dtype else data.astype({"degree": str})
    ranks = dict(zip(order, range(4), strict=True))
    model = scoring(lambda rows: rows.a / 10 - 2 * rows.degree.map(ranks).astype(int) - 2)
    rules = Constraints(only_increase=["degree"], ordered={} if by_dtype else {"degree": order})
    for prefer in PREFERENCES:
        row = {"a": 30, "b": 1, "degree": "master"}
        result = explain(model, data, rules, row, prefer=prefer, method=method)
        assert set(answers(result).degree) <= {"master", "doctor"}


@both_methods
@pytest.mark.parametrize("as_function", [False, True])
def test_a_one_hot_group_switches_as_one_change(as_function, method):
    jobs = pd.get_dummies(
        pd.Series(["clerk", "cook", "nurse", "cook"] * 100), prefix="job", dtype=int
    )
    data = pd.concat([DATA, jobs], axis=1)
    forest = RandomForestClassifier(15, random_state=0).fit(
        data, (data.job_nurse == 1) | (data.a > 90)
    )
    model = (lambda rows: forest.predict_proba(rows)) if as_function else forest
    row = {"a": 10.0, "b": 10.0, "job_clerk": 1, "job_cook": 0, "job_nurse": 0}
    rules = Constraints(one_hot=[list(jobs)], max_changes=1, fixed=["a"])
    result = explain(model, data, rules, row, method=method)
    assert answers(result)[list(jobs)].to_numpy().tolist() == [[0, 0, 1]]
    assert result.counterfactuals[0].changes == (
        butfor.FeatureChange("job", "job_clerk", "job_nurse"),
    )


@both_methods
@pytest.mark.parametrize(
    "check",
    [
        "a <= b",
        "not (`a` - b > 0 or a in [-1, -2])",
        lambda rows: rows.a <= rows.b,
        lambda row: True if row["a"] <= row["b"] else False,  # noqa: SIM210
    ],
)
def test_a_check_across_columns_holds(check, method):
    forest = RandomForestClassifier(10, random_state=0).fit(DATA, (DATA.a > 60) * 1)
    for model in (forest, scoring(lambda rows: rows.a - 60)):
        found = answers(
            explain(model, DATA, Constraints(checks=check), {"a": 10, "b": 30}, method=method)
        )
        assert ((found.a > 55) & (found.a <= found.b)).all()


@pytest.mark.parametrize("prefer", ["balanced", "few_changes", "easiest"])
@pytest.mark.parametrize(("dear", "cheap"), ["ab", "ba"])
def test_the_cheap_feature_moves(dear, cheap, prefer):
    result = explain(SUM, DATA, Constraints(costs={dear: 100}), {"a": 40, "b": 40}, prefer=prefer)
    assert changed(result.counterfactuals[0]) == {cheap}


@both_methods
def test_steps_and_allowed_numbers_are_kept(method):
    rules = Constraints(steps={"a": 2.5}, allowed={"b": [12, 24, 36]})
    for prefer in PREFERENCES:
        found = answers(
            explain(SUM, DATA, rules, {"a": 30.1, "b": 20}, method=method, prefer=prefer)
        )
        assert set(found.a) <= {round(30.1 + 2.5 * steps, 1) for steps in range(-40, 40)}
        assert set(found.b) <= {12, 20, 24, 36}


def test_rules_can_differ_by_row_and_add_up():
    def rules(row):
        return Constraints(ranges={"a": (None, row["a"] + 10)})

    explainer = butfor.TabularExplainer(SUM, DATA, 1, constraints=rules)
    rows = [{"a": 45, "b": 50}, {"a": 20, "b": 50}, {"a": 65, "b": 30}]
    results = explainer.explain_many(rows, constraints=Constraints(fixed=["b"]))
    assert [result.status for result in results] == ["found", "none_found", "found"]
    assert [answers(results[i]).a.max() <= rows[i]["a"] + 10 for i in (0, 2)] == [True, True]


@both_methods
def test_a_row_whose_only_useful_feature_is_fixed_says_so_in_its_place(method):
    data = DATA.assign(kind=["x", "y"] * 200)
    model = scoring(lambda rows: np.where(rows.kind == "x", rows.a, rows.b) - 50)
    rows = [{"a": 10, "b": 10, "kind": kind} for kind in "xyx"]
    explainer = butfor.TabularExplainer(model, data, 1, constraints=Constraints(["b", "kind"]))
    results = explainer.explain_many(rows, method=method)
    assert [result.status for result in results] == ["found", "none_found", "found"]
    assert "b, kind cannot change" in results[1].reason
    assert results[1].usage.samples < 5000


def test_a_rules_file_may_quote_its_numbers(tmp_path):
    path = tmp_path / "rules.json"
    path.write_text('{"max_changes": "1", "steps": {"a": "5"}, "ranges": {"b": ["0", "1e1"]}}')
    result = explain(SUM, DATA, Constraints.load(path), {"a": 41, "b": 41}, prefer="easiest")
    assert answers(result).to_numpy().tolist() == [[61, 41]]


def test_with_everything_fixed_nothing_is_found():
    result = explain(SUM, DATA, Constraints(fixed=["a", "b"]), {"a": 1, "b": 1})
    assert (result.status, result.ending) == ("none_found", "nothing_free")


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        ({"fixed": ["Age"]}, "'Age' is not in the data. Did you mean 'age'"),
        ({"costs": {"incme": 2}}, "Did you mean 'income'"),
        ({"checks": ["amont < income"]}, "Did you mean 'amount'"),
        ({"one_hot": {"g": ["insurd", "age"]}}, "Did you mean 'insured'"),
        ({"one_hot": {"g": ["insured", "age"]}}, "not one-hot"),
        ({"allowed": {"housing": ["owned"]}}, "no value 'owned'. Did you mean 'own'"),
        ({"only_increase": ["age"], "only_decrease": ["age"]}, "only_increase and only_decrease"),
        ({"fixed": ["age"], "ranges": {"age": (1, 2)}}, "'age' is in both fixed and ranges"),
        ({"ranges": {"age": (60, 50)}}, "Swap its ends"),
        ({"ranges": {"age": (20.2, 20.8)}}, "no value that 'age' can take"),
        ({"ranges": {"age": (20, 30)}, "allowed": {"age": [40]}}, "ranges and allowed"),
        ({"only_increase": ["job"]}, "needs an order"),
        ({"ordered": {"job": ["cook"]}}, "lacks 'clerk'"),
        ({"steps": {"age": 0.5}}, "holds integers"),
        ({"steps": {"job": 1}}, "steps are for numbers"),
        ({"costs": {"age": 0}}, "above 0"),
        ({"max_changes": 0}, "greater than or equal to 1"),
        ({"checks": ["age.real > 1"]}, "Cannot read the expression"),
        ({"checks": ["open(job) > 1"]}, "Cannot read the expression"),
    ],
)
def test_bad_rules_are_an_error_that_names_them(bank, rules, words):
    with pytest.raises(butfor.InputError, match=words):
        butfor.TabularExplainer(bank.model, bank.data, "good", constraints=Constraints(**rules))
