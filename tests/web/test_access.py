"""Every screen, for people with a screen reader, a keyboard or a phone."""

import pytest

from tests.web.pages import go, listed, settled, violations
from tests.web.runs import AUDIT, DECISIONS, DRIVING, EMPTY, HOSTILE, LOANS, PROMPTS

SCREENS = [
    f"{LOANS}?f=feature:amount&f=feature:income&f=group:female",
    f"{LOANS}/cases/7",
    f"{PROMPTS}/cases/1",
    HOSTILE,
    EMPTY,
    f"{DECISIONS}/cases/1",
    "compare/1/2?f=values",
    "compare/1/2/cases/3",
    AUDIT,
    f"{DRIVING}/cases/1",
    "elsewhere",
]


@pytest.mark.parametrize(("theme", "width"), [("light", 1280), ("dark", 340)])
def test_axe_finds_nothing_and_nothing_overflows(visit, served, axe_source, theme, width):
    page, found = visit(served, "runs/99", theme=theme, width=width), {}
    page.evaluate(axe_source)
    for path in SCREENS:
        found[path] = violations(go(page, path))
    page.evaluate("localStorage.clear()")
    found["no token"] = violations(go(page, f"{LOANS}/cases/1"))
    assert {path: faults for path, faults in found.items() if faults} == {}


def test_the_keyboard_alone_filters_searches_and_opens_a_case(visit, served):
    page = visit(served)

    def tab_to(words):
        for _ in range(30):
            page.keyboard.press("Tab")
            if page.locator(":focus").inner_text().startswith(words):
                return page.keyboard.press("Enter")
        return pytest.fail(f"Tab does not reach {words!r}.")

    tab_to("amount")
    assert page.locator(":focus").get_attribute("aria-pressed") == "true"
    page.reload()
    settled(page)
    tab_to("Skip to the cases")
    page.keyboard.type("4860")
    assert listed(page) == ["customer 7006"]
    tab_to("customer 7006")
    assert settled(page).locator("h1:focus").inner_text() == "customer 7006"


def test_the_theme_follows_the_system_until_it_is_chosen(visit, served):
    def is_dark():
        colour = page.locator(".workbench").evaluate("e => getComputedStyle(e).backgroundColor")
        return int(colour.removeprefix("rgb(").partition(",")[0]) < 128

    page = visit(served, theme="dark")
    assert is_dark()
    page.get_by_role("button", name="Dark").click()
    page.reload()
    assert not is_dark()
    page.evaluate("localStorage.clear()")
