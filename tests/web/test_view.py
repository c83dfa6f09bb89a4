"""What people do with saved results, in the browser."""

import re
from datetime import date
from pathlib import Path

import pandas as pd
import pytest

import butfor
from butfor._core.results_file import to_line
from tests.samples import MARKUP
from tests.web.pages import card, choose, go, listed, search, settled, tally
from tests.web.runs import (
    AUDIT,
    CUSTOMERS,
    DECISIONS,
    DRIVING,
    EMPTY,
    HOSTILE,
    LOANS,
    LONE_AUDIT,
    PROMPTS,
    customer,
)


def named(numbers):
    return [f"customer {7000 + n}" for n in numbers]


def test_bars_and_groups_filter_the_list_and_combine(visit, either):
    page = choose(visit(either), "Features changed", "amount")
    assert tally(page) == "Showing 25 of 36 that match, out of 120."
    choose(page, "Features changed", "income")
    assert listed(page) == named(range(0, CUSTOMERS, 6))
    choose(page, "Cost of recourse by sex", "female")
    assert listed(page) == named(range(0, CUSTOMERS, 12))
    page.reload()
    assert search(page, "7024") == named([24])
    assert search(page, "7006") == []
    page.get_by_role("button", name="Clear the filters").click()
    choose(page, "No recourse by sex", "male")
    assert listed(page) == named(range(9, CUSTOMERS, 10))


def test_two_groups_mean_either(visit, served):
    page = choose(visit(served), "Cost of recourse by sex", "female")
    choose(page, "Cost of recourse by sex", "male")
    page.get_by_role("button", name="none found").click()
    assert listed(page) == named(range(9, CUSTOMERS, 10))


def test_a_word_leads_to_the_prompts_that_it_explains(visit, served):
    page = choose(visit(served, PROMPTS), "Words in explanations", "blunt")
    assert listed(page) == ["Input 1", "Input 3"]


def test_a_case_has_an_address_its_identifier_a_table_and_alternatives(visit, served):
    page = visit(served)
    page.get_by_role("link", name="customer 7006").click()
    page = visit(served, settled(page).url.partition("#/")[2])
    assert page.inner_text("h1") == "customer 7006"
    cells = page.get_by_role("row", name="income").locator("th, td").all_text_contents()
    assert cells[:4] == ["income", "$10,006", "$11,006", "$250,000"]
    options = card(page, "5 alternatives").locator("h3").all_inner_texts()
    assert options[:2] == ["Option 1", "or Option 2"]


def test_two_runs_are_compared_by_identifier(visit, served):
    page = visit(served, "compare")
    assert listed(page)[:5] == named([0, 1, 2, 120, 3])
    choose(page, "What differs", "From “explained” to “none found”")
    assert listed(page) == named([1])
    choose(page, "What differs", "The same changes, to other values")
    page.get_by_role("link", name="customer 7002").click()
    assert "to $11,002" in settled(page).get_by_role("region", name="loans.jsonl").inner_text()
    assert "to $12,002" in page.get_by_role("region", name="retrained.jsonl").inner_text()


@pytest.mark.parametrize("run", [AUDIT, LONE_AUDIT], ids=["with results", "alone"])
def test_an_audits_figures_lead_to_its_people(visit, served, run):
    page = visit(served, run)
    assert "10 of 50 (20%)" in card(page, "Findings").inner_text()
    assert listed(choose(page, "Rejected", "sex = M (small)")) == [
        f"Row {n}" for n in range(30, 50)
    ]
    page.get_by_role("link", name="Row 40").click()
    assert "Raise income from 40 to 50" in settled(page).inner_text("main")
    assert page.locator("table").count() == (run == AUDIT)
    page = choose(go(page, run), "No recourse", "sex = F")
    assert listed(page) == [f"Row {n}" for n in range(10)]


def test_an_audits_full_report_downloads(visit, either, files):
    page = visit(either, AUDIT)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the full report").click()
    audit = butfor.Audit.load(files[0].with_name("book.audit.json"))
    assert download.value.path().read_text(encoding="utf-8") == audit.to_html()


def test_a_driving_audit_lists_crashes_first_and_draws_each_scene(visit, served):
    page = visit(served, DRIVING)
    assert listed(page) == ["Scene 12", "Scene 11"]
    assert listed(choose(page, "What the edits change", "neighbour speed")) == ["Scene 12"]
    choose(page, "Crashes where", "Left side speed").get_by_role("link", name="Scene 12").click()
    assert "Change Left side speed from 108 to 90" in settled(page).inner_text("main")
    drawing = page.get_by_role("img", name="After: left lane change, collision at")
    assert drawing.evaluate("image => image.decode().then(() => image.naturalWidth)") > 0


def test_a_long_run_shows_its_first_cases_while_the_rest_is_read(visit, butfor_server, tmp_path):
    line = to_line(customer(1))
    lines = [line.replace(b"7001", b"%d" % (50_000 + n)) for n in range(2500)]
    (tmp_path / "long.jsonl").write_bytes(b"".join([*lines, to_line(customer(6))]))
    with butfor_server("view", tmp_path / "long.jsonl") as address:
        page, held = visit(address), []
        assert listed(choose(page, "Features changed", "amount")) == named([6])
        page.route("**/entries/3", lambda route: held.append(route))
        go(page, "runs/1?q=7006").reload()
        page.get_by_text("Reading: 2,000 of 2,501").wait_for()
        page.get_by_text("No case matches so far.").wait_for()
        held[0].continue_()
        assert listed(page) == named([6])


def test_a_trait_of_four_outputs_in_ten_is_among_those_shown(visit, served):
    page = visit(served, f"{PROMPTS}/cases/1")
    assert set(card(page, "The input").locator("blockquote").all_inner_texts()) == {
        "Go away.",
        "Gladly!",
    }
    assert card(page, "The input").locator("mark").inner_text() == "blunt"


def test_printing_a_customer_prints_no_one_else_and_no_summary(visit, static):
    page = visit(static)
    page.get_by_role("link", name="customer 7004").click()
    settled(page).emulate_media(media="print")
    printed = page.inner_text("body")
    assert set(re.findall(r"customer \d+", printed)) == {"customer 7004"}
    assert "Raise income from $10,004 to $11,004" in printed
    assert not re.search("Features changed|120|The list", printed)


def test_after_back_the_search_box_and_the_list_agree(visit, either):
    page = visit(either)
    search(page, "7004")
    page.get_by_role("link", name="customer 7004").click()
    settled(page).go_back()
    assert (listed(page), page.input_value("#search")) == (named([4]), "7004")
    assert page.locator(":focus").inner_text() == "customer 7004"
    search(page, "7008")
    page.goto("about:blank")
    page.go_back()
    assert (listed(page), page.input_value("#search")) == (named([8]), "7008")


def test_search_finds_numbers_as_typed_and_features_only_where_they_change(visit, static):
    page = visit(static)
    for words in ("10004", "10,004", "$10,004", "Customer 7004", "004"):
        assert search(page, words) == named([4])
    assert search(page, "4870") == named([7])
    assert search(page, "7117") == named([117])
    assert search(page, "amount male")[:4] == named([3, 6, 15, 18])
    search(page, "income")
    assert tally(page) == "Showing 25 of 60 that match, out of 120."


def test_one_missing_value_does_not_become_the_usual_change(visit, static):
    bar = card(visit(static), "Features changed").get_by_role("button", name="amount")
    assert "35 down, median" in bar.inner_text()
    assert "most often" not in bar.inner_text()


def test_an_edited_text_is_shown_clean(visit, served):
    page = visit(served, f"{DECISIONS}/cases/1")
    assert page.inner_text(".before .text") == "Income: 31000. Job: clerk."
    assert page.inner_text(".after .text") == "Income: 40001. Job: clerk."
    assert "3100040001" not in page.inner_text("body")


def facts(page):
    names, values = (page.locator(f".facts {tag}").all_inner_texts() for tag in ("dt", "dd"))
    return dict(zip(names, values, strict=True))


def test_the_page_names_its_model_data_trait_and_date(visit, served, cli, tmp_path, monkeypatch):
    first_day = facts(visit(served, PROMPTS))
    assert date.fromisoformat(first_day.pop("Date")) <= date.today()
    assert first_day == {"Model": "support_bot", "Trait": "matches Go away (threshold 0.15)"}
    assert "Saved" in facts(visit(served, f"{LOANS}/cases/1"))
    monkeypatch.chdir(tmp_path)
    book = pd.DataFrame({"income": range(100), "risk": ["bad"] * 50 + ["good"] * 50})
    book.to_csv("book.csv", index=False)
    book[:1].to_csv("new.csv", index=False)
    options = "--data book.csv --label risk --target good --method tcol --out run.jsonl"
    assert cli("tabular", "new.csv", *options.split()).status == 0
    assert cli("report", "run.jsonl", "--out", "report.html").status == 0
    found = facts(visit(Path("report.html").absolute().as_uri(), "runs/1/cases/1"))
    assert list(found) == ["Model", "Data", "Target", "Date"]
    assert "Forest" in found["Model"]
    assert found["Data"] == "book.csv (100 rows of 1 column)"


def test_on_a_phone_every_answer_is_in_sight(visit, served):
    page = visit(served, f"{LOANS}/cases/7", width=360)
    values = page.locator("table ins").all()
    assert len(values) == 6
    assert all(0 < (box := value.bounding_box())["x"] < 360 - box["width"] for value in values)


def test_show_more_and_show_all_keep_the_keyboards_place(visit, served):
    page = visit(served)
    for button, first_new in (("Show more", "customer 7025"), ("Show all", "customer 7075")):
        page.get_by_role("button", name=button).press("Enter")
        assert settled(page).locator(":focus").inner_text() == first_new
    assert tally(page) == "Showing 120 of 120."


def test_markup_and_control_codes_stay_text(visit, either):
    page = visit(either, HOSTILE)
    assert len(search(page, MARKUP)) == 4
    for number in range(1, 5):
        assert MARKUP in go(page, f"{HOSTILE}/cases/{number}").inner_text("main")
        assert page.locator("img").count() == 0
    assert r"C:\new\x1b[2J \u202e \ud800" in go(page, f"{HOSTILE}/cases/5").inner_text("main")


def test_an_empty_run_and_a_wrong_address_say_so(visit, either):
    page = visit(either, EMPTY)
    assert "no results yet" in page.inner_text("main")
    for path in (f"{LOANS}/cases/121", "runs/99", "compare/1/2/cases/500", "elsewhere"):
        assert go(page, path).inner_text("h1") == "Not found"


def test_a_slow_reply_shows_loading_and_a_lost_one_can_be_tried_again(visit, served):
    page, held = visit(served), []
    page.route("**/cases/*", lambda route: held.append(route))
    page.get_by_role("link", name="customer 7004").click()
    page.get_by_text("Loading…").wait_for()
    held[0].abort()
    assert "not answering" in page.get_by_role("alert").inner_text()
    page.unroute_all()
    page.get_by_role("button", name="Try again").click()
    assert settled(page).inner_text("h1") == "customer 7004"


def test_the_token_leaves_the_address_and_can_be_pasted(visit, served):
    page = visit(served)
    assert "token" not in page.url
    page.evaluate("localStorage.clear()")
    page.reload()
    assert "customer" not in settled(page).inner_text("body")
    page.get_by_label("Token").fill(served)
    page.keyboard.press("Enter")
    assert listed(page)[0] == "customer 7000"


def test_a_report_works_in_a_sandboxed_frame_and_without_scripts(browser):
    report = butfor.Explanations(map(customer, range(3))).to_html()
    page = browser.new_page()
    page.set_content("<iframe sandbox=allow-scripts></iframe><iframe sandbox></iframe>")
    page.eval_on_selector_all("iframe", "(all, text) => all.map(f => f.srcdoc = text)", report)
    scripted, plain = (page.locator("iframe").nth(at).content_frame for at in (0, 1))
    scripted.get_by_role("link", name="customer 7002").click()
    scripted.get_by_role("heading", name="5 alternatives").wait_for()
    assert "Raise income from $10,002 to $11,002" in plain.locator("main").inner_text()
    page.close()


@pytest.mark.llm
def test_a_real_language_models_decision_is_shown_with_its_edit(visit, butfor_server, tmp_path):
    model, text = "distilbert/distilbert-base-uncased-finetuned-sst-2-english", "A dull film."
    result = butfor.DecisionExplainer(model).explain(text, count=1, max_samples=100)
    result.save(tmp_path / "run.jsonl")
    with butfor_server("view", tmp_path / "run.jsonl") as address:
        page = visit(address, "runs/1/cases/1")
    assert facts(page)["Model"] == model
    assert page.inner_text(".before .text") == text
    assert page.inner_text(".after .text") == result.counterfactuals[0].input != text
