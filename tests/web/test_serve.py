"""A loan officer's work on the page of `butfor serve`, and in the widget."""

import json
import pickle
import re
import tomllib

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import butfor
from tests.web.loans import RULES, book, scorecard
from tests.web.pages import go, settled, violations

HOSTILE = "<img src=x onerror=alert(1)>"
GLOSSARY = {"columns": {"income": {"unit": "$"}, "card_use": {"format": ".0%"}}}


def lender():
    """It accepts when income is over 2 * debt + 20,000 * card_use, less 5,000 for an owner."""
    data = pd.get_dummies(book(), columns=["home"], dtype=int).drop(columns="dti")
    data["card_use"] = np.arange(len(data)) % 101 / 100
    model = LogisticRegression(max_iter=1000).fit(data / data.max(), data.income > 50_000)
    weights = {"income": 1, "debt": -2, "card_use": -20_000, "home_own": 5000}
    model.coef_ = np.array([[weights.get(name, 0) / 10_000 for name in data]])
    model.intercept_ = np.zeros(1)
    return model, data


@pytest.fixture(scope="module")
def desk(butfor_server, tmp_path_factory):
    folder, (model, data) = tmp_path_factory.mktemp("serve"), lender()
    first = {"income": 30_000, "debt": 15_000, "age": 40, "home_own": 0, "home_rent": 1}
    rows = pd.concat([pd.DataFrame([first | {"card_use": 0.5}]), data.head(39)])
    rows = rows.assign(customer=range(7001, 7041), name=[HOSTILE, *["Ann Lee"] * 39])
    rows.to_csv(folder / "rows.csv", index=False)
    data.to_csv(folder / "data.csv", index=False)
    (folder / "model.pkl").write_bytes(pickle.dumps(model))
    (folder / "words.json").write_text(json.dumps(GLOSSARY))
    files = [
        folder / "rows.csv",
        "--data",
        folder / "data.csv",
        "--glossary",
        folder / "words.json",
    ]
    options = ["--target", "True", "--fixed", "age", "--id", "customer", "--prefer", "easiest"]
    model_file = ["--model", folder / "model.pkl", "--trust-model"]
    with butfor_server("serve", *files, *options, *model_file) as address:
        yield address


def field(page, label):
    return page.get_by_role("group", name=label, exact=True)


def box(page, label):
    return page.get_by_role("textbox", name=label, exact=True)


def score(page):
    return settled(page).inner_text(".reading .figure")


def options(page):
    return settled(page).locator(".advice .answer > p:first-child").all_inner_texts()


def saved(page, button):
    with page.expect_download() as download:
        page.get_by_role("button", name=button, exact=True).click()
    return download.value.path().read_text()


def test_an_officer_finds_a_person_tries_values_and_gets_advice_within_limits(visit, desk):
    page = visit(desk)
    page.get_by_role("button", name="Show more").click()
    assert settled(page).inner_text(":focus") == "Customer 7026"
    page.get_by_role("searchbox").fill("7001")
    settled(page).get_by_role("link", name="Customer 7001").click()
    assert score(page) == "27%"  # The log-odds are -1.
    assert page.inner_text(".who .lead") == HOSTILE
    assert (box(page, "Card use").input_value(), box(page, "Income").input_value()) == (
        "50",
        "30,000",
    )
    assert "Enough by itself" in field(page, "Debt").get_by_role("img").get_attribute("aria-label")

    box(page, "Income").fill("$35,000")
    assert score(page) == "38%"
    field(page, "Debt").get_by_label("Cannot change").check()
    field(page, "Income").locator("summary").click()
    field(page, "Income").get_by_label("Highest").fill("36,000")
    advised = options(page)
    assert advised
    assert not any("debt" in text or re.search(r"\$(3[7-9]|[4-9]\d),", text) for text in advised)
    page.reload()
    assert (score(page), options(page)) == ("38%", advised)
    rules = tomllib.loads(saved(page, "Download the rules"))
    assert (rules["fixed"], rules["ranges"]["income"][1]) == (["age", "debt"], 36_000)

    page.get_by_label("Apply option 1").click()
    assert settled(page).inner_text(".reading .badge") == "Accepted"
    page.get_by_role("button", name="Letter").click()
    paper = page.locator(".paper")
    assert paper.locator(".decision").inner_text().startswith("Decision: Not accepted")
    assert "income $35,000 (not $30,000)" in paper.locator(".what-if").inner_text()
    assert "Customer: 7001" in saved(page, "Download")
    page.emulate_media(media="print")
    assert paper.is_visible()
    assert not page.locator(".work, .meter, .who, .before").filter(visible=True).count()
    page.emulate_media(media="screen")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Start again").click()
    assert score(page) == "27%"


def test_with_no_answer_it_gives_the_proof_and_the_limit_to_lift(visit, desk):
    page = visit(desk, "people/1")
    for label in ("Income", "Debt", "Card use", "Home"):
        field(page, label).get_by_label("Cannot change").check()
    assert settled(page).inner_text(".claim").startswith("Proved: no change")
    lifts = page.get_by_role("button", name="Lift").evaluate_all("a => a.map(b => b.ariaLabel)")
    assert lifts == ["Lift: Income cannot change", "Lift: Debt cannot change"]
    page.get_by_label("Lift: Debt").click()
    assert re.fullmatch(r"Lower debt from 15,000 to 9,9\d\d", options(page)[0])
    assert not field(page, "Debt").get_by_label("Cannot change").is_checked()


def test_a_person_is_typed_in_by_keyboard_and_a_slip_is_named(visit, desk):
    page = visit(desk, "people/new")
    box(page, "Income").focus()
    page.keyboard.press("Control+a")
    page.keyboard.type("20,5")
    assert score(page) == "–"
    assert field(page, "Income").get_by_role("alert").inner_text().startswith("Type a number")
    assert page.get_by_role("button", name="Letter").is_disabled()
    page.keyboard.type("00")
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowRight")
    assert box(page, "Income").input_value() == "21,000"
    settled(page).get_by_role("button", name="Letter").press("Enter")
    assert "4 typical values that you did not type" in page.inner_text(".before")
    assert not page.locator(".paper .what-if").count()


def test_a_failed_request_leaves_no_stale_advice_and_can_be_tried_again(visit, desk):
    page = visit(desk, "people/1")
    page.route("**/api/explain", lambda route: route.abort())
    box(page, "Debt").fill("14000")
    assert (options(page), page.get_by_role("button", name="Letter").is_disabled()) == ([], True)
    page.unroute("**/api/explain")
    page.get_by_role("button", name="Try again").click()
    assert options(page)


@pytest.mark.parametrize(("theme", "width"), [("light", 1280), ("dark", 340)])
def test_axe_finds_nothing_and_nothing_overflows(visit, desk, axe_source, theme, width):
    page = visit(desk, "people", theme=theme, width=width)
    page.evaluate(axe_source)
    found = violations(page)
    go(page, "people/1").locator(".tools summary").evaluate_all("a => a.map(s => s.click())")
    page.get_by_label("Apply option 1").click()
    found += violations(settled(page))
    page.get_by_role("button", name="Letter").click()
    assert found + violations(page) == []


# What anywidget gives a view, with a function of this process in place of the kernel.
_WIDGET = """async ([code, style, contents]) => {
    const url = URL.createObjectURL(new Blob([code], {type: "text/javascript"}));
    const listeners = new Set(), el = document.createElement("main");
    document.head.append(Object.assign(document.createElement("style"), {textContent: style}));
    document.body.append(el);
    const model = {
        get: () => contents,
        on: (_, listener) => listeners.add(listener),
        off: (_, listener) => listeners.delete(listener),
        send: (message) => kernel(message).then((reply) => listeners.forEach((l) => l(reply))),
    };
    (await import(url)).default.render({model, el});
}"""


def test_the_widget_is_the_same_what_if_and_hands_its_result_to_python(browser):
    explainer = butfor.TabularExplainer(scorecard, book(), constraints=butfor.Constraints(**RULES))
    row = pd.Series({"income": 30_000, "debt": 15_000, "dti": 0.5, "age": 40, "home": "rent"})
    widget, replies = butfor.widget(explainer, row.rename("A-7"), count=1), []
    widget.send = replies.append

    def kernel(message):
        widget._handle_custom_msg(message, [])
        return replies.pop()

    page = browser.new_page()
    page.expose_function("kernel", kernel)
    state = widget.get_state()
    page.evaluate(_WIDGET, [state["_esm"], state["_css"], state["_contents"]])
    box(page, "Debt").fill("12000")
    field(page, "Income").get_by_label("Cannot change").check()
    page.wait_for_selector(".advice[aria-busy=false]")
    assert (page.inner_text("h1"), box(page, "DTI").input_value()) == ("Row A-7", "0.4")
    assert (widget.result.original["debt"], widget.constraints.fixed) == (12_000, ("income",))
    page.get_by_label("Apply option 1").click()
    page.wait_for_selector(".reading .badge.found")
    advised = widget.result.counterfactuals[0].input["debt"]
    assert box(page, "Debt").input_value() == f"{advised:,}"
    page.close()


def test_the_demo_serves_its_applicant(cli, monkeypatch):
    from butfor._web import server

    apps = []
    monkeypatch.setattr(server, "serve", lambda app, _: apps.append(app))
    assert cli("demo", "--serve").out.startswith("http://127.0.0.1:")
    assert "/api/explain" in apps[0].openapi()["paths"]
    cli("demo", "--port", 8000).refused("--serve")
