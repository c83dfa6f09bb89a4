"""The report, opened in headless Chromium."""

import re
import shutil
from dataclasses import replace

import pytest

import butfor
from tests.samples import ROW, decision_result, prompt_result, table_result, unanswered

MARKUP = "</script><img src=x onerror=\"document.title='run'\"><!--<script>&amp;"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
    if program is None:
        pytest.skip("Chromium is not on the PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def report(browser, cli, tmp_path):
    page, faults = browser.new_page(offline=True), []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("request", lambda r: r.url.endswith("report.html") or faults.append(r.url))

    def open_report(results, *options):
        butfor.Explanations(results).save(tmp_path / "run.jsonl")
        out = tmp_path / "report.html"
        assert cli("report", tmp_path / "run.jsonl", "--out", out, *options).status == 0
        page.goto(out.as_uri())
        return page

    yield open_report
    page.close()
    assert faults == []


def test_the_summary_comes_first_and_each_kind_shows_its_change(report):
    page = report([table_result(), prompt_result(), decision_result()], "--by", "sex")
    assert page.locator("h2").all_inner_texts() == [
        "Features changed", "Cost of recourse by sex", "Slots changed", "Words in explanations",
        "Inputs", "Settings",
    ]  # fmt: skip
    table, prompt, decision = page.locator("article").all()
    assert table.locator("td").all_text_contents()[0] == "5,951"
    assert prompt.locator(".samples svg").count() == 2
    assert "It rained." in prompt.inner_text()
    assert decision.locator(".text del").inner_text() == "900"
    assert decision.locator(".text ins").inner_text() == "1200"


def test_search_reaches_inputs_that_are_not_yet_shown(report):
    results = [table_result({**ROW, "name": f"person {n}."}) for n in range(120)]
    page = report([*results, unanswered()])
    assert page.locator("article").count() == 50
    page.click("#more")
    assert page.inner_text("#shown") == "Showing 100 of 121."
    page.fill("#search", "Person 117.")
    assert page.locator("h3").all_inner_texts() == ["Input 118 explained"]
    page.fill("#search", "")
    page.select_option("#status", "none_found")
    assert page.locator("h3").all_inner_texts() == ["Input 121 none found"]


def test_markup_stays_text(report):
    nasty = [
        table_result({MARKUP: MARKUP}, **{MARKUP: MARKUP * 2}),
        prompt_result(f"Say {MARKUP}", MARKUP, MARKUP),
        decision_result(f"Job: {MARKUP}", MARKUP, "x", MARKUP),
        unanswered("failed", MARKUP),
    ]
    page = report(nasty * 15)
    page.fill("#search", MARKUP)
    page.click("#all")
    assert page.locator("article", has_text=MARKUP).count() == 60
    assert page.locator("img").count() == 0
    assert page.title() == "butfor report"


def test_nothing_overflows_a_phone(report):
    page = report([table_result(housing="x" * 200), prompt_result("y" * 300 + " awful")])
    page.set_viewport_size({"width": 360, "height": 740})
    page.locator("summary").first.click()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_notebook_cell_is_short_and_runs_no_script():
    cell = butfor.Explanations([prompt_result(f"{MARKUP} awful")] * 30)._repr_html_()
    assert cell.count("<article") == 10
    assert "<script" not in cell
    assert "30 inputs" in cell


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_a_letter_prints_on_one_page_however_many_options_there_are(browser, paper):
    row = {f"Balance of Household Account Number {n}": 12_000 for n in range(4)}
    answers = [
        table_result(row, **dict.fromkeys(list(row)[: 1 + n % 4], n)).counterfactuals[0]
        for n in range(30)
    ]
    reasons = [butfor.Reason(name, value, 1.0) for name, value in row.items()]
    result = replace(table_result(), id=1, cutoff=0.5, counterfactuals=answers, reasons=reasons)
    page = browser.new_page(offline=True)
    page.set_content(result.letter())
    assert re.search(r"the best [3-9] of the 30", page.inner_text("body"))
    assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format=paper))) == 1
    page.close()
