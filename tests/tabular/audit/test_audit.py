import json

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import butfor
from tests.tabular.audit.lender import CUTOFF, applicants, barring, explainer_for, fair, harsh

ROWS = applicants(300)
WITH_SEX = ("income", "age", "housing", "sex")


@pytest.fixture(scope="module")
def plain():
    return explainer_for(fair)


@pytest.fixture(scope="module")
def barred():
    rows = applicants(900)
    return rows, explainer_for(barring).audit(rows, by=["sex", "age"], bands={"age": [30, 50]})


def gap_in(audit, measure):
    return next(gap for gap in audit.gaps if gap.measure == measure)


def test_each_groups_figures_are_those_of_the_rule(plain):
    audit = plain.audit(ROWS, by="sex", actions=0)
    for group, (name, rows) in zip(audit.groups, ROWS.groupby("sex"), strict=True):
        efforts = (CUTOFF - rows.income[~fair(rows)]) / 99
        assert (group.name, group.rows, group.rejected) == (name, len(rows), len(efforts))
        assert group.effort == pytest.approx(efforts.mean())
        assert group.quantiles[2] == pytest.approx(efforts.quantile(0.5, interpolation="lower"))
        assert list(group.curve) == [(efforts <= step).sum() for step in audit.efforts]
    women, men = audit.groups
    assert abs(gap_in(audit, "effort").difference) == pytest.approx(abs(women.effort - men.effort))
    assert not any(gap.significant for gap in audit.gaps)
    assert audit.findings[0].startswith("No gap beyond chance was found")
    assert not audit.subgroups
    assert not audit.dependence[0].is_read


def test_a_rule_that_reads_sex_shows_as_a_gap_and_as_dependence():
    audit = explainer_for(harsh, WITH_SEX).audit(ROWS, by=["sex"], actions=0)
    gap = gap_in(audit, "effort")
    assert (gap.groups, gap.significant) == (("F", "M"), True)
    assert gap.low < 10 / 99 < gap.high  # Rejected women lack 40.5 on average, and men 30.5.
    between, (sex,) = ROWS.income.between(CUTOFF, CUTOFF + 19), audit.dependence
    assert list(sex.would_be_accepted) == list(ROWS.index[between & (ROWS.sex == "F")])
    assert list(sex.would_be_rejected) == list(ROWS.index[between & (ROWS.sex == "M")])
    assert sex.rate == between.mean()


def test_a_column_that_the_model_reads_under_another_name_is_not_called_unread():
    def coded(rows):
        return rows.assign(woman=(rows.sex == "F").astype(int))

    data, rows = coded(applicants())[["income", "woman"]], coded(ROWS[:100])
    explainer = butfor.TabularExplainer(lambda r: r.income >= 60 + 20 * r.woman, data, True)
    audit = explainer.audit(rows, by="sex", actions=0)
    (sex,) = audit.dependence
    assert (sex.label, sex.count) == ("sex (read as woman)", rows.income.between(60, 79).sum())


def test_recourse_by_changing_ones_group_is_pointed_out():
    explainer = butfor.TabularExplainer(lambda r: r.team == "a", ROWS[["income", "team"]], True)
    notes = explainer.audit(ROWS[:30], by="team", actions=0).notes
    count = sum(ROWS.team[:30] != "a")
    assert any(f"For {count} rows, the recourse is to change team" in note for note in notes)


def test_people_without_recourse_stay_in_the_comparison():
    """Those with recourse are alike in both groups."""
    income = [*range(30, 47), *[40] * 13, *range(30, 47), *range(32, 45)]
    rows = applicants(60).assign(income=income, housing="rent", sex=["F"] * 30 + ["M"] * 30)
    rows["age"] = [40] * 17 + [25] * 13 + [40] * 30
    audit = explainer_for(barring).audit(rows, by="sex", actions=0)
    women, men = audit.groups
    assert (women.no_recourse, men.no_recourse) == (13, 0)
    assert women.effort > 1.25 * men.effort
    assert women.quantiles[-1] is None
    assert women.curve[-1] <= 17
    gap = gap_in(audit, "no_recourse")
    assert (gap.groups, gap.difference, gap.significant) == (("F", "M"), 13 / 30, True)


def test_a_tree_proves_what_a_function_only_fails_to_find():
    rows = applicants(200)[["income", "age"]]

    def rule(rows):
        return fair(rows) & (rows.age >= 30)

    tree, young = DecisionTreeClassifier(random_state=0).fit(rows, rule(rows)), sum(rows.age < 30)
    rules = butfor.Constraints(fixed=["age"])
    explainer = butfor.TabularExplainer(tree, rows, True, constraints=rules)
    (proved,) = explainer.audit(rows, actions=0).groups
    assert (proved.impossible, proved.not_found) == (young, 0)
    rows = rows.assign(income=rows.income + np.random.default_rng(0).random(200))
    explainer = butfor.TabularExplainer(rule, rows, True, constraints=rules)
    (unproved,) = explainer.audit(rows, actions=0).groups
    assert (unproved.impossible, unproved.not_found) == (0, young)


def test_groups_are_crossed_and_banded(barred):
    rows, audit = barred
    assert [group.name for group in audit.groups] == [
        (sex, band) for sex in "FM" for band in ("under 30", "30 to 49", "50 or more")
    ]
    assert audit.groups[1].rows == len(rows.query("sex == 'F' and 30 <= age < 50"))
    assert len(audit.gaps) == 3 * 15
    assert all(gap.significant == (gap.low > 0) for gap in audit.gaps)


def test_the_subgroup_without_recourse_is_named_and_confirmed_on_other_rows(barred):
    rows, audit = barred
    (found,) = (each for each in audit.subgroups if each.gap.measure == "no_recourse")
    assert found.text == "age under 30 and housing = rent"
    assert list(found.people) == list(rows.query("age < 30 and housing == 'rent'").index)
    assert found.figures == (1, 0)
    assert 0.3 < found.confirmed_on / len(found.people) < 0.7


def test_the_subgroup_with_the_widest_gap_is_found(plain):
    rows = applicants(1200).assign(income=lambda rows: 30 + rows.income // 4)
    rows.loc[(rows.sex == "F") & (rows.team == "b"), "income"] -= 15
    (found,) = plain.audit(rows, by="sex", actions=0).subgroups
    assert (found.text, found.gap.groups) == ("team = b", ("F", "M"))
    assert found.gap.low < 15 / 99 < found.gap.high


def test_an_audit_is_stored_and_loads_whole(barred, tmp_path):
    _, audit = barred
    audit.save(tmp_path / "a.json")
    loaded = butfor.Audit.load(tmp_path / "a.json")
    assert loaded == audit
    assert (str(loaded), loaded.to_html()) == (str(audit), audit.to_html())
    with pytest.raises(butfor.InputError, match="lacks the rules"):
        loaded.actions[0].apply(ROWS)


@pytest.mark.parametrize(
    "values",
    [
        [True, False],
        [1.5, None],
        list(pd.to_datetime(["2024-01-01", "2025-01-01"])),
        pd.cut([1, 9], [0, 5, 10]),
        ["everyone else", ""],
    ],
    ids=["booleans", "missing", "dates", "intervals", "text"],
)
def test_any_kind_of_value_names_a_group_and_survives_the_file(plain, tmp_path, values):
    rows = ROWS[:20].assign(kind=pd.Series(values).repeat(10).reset_index(drop=True))
    audit = plain.audit(rows, by="kind", actions=0)
    assert [(group.rows, group.is_small) for group in audit.groups] == [(10, True)] * 2
    audit.save(tmp_path / "a.json")
    assert butfor.Audit.load(tmp_path / "a.json") == audit


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is no audit"),
        ('{"format": 1}', "is no audit"),
        ('{"audit_format": 1}', "findings"),
        ('{"audit_format": 99}', "Upgrade"),
    ],
)
def test_another_file_is_no_audit(tmp_path, text, message):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(butfor.InputError, match=message):
        butfor.Audit.load(tmp_path / "a.json")


def test_the_order_of_the_rows_changes_no_finding(plain):
    one, two = (plain.audit(rows, by="team") for rows in (ROWS[:90], ROWS[:90][::-1]))
    assert one.findings == two.findings
    assert list(map(str, one.actions)) == list(map(str, two.actions))


def test_an_audit_resumes_and_is_the_same_on_workers(plain, tmp_path):
    rows, out = ROWS[:60], tmp_path / "run.jsonl"
    whole = plain.audit(rows, by="sex", out=out)
    lines = out.read_text().splitlines(keepends=True)
    out.write_text("".join(lines[:25]) + lines[25][:40])
    assert plain.audit(rows, by="sex", out=out) == whole
    assert out.read_text().splitlines(keepends=True)[:25] == lines[:25]
    assert [json.loads(line)["position"] for line in out.read_text().splitlines()] == [*range(60)]
    assert plain.audit(rows, by="sex", workers=2) == whole


def test_a_failed_row_is_counted_and_compared_nowhere(plain):
    rows = ROWS[:40].astype({"income": object})
    rows.loc[3, "income"] = "plenty"
    audit = plain.audit(rows, by="sex")
    assert sum(group.rows for group in audit.groups) == 39
    assert audit.to_frame().standing[3] == "failed"
    assert any("1 row that failed" in note and "plenty" in note for note in audit.notes)
    assert "1 failed" in audit.to_html()


@pytest.mark.parametrize("rule", [lambda rows: rows.income >= 0, lambda rows: rows.age > 68])
def test_an_audit_stands_where_all_are_accepted_or_none_has_recourse(rule):
    rows = ROWS[:30].assign(age=30)
    data = applicants()[["income", "age"]].assign(income=lambda rows: rows.income - 1)
    explainer = butfor.TabularExplainer(rule, data, True, constraints=butfor.Constraints(["age"]))
    audit = explainer.audit(rows, by="sex")
    assert not any(gap.significant for gap in audit.gaps)
    assert not audit.actions
    assert "recourse" in audit.findings[0]
    assert audit.findings[0] in audit.to_html()


def test_an_empty_group_is_named(plain):
    rows = ROWS[:40].assign(sex=pd.Categorical(ROWS.sex[:40], ["F", "M", "X"]))
    notes = plain.audit(rows, by=["sex", "age"], bands={"age": [18, 45]}, actions=0).notes
    assert "No row has sex = X. An empty group is not compared." in notes
    assert "No row has age under 18. An empty group is not compared." in notes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "Sex"}, "Did you mean 'sex'"),
        ({"by": "name"}, "'name' has 1,000 different values"),
        ({"by": "nothing"}, "empty in every row"),
        ({"by": ["town", "team"]}, "makes 120 groups"),
        ({"by": "sex", "bands": {"age": [30]}}, "not in by"),
        ({"by": "sex", "bands": {"sex": [30]}}, "need quantities"),
        ({"by": "age", "bands": {"age": "young"}}, "must be the numbers"),
        ({"by": {"sex"}}, "names of columns"),
        ({"actions": 11}, "actions"),
        ({"seeed": 1}, "Did you mean 'seed'"),
        ({"out": "audit.html"}, "to_html"),
    ],
)
def test_bad_options_are_refused_before_any_row_is_explained(plain, options, message):
    rows = applicants(1000).assign(name=lambda r: "p" + r.index.astype(str), nothing=None)
    rows["town"] = "t" + (rows.index % 40).astype(str)
    seen = []
    with butfor.on_progress(seen.append), pytest.raises(butfor.InputError, match=message):
        plain.audit(rows, **options)
    assert not seen
