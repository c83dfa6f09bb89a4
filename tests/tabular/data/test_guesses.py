"""What butfor guesses about columns and levels, and that its results say so."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

import butfor
from butfor._core.protected import names_protected
from butfor._tabular.data.declared import Declared
from butfor._tabular.data.schema import Schema
from tests.tabular.tables import METHODS, answers, changed, pipeline, scoring, uniform

JOBS = np.random.default_rng(0).choice(["clerk", "cook", "nurse", "self_employed"], 400)


def said(result):
    return " ".join(result.notes)


def groups(data):
    return {f.name: set(f.columns) for f in Schema(data, data, Declared()).features if f.one_hot}


def dummies(**options):
    return pd.get_dummies(uniform(["x"]).assign(job=JOBS), **options)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dtype", [bool, "uint8", float, "category"])
def test_undeclared_dummies_switch_as_one_and_are_worded_by_level(dtype, method):
    data = dummies().sample(frac=1, axis=1, random_state=0)
    data = data.astype({name: dtype for name in data if name != "x"})
    explainer = butfor.TabularExplainer(
        scoring(lambda rows: rows.job_nurse.astype(bool) - 0.5), data, 1
    )
    result = explainer.explain(data[JOBS == "cook"][:1], method=method)
    assert (answers(result).filter(like="job").sum(axis=1) == 1).all()
    assert "job from cook to nurse" in str(result)
    assert "dummies of one category: job (" in said(result)


def test_the_dropped_level_is_reached_and_not_called_missing():
    data = dummies(drop_first=True)
    model = scoring(lambda rows: 0.5 - rows.filter(like="job").sum(axis=1))
    result = butfor.TabularExplainer(model, data, 1).explain(data[JOBS == "cook"][:1])
    assert not answers(result).filter(like="job").any(axis=None)
    assert "(missing)" not in str(result)


def test_dummies_are_found_without_a_prefix_when_rare_and_beside_a_flag():
    levels = set(JOBS)
    assert list(groups(dummies(prefix="", prefix_sep="")).values()) == [levels]
    flagged = dummies().assign(job_changed=np.arange(400) % 2)
    assert groups(flagged) == {"job": {f"job_{level}" for level in levels}}
    rare = pd.get_dummies(pd.DataFrame({"plan": ["a"] * 394 + ["b", "c"] * 3}), drop_first=True)
    assert groups(rare) == {"plan": {"plan_b", "plan_c"}}


@pytest.mark.parametrize("share", [0.01, 0.05, 0.5])
def test_unrelated_flags_are_no_group(share):
    names = ["has_pool", "has_lift", "has_garden", "smoker", "insured", "owner"]
    for seed in range(10):
        flags = np.random.default_rng(seed).random((300, 6)) < share
        assert groups(pd.DataFrame(flags, columns=names)) == {}


@pytest.mark.parametrize(
    ("rules", "own", "reached"),
    [
        ({"fixed": ["job_nurse"]}, "cook", {"clerk"}),
        ({"fixed": ["job_cook"]}, "cook", set()),
        ({"only_decrease": ["job_clerk"]}, "cook", {"nurse"}),
        ({"only_increase": ["job_cook"]}, "cook", set()),
        ({"ranges": {"job_nurse": (0, 0)}}, "cook", {"clerk"}),
        ({"allowed": {"job": ["Nurse"]}}, "cook", {"nurse"}),
        ({"fixed": ["job"]}, "cook", set()),
    ],
)
def test_a_rule_may_name_a_guessed_group_or_one_of_its_columns(rules, own, reached):
    data = dummies()
    explainer = butfor.TabularExplainer(lambda rows: rows.job_nurse | rows.job_clerk, data, True)
    result = explainer.explain(data[own == JOBS][:1], constraints=butfor.Constraints(**rules))
    assert {cf.changes[0].after[4:] for cf in result.counterfactuals} == reached


def test_a_guessed_group_can_be_undone_and_does_not_refuse_a_row_that_defies_it():
    data = dummies()
    both = data[JOBS == "cook"].iloc[0].to_dict() | {"job_nurse": True, "x": 1.0}
    model = scoring(lambda rows: rows.x - 200 + 150 * (rows.job_nurse & rows.job_cook))
    result = butfor.TabularExplainer(model, data, 1).explain(both)
    assert set(map(changed, result.counterfactuals)) == {frozenset("x")}
    assert "job is 'job_cook + job_nurse', as in no reference row" in said(result)
    apart = butfor.Constraints(one_hot={"job": []})
    result = butfor.TabularExplainer(model, data, 1, constraints=apart).explain(
        both | {"job_nurse": False, "x": 90.0}
    )
    assert (changed(result.counterfactuals[0]), result.notes) == ({"job_nurse"}, ())


def test_zip_codes_are_categories_unless_given_a_range():
    data = uniform(["x"]).assign(zip=[10_001, 60_601, 94_105, 94_107] * 100)
    model, row = scoring(lambda rows: (rows.zip - 36_000) / 1000), {"x": 1.0, "zip": 10_001}
    result = butfor.TabularExplainer(model, data, 1).explain(row, prefer="easiest")
    assert set(answers(result).zip) <= set(data.zip)
    assert "Change zip from 10001 to " in str(result)
    assert "Taken as categories, by their names: zip." in said(result)
    ranged = butfor.Constraints(ranges={"zip": (0, 99_999)})
    explainer = butfor.TabularExplainer(model, data, 1, constraints=ranged)
    assert answers(explainer.explain(row, prefer="easiest")).zip[0] < 37_000


@pytest.mark.parametrize(
    ("names", "values", "kinds"),
    [
        ("SK_ID_CURR ssn home_phone", 100_000 + 7 * np.arange(400), {"identifier"}),
        ("application_date created_ts", 45_000 + np.arange(400) % 90, {"date"}),
        ("branch_no store_number census_tract purpose", [3, 11, 40, 52] * 100, {"code"}),
        ("days_id_publish spent_by_phone paid_to_date", 100_000 + 7 * np.arange(400), set()),
        ("number_of_branches years_in_occupation", [3, 11, 40, 52] * 100, set()),
    ],
)
def test_a_name_tells_identifiers_dates_and_codes_from_quantities(names, values, kinds):
    for name in names.split():
        data = pd.DataFrame({name: values})
        assert {guess.kind for guess in Schema(data, data, Declared()).guesses} == kinds, name


def test_dummies_that_cannot_switch_as_one_are_named():
    gaps = dummies(dtype=float).mask(pd.Series(np.arange(400) < 5), axis=0)
    words = dummies().drop(columns="x").map({True: "Y", False: "N"}.get).assign(x=gaps.x)
    for data in (gaps, words):
        result = butfor.TabularExplainer(lambda rows: rows.x > 50, data, True).explain(data[9:10])
        assert "may set two at once: job (job_clerk, job_cook" in said(result)


def test_a_level_is_matched_however_unicode_writes_it():
    data = pd.DataFrame({"job": ["caf\u00e9", "shop"] * 10})
    explainer = butfor.TabularExplainer(lambda rows: rows.job == "caf\u00e9", data, True)
    assert explainer.explain({"job": "cafe\u0301"}).status == "nothing_to_explain"


def test_an_index_that_measures_something_is_not_frozen():
    data = pd.DataFrame({"credit_index": np.random.default_rng(0).integers(300, 900, 400)})
    explainer = butfor.TabularExplainer(lambda rows: rows.credit_index > 700, data, True)
    result = explainer.explain([650])
    assert answers(result).credit_index.min() > 700
    assert "quantities, not identifiers: credit_index" in said(result)


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (np.arange(400), "Frozen as identifiers: held"),
        (pd.date_range("2020-01-01", periods=400), "Frozen as dates: held"),
        ([f"{n}.50" for n in range(399)] + [" "], "numbers are stored as text: held"),
        ([str(7 * n) for n in range(400)], "numbers are stored as text: held"),
        ([202311, 202312, 202401, 202402] * 100, "Frozen as dates: held"),
        (["2023Q4", "2024Q1"] * 200, "Frozen as dates: held"),
    ],
)
def test_a_frozen_column_is_named_in_the_notes_and_in_the_reason_for_finding_none(values, words):
    data = uniform(["x"]).assign(held=values)
    explainer = butfor.TabularExplainer(lambda rows: rows.held != data.held[0], data, True)
    result = explainer.explain(data[:1])
    assert result.status == "none_found"
    assert words in result.reason
    assert words in said(result)


@pytest.mark.parametrize("typed", ["OWN", " own ", "Own\u00a0"])
def test_a_level_in_another_case_gets_the_levels_own_result(bank, typed):
    model = pipeline(handle_unknown="ignore").fit(bank.data, bank.labels)
    explainer = butfor.TabularExplainer(model, bank.data, "good")
    rows = bank.rejected[:3].assign(housing="own")
    results = explainer.explain_many(rows.assign(housing=typed))
    for result, clean in zip(results, explainer.explain_many(rows), strict=True):
        assert (result.score, result.counterfactuals) == (clean.score, clean.counterfactuals)
        assert f"Read housing {typed!r} as 'own'" in said(result)


def test_two_spellings_in_the_data_are_one_level_unless_a_rule_lists_both():
    data = pd.DataFrame({"home": ["Own"] * 20 + ["own "] * 2 + ["Rent"] * 20})

    def explain(model, **rules):
        explainer = butfor.TabularExplainer(
            model, data, True, constraints=butfor.Constraints(**rules)
        )
        return explainer.explain({"home": "own "})

    respelling = explain(lambda rows: rows.home == "Own")
    assert respelling.status == "none_found"
    assert "'own ' as 'Own'" in respelling.reason
    assert (
        explain(lambda rows: rows.home == "Own", allowed={"home": ["Own", "own "]}).status
        == "found"
    )


def test_labels_in_another_case_count_for_their_class(bank):
    messy = bank.labels.mask(bank.labels.index % 3 == 0, bank.labels.str.title())
    for model in (bank.model, bank.model.predict_proba):
        clean, result = (
            butfor.TabularExplainer(model, bank.data, "good", labels=labels).explain(
                bank.rejected[:1], prefer="similar_cases"
            )
            for labels in (bank.labels, messy)
        )
        assert result.counterfactuals == clean.counterfactuals
        assert "'Good' as 'good'" in said(result)


@pytest.mark.parametrize(
    "check",
    ['home != "Own"', 'not "OWN" == home', 'home in ["Rent", "free "]', 'home not in ("Own")'],
)
def test_a_check_names_levels_as_allowed_does(check):
    data = pd.DataFrame({"home": ["own", "rent", "free"] * 10})
    explainer = butfor.TabularExplainer(lambda rows: rows.home != "rent", data, True)
    result = explainer.explain({"home": "rent"}, constraints=butfor.Constraints(checks=[check]))
    assert answers(result).home.tolist() == ["free"]


@pytest.mark.parametrize(
    ("check", "words"),
    [('housing != "owned"', "no value 'owned'. Did you mean 'own'"), ('age != "30"', "numbers")],
)
def test_a_check_that_could_never_bite_is_refused(bank, check, words):
    with pytest.raises(butfor.InputError, match=words):
        bank.explainer.explain(bank.rejected[:1], constraints=butfor.Constraints(checks=[check]))


def test_a_level_that_the_data_lacks_and_a_row_of_totals_are_noted():
    data = uniform(["x", "y"]).assign(job=JOBS)
    model = scoring(lambda rows: rows.x - 50)
    explainer = butfor.TabularExplainer(model, data, 1)
    assert explainer.explain(data[:1]).notes == ()
    assert "job is 'pilot', as in no reference row" in said(explainer.explain([1, 1, "pilot"]))
    assert "row of totals" in said(explainer.explain([1, 1, "Total"]))
    summed = pd.concat([data, data[["x", "y"]].sum().to_frame().T])
    assert "row of totals" in said(butfor.TabularExplainer(model, summed, 1).explain(data[:1]))


@pytest.mark.parametrize(
    ("rules", "is_noted"),
    [({}, True), ({"only_increase": ["age"]}, False), ({"costs": {"age": 2}}, False)],
)
def test_advice_on_a_protected_column_without_a_rule_carries_a_note(rules, is_noted):
    data = uniform(["age", "sex"])
    explainer = butfor.TabularExplainer(lambda rows: rows.age > 50, data, True)
    result = explainer.explain([20, 1], constraints=butfor.Constraints(**rules))
    assert ("This advice changes age, which" in said(result)) == is_noted
    assert explainer.explain([70, 1]).notes == ()


def test_protected_names_are_told_from_their_lookalikes():
    protected = (
        "age AGE Age_group person_age CustomerAge age_in_years sex CODE_GENDER is_female race "
        "applicant_race_1 ethnicity marital-status native-country personal_status DAYS_BIRTH "
        "religion SeniorCitizen dependents foreign_worker single afam is_black nonwhite"
    )
    others = (
        "mortgage usage account_age AccountAgeDays age_of_car vehicle_age wage average coverage "
        "percentage stage essex trace grace_period race_distance personal_loan senior_debt "
        "foreign_currency autopay_disabled avg_age_of_accounts agent language "
        "single_family blacklist"
    )
    assert [name for name in protected.split() if not names_protected(name)] == []
    assert [name for name in others.split() if names_protected(name)] == []


@pytest.mark.parametrize("name", ["adult", "german", "phoneme", "telco", "titanic", "water"])
def test_public_tables_draw_no_false_guess_and_their_dummies_are_found(shared_data, name):
    data = pd.read_csv(shared_data / "tables" / f"{name}.csv")[:5000]
    assert {g.kind for g in Schema(data, data, Declared()).guesses} <= {"identifier", "text"}
    text = [name for name in data.select_dtypes(exclude="number") if 2 < data[name].nunique() < 30]
    found = groups(pd.get_dummies(data, columns=text, drop_first=True))
    assert {name: len(group) for name, group in found.items()} == {
        name: data[name].nunique() - 1 for name in text
    }


def test_a_guess_leaves_the_fingerprint_that_saved_runs_hold(tmp_path):
    data = dummies().assign(late=[0, 1, 2, 3, -9] * 80, zip=[10_001, 60_601] * 200)
    model = RandomForestClassifier(3, random_state=0).fit(data, data.x > 50)
    butfor.TabularExplainer(model, data, True).explain_many(data[:1], out=tmp_path / "run.jsonl")
    released = "bf5d4844ba0a57cd301ea1ea"  # What the first release wrote for this table.
    assert released in (tmp_path / "run.jsonl").read_text()
