"""The report of an audit of swaps, opened in headless Chromium."""

from butfor import DecisionExplainer
from tests.decision.swaps.screeners import GROUPS, LABELS, applications, screener

MARKUP = "<img src=x onerror=\"document.title='run'\">\x1b[2J"


def test_users_text_stays_text_and_the_page_fits_a_phone(browser, axe_source):
    texts = [f"{text} {MARKUP}" for text in applications(30)]
    groups = {MARKUP: GROUPS["women"], "men": GROUPS["men"]}
    audit = DecisionExplainer(screener(0.1, 0.02), LABELS).audit_swaps(texts, groups, "hire")
    page = browser.new_page(offline=True, viewport={"width": 360, "height": 740})
    page.set_content(audit.to_html())
    assert page.locator("img").count() == 0
    assert "\x1b" not in str(audit) + audit._repr_html_() + page.content()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    widest = audit.texts[audit.comparisons[0].largest[0]].versions[2].text.split()[0]
    assert page.locator("article mark").all_inner_texts()[2:4] == [widest, "he"]
    page.evaluate(axe_source)
    assert page.evaluate("axe.run().then(found => found.violations.map(each => each.id))") == []
