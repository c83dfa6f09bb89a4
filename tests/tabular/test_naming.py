"""Identifiers and the glossary, from the explainer to what people read."""

import datetime as dt
import json

import numpy as np
import pandas as pd
import pytest

import butfor
from tests.tabular import tables

DATA = pd.DataFrame({"income": np.arange(100) * 1000, "housing": ["rent", "own"] * 50})
ROW = {"income": 40_000, "housing": "rent"}
MODEL = tables.scoring(lambda rows: (rows.income - 49_500) / 10_000 + 2 * (rows.housing == "own"))
GLOSSARY = """\
[classes]
0 = "declined"
1 = "approved"

[columns.Income]
label = "yearly income"
unit = "£"
reason_code = 7
reason = { too_low = "Income is too low", too_high = "Income is implausible" }

[columns.housing]
label = ""
levels = { rent = "renting", own = "owning", boat = "afloat" }
"""


def explainer(data=DATA, **options):
    return butfor.TabularExplainer(MODEL, data, 1, **options)


def test_a_glossary_words_the_terminal_the_page_and_the_letter_also_after_saving(tmp_path):
    (tmp_path / "words.toml").write_text(GLOSSARY, encoding="utf-8")
    result = explainer(glossary=tmp_path / "words.toml").explain(ROW, prefer="few_changes")
    result.save(tmp_path / "run.jsonl")
    (saved,) = butfor.load(tmp_path / "run.jsonl")
    assert saved == result
    assert (saved.reasons[0].code, saved.reasons[0].text) == ("7", "Income is too low")
    assert str(saved).startswith('The model says "declined"; the chance of "approved" is 28%')
    for text in (str(saved), saved.to_html(), saved.letter()):
        assert all(word in text for word in ("yearly income", "£40,000", "renting", "too low"))
    assert "yearly income" in str(saved.summary())


def test_a_glossary_can_be_given_to_saved_results(cli, tmp_path):
    (tmp_path / "words.toml").write_text(GLOSSARY, encoding="utf-8")
    explainer().explain(ROW).save(tmp_path / "run.jsonl")
    options = ("--glossary", tmp_path / "words.toml", "--letters", tmp_path)
    assert cli("report", tmp_path / "run.jsonl", *options).status == 0
    expected = explainer(glossary=tmp_path / "words.toml").explain(ROW).letter()
    assert (tmp_path / "input-1.html").read_text(encoding="utf-8") == expected


@pytest.mark.parametrize(
    ("glossary", "message"),
    [
        ({"columns": {"incom": {"label": "pay"}}}, "Did you mean 'income'"),
        ({"columns": {"income": {"lable": "pay"}}}, "Did you mean 'label'"),
        ({"columns": {"income": "pay"}}, "must hold names"),
        ({"columns": {"income": {"format": "{0.__class__}"}}}, "Cannot read the format"),
        ({"columns": {"income": {"format": ".999999999f"}}}, "Cannot read the format"),
        ({"columns": {"income": {"reason": {"low": "Little"}}}}, "too_low"),
        ({"columns": {"housing": {"levels": {"rnt": "renting"}}}}, "Did you mean 'rent'"),
        ({"classes": {"good": "approved"}}, "not the model's"),
        ({"colums": {}}, "Did you mean 'columns'"),
    ],
)
def test_a_faulty_glossary_is_refused(glossary, message):
    with pytest.raises(butfor.InputError, match=message):
        explainer(glossary=glossary)


def test_a_glossarys_column_that_neither_the_data_nor_the_row_has_is_noted():
    worded = explainer(glossary={"columns": {"sex": {"label": "gender"}}})
    assert "'sex'" in " ".join(worded.explain(ROW).notes)
    assert worded.explain(ROW | {"sex": "f"}).notes == ()


def test_dummies_are_worded_by_level_and_codes_are_not_quantities():
    jobs = pd.DataFrame({"job": ["clerk", "cook", "nurse"] * 20, "branch": [1001, 2002] * 30})
    data = pd.get_dummies(jobs, drop_first=True)
    model = tables.scoring(lambda r: 1 - 2 * (r.job_cook | r.job_nurse) - 2 * (r.branch == 1001))
    options = {
        "constraints": butfor.Constraints(one_hot={"job": ["job_cook", "job_nurse"]}),
        "categorical": ["branch"],
    }
    text = str(butfor.TabularExplainer(model, data, 1, **options).explain(data.iloc[2]))
    assert "branch from 1001 to 2002 and change job from nurse to something other than" in text
    assert "Change branch" in text
    options["glossary"] = {"columns": {"job": {"levels": {"nurse": "RN", "missing": "clerk"}}}}
    text = str(butfor.TabularExplainer(model, data, 1, **options).explain(data.iloc[2]))
    assert "job from RN to clerk" in text


def test_the_index_reaches_every_export_even_for_a_row_that_fails(tmp_path):
    rows = pd.DataFrame([ROW, ROW | {"income": "much"}], index=[120_345, 120_346])
    results = explainer().explain_many(rows, out=tmp_path / "run.jsonl", count=1)
    assert [(r.id, r.status) for r in results] == [(120_345, "found"), (120_346, "failed")]
    assert [record["id"] for record in json.loads(results.to_json())] == [120_345, 120_346]
    results.to_csv(tmp_path / "run.csv")
    for frame in (results.to_frame(), pd.read_csv(tmp_path / "run.csv")):
        assert frame.id.unique().tolist() == [120_345, 120_346]
    assert "<h3>Row 120346 " in results.to_html()
    assert "Row 120345\n" in str(results)
    assert explainer().explain(rows.iloc[0]).id == explainer().explain(rows[:1]).id == 120_345
    assert explainer().explain(ROW).id is None


def test_an_id_column_is_never_changed_and_need_not_be_in_the_data():
    data = DATA.assign(customer=np.arange(100) % 7 * 1000)
    leaky = tables.scoring(lambda rows: rows.income / 9000 + rows.customer / 500 - 9)
    result = butfor.TabularExplainer(leaky, data, 1, id="customer").explain(data.iloc[1])
    assert result.id == 1000
    assert tables.answers(result).customer.eq(1000).all()
    assert "<h3>customer 1000 " in result.to_html()
    assert explainer(id="customer").explain(ROW | {"customer": "C-9"}).id == "C-9"
    rows = data.set_index(["customer", data.index])[1:3]
    assert [r.id for r in explainer(id="customer").explain_many(rows)] == [1000, 2000]
    with pytest.raises(butfor.InputError, match="Did you mean 'customer'"):
        explainer(id="custmer").explain_many(data[:3])


def test_json_is_strict_whatever_the_row_holds():
    row = ROW | {"since": dt.date(2020, 1, 2), "savings": np.nan, "note": "\u202e"}
    result = butfor.TabularExplainer(lambda r: r.income * 1.5, DATA, (90_000, None)).explain(row)
    record = json.loads(result.to_json(), parse_constant=pytest.fail)
    assert record["original"] == row | {"since": "2020-01-02", "savings": None}
    assert record["target"] == [90_000, None]
    assert result.to_json().isascii()


def test_a_run_does_not_resume_in_other_words_or_under_other_ids(tmp_path):
    explainer().explain_many(DATA[:2], out=tmp_path / "run.jsonl")
    with pytest.raises(butfor.InputError, match="another id than 'x'"):
        explainer().explain_many(DATA[:2].set_axis([0, "x"]), out=tmp_path / "run.jsonl")
    worded = explainer(glossary={"classes": {1: "approved"}})
    with pytest.raises(butfor.InputError, match="glossary"):
        worded.explain_many(DATA[:3], out=tmp_path / "run.jsonl")
