"""Special codes: numbers that stand for "no record" and the like."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

import butfor
from butfor._tabular.data.special import likely_codes
from tests.tabular.tables import METHODS, PREFERENCES, answers, scoring

CODES = [-7, -8, -9]
RULES = butfor.Constraints(special={"late": CODES})


def bureau():
    """Late payments from 0 to 10, each on 30 rows, and a code on 90 more."""
    late = np.array([*range(11), *CODES] * 30)
    return pd.DataFrame({"late": late, "score": np.random.default_rng(0).integers(40, 95, 420)})


@pytest.mark.parametrize("rules", [RULES, None], ids=["declared", "guessed"])
@pytest.mark.parametrize("as_function", [False, True])
def test_a_code_is_never_advised_though_the_model_loves_it(rules, as_function):
    data = bureau()
    model = RandomForestClassifier(10, random_state=0).fit(
        data, (data.late < 0) | (data.score > 85)
    )
    explained = model.predict_proba if as_function else model
    explainer = butfor.TabularExplainer(explained, data, 1, constraints=rules)
    for prefer, method in [*((each, "auto") for each in PREFERENCES), ("easiest", "tcol")]:
        result = explainer.explain({"late": 2, "score": 50}, prefer=prefer, method=method)
        assert set(answers(result).late) <= set(range(11))
        assert any("late (-9, -8, -7)" in note for note in result.notes) == (rules is None)


@pytest.mark.parametrize("method", METHODS)
def test_a_row_keeps_its_own_code_and_the_model_sees_it(method):
    model = scoring(lambda rows: rows.score - np.where(rows.late == -8, 60, 200))
    explainer = butfor.TabularExplainer(model, bureau(), 1, constraints=RULES)
    assert set(answers(explainer.explain({"late": -8, "score": 50}, method=method)).late) == {-8}


def test_leaving_a_code_is_one_switch_and_codes_stretch_no_range():
    model = scoring(lambda rows: np.where((rows.late >= 0) & (rows.late <= 3), 5, -5))
    explainer = butfor.TabularExplainer(model, bureau(), 1, constraints=RULES)

    def first(late):
        row = {"late": late, "score": 50}
        result = explainer.explain(row, prefer="easiest", effort="percentile")
        return result.counterfactuals[0], str(result)

    left, text = first(-9)
    assert (left.distance, left.effort) == (1 / 2, 0.5)
    assert "Change late from code -9 to " in text
    moved, _ = first(5)
    assert moved.input["late"] == 3
    assert (moved.distance, moved.effort) == pytest.approx((0.2 / 2, 0.2))


def test_a_code_amid_real_values_is_stepped_over():
    data = pd.DataFrame({"hours": np.arange(200)})
    rules = butfor.Constraints(special={"hours": [98, 99]})
    explainer = butfor.TabularExplainer(
        lambda rows: rows.hours >= 98, data, True, constraints=rules
    )
    assert answers(explainer.explain({"hours": 90}, prefer="easiest")).hours[0] == 100


def test_a_code_has_no_direction_so_it_stays_under_a_one_way_rule():
    rules = butfor.Constraints(only_increase=["late"], special={"late": CODES})
    explainer = butfor.TabularExplainer(
        lambda rows: rows.late >= 0, bureau(), True, constraints=rules
    )
    assert explainer.explain({"late": -9, "score": 50}).status == "none_found"


def test_a_level_can_be_special_too():
    data = pd.DataFrame({"job": ["cook", "nurse", "unknown"] * 10})
    rules = butfor.Constraints(special={"job": ["unknown"]})
    explainer = butfor.TabularExplainer(
        lambda rows: rows.job != "cook", data, True, constraints=rules
    )
    assert answers(explainer.explain({"job": "cook"})).job.tolist() == ["nurse"]


def test_an_empty_list_overrules_the_guess_which_the_reason_names():
    def explain(rules):
        explainer = butfor.TabularExplainer(lambda r: r.late < 0, bureau(), True, constraints=rules)
        return explainer.explain({"late": 2, "score": 50}, prefer="easiest")

    assert "special codes, and never advised: late (-9, -8, -7)" in explain(None).reason
    assert answers(explain(butfor.Constraints(special={"late": []}))).late[0] == -1


def test_a_code_that_only_the_row_holds_is_noted_and_widens_nothing():
    data = pd.DataFrame({"late": np.arange(300) % 11})
    explainer = butfor.TabularExplainer(lambda rows: rows.late > -50, data, True)
    result = explainer.explain({"late": -999}, prefer="easiest")
    assert answers(result).late[0] == 0
    assert "looks like a special code" in result.notes[0]


def test_a_minus_sign_that_the_data_never_has_is_noted():
    data = pd.DataFrame({"amount": np.arange(300) * 50, "balance": np.arange(300) % 31 - 10})
    explainer = butfor.TabularExplainer(lambda rows: rows.amount < 5000, data, True)
    (note,) = explainer.explain({"amount": -6250, "balance": -12}).notes
    assert note.startswith("amount is negative, as in no reference row")


def test_a_rules_file_states_codes_also_as_text(tmp_path):
    (tmp_path / "rules.yaml").write_text('special:\n  late: ["-7", -8, -9.0]\n')
    rules = butfor.Constraints.load(tmp_path / "rules.yaml")
    explainer = butfor.TabularExplainer(lambda r: r.late < 0, bureau(), True, constraints=rules)
    assert explainer.explain({"late": 2, "score": 50}).status == "none_found"


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        ({"special": {"lates": [-9]}}, "'lates' is not in the data. Did you mean 'late'"),
        ({"special": {"late": ["none"]}}, "holds numbers"),
        ({"special": {"late": [-9]}, "allowed": {"late": [-9, 0]}}, "both allowed and special"),
    ],
)
def test_unusable_codes_are_refused_by_name(rules, words):
    with pytest.raises(butfor.InputError, match=words):
        butfor.TabularExplainer(np.sum, bureau(), constraints=butfor.Constraints(**rules))


def test_one_call_may_repeat_the_codes_but_not_change_them():
    explainer, row = butfor.TabularExplainer(lambda r: r.late < 1, bureau(), True), [2, 50]
    assert explainer.explain(row, constraints=RULES).status == "found"
    with pytest.raises(butfor.InputError, match="special describes the table"):
        explainer.explain(row, constraints=butfor.Constraints(special={"late": [0]}))


@pytest.mark.parametrize(
    ("name", "real", "codes"),
    [
        ("x", lambda r: r.poisson(2, 900), [-9, -8, -7]),
        ("x", lambda r: r.poisson(0.4, 900), [96, 98]),
        ("x", lambda r: r.integers(0, 27, 900), [999]),
        ("x", lambda r: r.random(900), [-1]),
        ("x", lambda r: r.normal(0, 3, 900), [-999]),
        ("x", lambda r: r.integers(1, 6, 900), [8, 9]),
        ("x", lambda r: -r.integers(0, 17_000, 900), [365_243]),
        ("x", lambda r: r.integers(300, 850, 900), [9001, 9002]),
        ("inquiries", lambda r: r.poisson(1, 900), [-1]),
        ("credit_score", lambda r: r.integers(300, 850, 900), [0]),
    ],
)
def test_the_codes_that_people_use_are_found(name, real, codes):
    values = np.append(real(np.random.default_rng(0)), np.resize(codes, 60)).astype(float)
    assert list(likely_codes(values, name)) == codes


@pytest.mark.parametrize(
    "real",
    [
        lambda r: r.negative_binomial(0.3, 0.1, 500),
        lambda r: (r.pareto(1, 500) * 3).round(),
        lambda r: r.normal(20, 10, 500).round(),
        lambda r: r.integers(-3, 100, 500),
        lambda r: r.choice([-1, 0, 1], 500),
        lambda r: r.choice([9, 19, 29, 49, 99, 199, 999], 500),
        lambda r: r.choice([3, 6, 12, 24, 36, 360], 500),
        lambda r: np.where(r.random(500) < 0.8, 0, r.lognormal(7, 1, 500).round()),
        lambda r: np.append(r.lognormal(7, 1, 500).round(), [-500, -100] * 5),
    ],
)
def test_ordinary_quantities_have_no_codes(real):
    for seed in range(10):
        assert likely_codes(real(np.random.default_rng(seed)).astype(float), "x") == ()
