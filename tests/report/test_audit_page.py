"""An audit's report, opened in headless Chromium."""

import pytest

from tests.tabular.audit.lender import applicants, barring, explainer_for

MARKUP = "</script><img src=x onerror=\"document.title='run'\"><!--<script>&amp;"
ROWS = applicants(200).replace({"sex": {"M": MARKUP}})


@pytest.fixture(scope="module")
def page(browser, tmp_path_factory):
    path = tmp_path_factory.mktemp("audit") / "audit.html"
    audit = explainer_for(barring).audit(ROWS.set_axis(MARKUP + ROWS.index.astype(str)), by="sex")
    path.write_text(audit.to_html(), encoding="utf-8")
    page, faults = browser.new_page(offline=True), []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.goto(path.as_uri())
    yield page
    assert faults == []


def test_the_findings_come_first_and_fit_a_phone(page):
    assert page.locator("h2").first.inner_text() == "Findings"
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_figure_opens_its_people_and_their_text_stays_text(page):
    page.click("a[data-title='No recourse, sex = F']")
    barred = ROWS.query("sex == 'F' and housing == 'rent' and age < 30").index
    ids = page.locator("#rows td:first-child").all_inner_texts()
    assert ids == [f"{MARKUP}{label}" for label in barred]
    assert page.locator("img").count() == 0
    page.click("#close")


def test_each_count_is_that_of_the_people_behind_it(page):
    pairs = page.evaluate(
        """[...document.querySelectorAll("td a[data-title]")].map((link) => {
            link.click();
            document.getElementById("close").click();
            return [link.textContent, document.getElementById("people-title").textContent];
        })"""
    )
    counts = [(shown.split()[0], title.split()[-1]) for shown, title in pairs]
    counts = [(shown, listed) for shown, listed in counts if shown.isdigit()]
    assert len(counts) >= 10
    assert all(shown == listed for shown, listed in counts)
