import re
import runpy
import warnings
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import butfor
from butfor import Counterfactual, FeatureChange, Reason, SimilarCase
from tests.samples import ROW, prompt_result, table_result, unanswered

pytestmark = pytest.mark.filterwarnings("ignore:Before you send")

REASONS = [Reason("amount", 5951, 1.0, "lower", "enough", "R4"), Reason("sex", "f", 0.5)]


def declined(**fields):
    return replace(table_result(), **{"id": 7, "cutoff": 0.5, "reasons": REASONS} | fields)


def words(letter):
    return " ".join(re.sub(r"<[^>]+>", "", letter.split("<body>")[1]).split())


def test_a_letter_gives_the_decision_the_reasons_and_the_options():
    assert re.search(
        r"Reference: 7 Decision: Not accepted Your score is 31%, and more than 50% is needed"
        r".* Too high: amount \(5,951\) Code R4 A change to this alone could be enough\. Sex \(f\)"
        r".* Lower amount from 5,951 to 4,200\. Your score would be 72%\.",
        words(declined().letter()),
    )


def test_a_letter_without_advice_offers_no_closest_miss():
    miss = table_result().counterfactuals[0]
    text = words(declined(status="none_found", counterfactuals=(), closest_miss=miss).letter())
    assert "Too high: amount" in text
    assert "We found no change that" in text
    assert "4,200" not in text
    accepted = words(unanswered("nothing_to_explain").letter())
    assert "Decision: Accepted" in accepted
    assert "We found" not in accepted


def test_a_letter_and_the_report_use_regions_and_proofs():
    data = pd.DataFrame({"income": range(0, 100_000, 100)})
    model = DecisionTreeClassifier().fit(data, data.income >= 41_200)
    explainer = butfor.TabularExplainer(model, data, True)
    options = {"method": "exact", "prefer": "easiest", "regions": True}
    assert "anywhere from 41," in explainer.explain({"income": 9000}, **options).letter()
    rules = butfor.Constraints(ranges={"income": (0, 30_000)})
    result = explainer.explain({"income": 9000}, constraints=rules, **options)
    assert "We checked every change" in result.letter()
    assert "Proved: no change" in result.to_html()


def test_no_template_can_reach_anyone_else():
    case = SimilarCase("SECRET", {"name": "SECRET"})
    answer = replace(table_result().counterfactuals[0], similar_case=case)
    result = declined(counterfactuals=[answer], notes=["SECRET"], settings={"data": "SECRET"})
    with pytest.raises(butfor.InputError, match="'result' is undefined") as refusal:
        result.letter(template="{{ result }}")
    names = str(refusal.value).split("It can use ")[1].removesuffix(".")
    everything = result.letter(template=f"{{{{ [{names}] }}}}")
    assert "4,200" in everything
    assert "SECRET" not in everything + result.letter()


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{{ id.__class__.__mro__ }}", "unsafe"),
        ("{{ options.clear() }}", "unsafe"),
        ("{% include 'report.html' %}", "can only extend"),
        ("\n{% if id %}", "line 2"),
        ("absent.html", "No such file"),
    ],
)
def test_a_faulty_template_is_refused(template, message):
    with pytest.raises(butfor.InputError, match=message):
        declined().letter(template=template)


def test_a_template_can_extend_the_letter_and_only_html_is_escaped(tmp_path):
    result = declined(original=ROW | {"name": "<b>O'Neil\x1b"})
    header = '{% extends "letter.html" %}{% block header %}Dear {{ row.name }}{% endblock %}'
    assert r"Dear &lt;b&gt;O&#39;Neil\x1b" in result.letter(template=header)
    assert "Too high: amount" in result.letter(template=header)
    (tmp_path / "mine.txt").write_text("Dear {{ row.name }}", encoding="utf-8-sig")
    (path,) = butfor.Explanations([result]).to_letters(tmp_path, template=tmp_path / "mine.txt")
    assert (path.name, path.read_text(encoding="utf-8")) == ("7.txt", r"Dear <b>O'Neil\x1b")


def test_any_identifiers_make_safe_and_distinct_file_names(tmp_path):
    ids = ["A-1", "a-1", "A-1", "../up", "/up", "", ".", "CON", "é", "e\u0301", "名" * 300, None]
    ids += ["input-12", ["x", 1], "\ud800", "-rf"]
    paths = butfor.Explanations(declined(id=each) for each in ids).to_letters(tmp_path / "out")
    assert [path.name for path in paths[:3]] == ["A-1.html", "a-1.2.html", "A-1.3.html"]
    assert len({path.name.casefold() for path in tmp_path.glob("out/*")}) == len(ids)
    assert all(re.fullmatch(r"(?!CON\.)\w[\w.-]{0,70}", path.name) for path in paths)


def test_the_command_says_what_the_letters_leave_out(cli, tmp_path):
    run, folder = tmp_path / "run.jsonl", tmp_path / "letters"
    butfor.Explanations([declined(notes=["It changes age."]), unanswered("failed")]).save(run)
    said = cli("report", run, "--letters", folder).err
    assert [path.name for path in folder.iterdir()] == ["7.html"]
    assert all(words in said for words in ("1 letter", "1 row that failed", "It changes age."))
    assert "sex, which may be protected, is a reason in 1 letter" in said
    cli("report", run, "--letters", run).refused("Cannot make the folder")
    cli("report", run, "--template", run).refused("--letters")
    prompt_result().save(run)
    cli("report", run, "--letters", folder).refused("explains a prompt")


def test_a_letter_gives_a_minimum_once_and_promises_no_chance_of_lasting():
    cut, least = FeatureChange("amount", 5951, 4200), [FeatureChange("amount", 5951, 5000)]
    extras = FeatureChange("months", 48, 36), FeatureChange("cards", 3, 2)
    answers = [Counterfactual({}, [cut, each], 0.8, survival=0.9, minimum=least) for each in extras]
    result = declined(counterfactuals=answers)
    text = words(result.letter())
    assert text.count("just enough to lower amount to 5,000, with no other change.") == 1
    assert "that is a margin" in text
    assert "that is a margin" not in declined().letter()
    assert "90%" not in text
    assert result.letter(template="{{ options[0].survival }}") == "about 90%"


def test_the_command_warns_of_letters_that_may_be_false_or_unreadable(cli, tmp_path):
    def said(*results):
        butfor.Explanations(results).save(tmp_path / "run.jsonl")
        printed = cli("report", tmp_path / "run.jsonl", "--letters", tmp_path / "letters").err
        return " ".join(printed.split())

    high = replace(REASONS[0], text="You ask too much")
    sound = declined(reasons=[high])
    assert said(sound).endswith("letters")
    filled = Counterfactual({}, [FeatureChange("months", None, 60)], 0.8)
    printed = said(
        sound,
        declined(id=8, reasons=[replace(high, better="higher"), Reason("status", "A11", 0.5)]),
        declined(id=9, reasons=[replace(high, better=None, value=None)], counterfactuals=[filled]),
        unanswered("nothing_to_explain"),
    )
    for warning in (
        "1 of them for accepted rows",
        "amount is not a quantity and where it is too high and where it is too low",
        "For 1 row, an option lowers amount, though reasons call it too low. only_increase",
        "For 1 row, an option gives months a number",
        "no code: status.",
        "codes for status (A11).",
    ):
        assert warning in printed


def test_letters_from_python_warn_of_long_waits_wrong_ways_and_protected_columns(tmp_path):
    def asking(*changes, **fields):
        answers = [Counterfactual({}, [FeatureChange(*change)], 0.8) for change in changes]
        return declined(counterfactuals=answers, **{"reasons": ()} | fields)

    in_years = {"columns": {"job": {"unit": ["year", "years"]}}}
    sound = asking(("amount", 9, 8), ("years_here", 1, 6), ("cards", 1, 9), reasons=REASONS[:1])
    with warnings.catch_warnings(action="error"):
        butfor.Explanations([sound]).to_letters(tmp_path)
    unsound = (
        asking(("years_here", 1, 9), ("years_here", 1, 28), ("amount", 8, 9)),
        asking(("job", 0, 6), ("age", 22, 21), glossary=in_years),
    )
    with pytest.warns(UserWarning, match="Before you send") as caught:
        butfor.Explanations([sound, *unsound]).to_letters(tmp_path)
    assert [line.split(". ")[0] for line in str(caught[0].message).splitlines()[1:]] == [
        "- age, which may be protected, is to be changed in 1 letter.",
        "- For 1 row, an option adds over 5 years to job, and at most 6",
        "- For 1 row, an option adds over 5 years to years_here, and at most 27",
        "- For 1 row, an option raises amount, though reasons call it too high",
    ]


def test_a_letter_names_the_class_only_where_there_is_no_cut_off_to_give():
    assert "bad" not in words(declined().letter())
    assert "result is &#34;bad&#34;" in declined(cutoff=None).letter()


def test_the_example_goes_from_a_loan_book_to_letters(tmp_path):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "letters.py"))["main"](tmp_path)
    letters = [words(path.read_text(encoding="utf-8")) for path in tmp_path.glob("A2-*.html")]
    assert len(letters) > 5
    assert all("Decision: Declined" in letter and "Code " in letter for letter in letters)
