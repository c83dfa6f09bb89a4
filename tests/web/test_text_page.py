"""`butfor serve prompt` and `butfor serve decision`, in Chromium."""

import json
import threading

import pytest

import butfor
from tests.models.fake_server import error, reply, text_of
from tests.web.pages import card, go, settled, violations
from tests.web.support import HOSTILE, Bot, write_requests


@pytest.fixture(scope="module")
def any_bot():
    fake = Bot()
    yield fake
    fake.close()


@pytest.fixture
def bot(any_bot):
    any_bot.reset()
    return any_bot


@pytest.fixture(scope="module")
def prompts(butfor_server, any_bot, tmp_path_factory):
    file = write_requests(tmp_path_factory.mktemp("prompts"))
    model = ("--model", "support-bot", "--base-url", any_bot.url, "--max-tokens", 20)
    trait = ("--scorer", "regex:bad", "--count", 1)
    with butfor_server("serve", "prompt", "--file", file, *model, *trait) as url:
        yield url


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def part(page, words):
    return page.get_by_role("checkbox", name=words, exact=True)


def idle(page):
    page.wait_for_selector(".launch .primary[aria-disabled=false]", timeout=120_000)
    return page


def agreed(page, name):
    press(page, name)
    press(page, "Agree and start")
    return idle(page)


def sides(page):
    return page.locator(".side").all_inner_texts()


class Checks:
    """axe-core and the page's width, in turn on a dark phone and on a wide light screen."""

    def __init__(self, page, axe_source):
        self.page, self.turn = page, 0
        page.evaluate(axe_source)

    def __call__(self):
        page, self.turn = self.page, self.turn + 1
        theme, width = [("light", 1280), ("dark", 340)][self.turn % 2]
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=theme)
        page.wait_for_selector(f".workbench[data-theme={theme}]")
        assert violations(page) == []


def test_from_a_list_of_requests_to_a_cause_and_a_fix(visit, prompts, bot, axe_source, tmp_path):
    page = visit(prompts)
    check = Checks(page, axe_source)
    press(page, "Show more")
    assert settled(page).locator("a:focus").inner_text() == "Input 31"
    page.get_by_label("Search the inputs").fill("RUDE acme")
    assert settled(page).locator(".cases h3").all_inner_texts() == ["Input 1"]
    check()
    page.get_by_role("link", name="Input 1").click()

    press(page, "Find the causes")
    assert "At most\t5,000" in page.inner_text(".estimate")
    check()
    press(page, "Not now")
    assert "Nothing was spent" in idle(page).inner_text(".launch") and bot.bodies == []

    agreed(page, "Find the causes")
    assert page.locator(".passages mark").all_inner_texts() == ["rude"]
    assert f"in {len(bot.bodies)} requests" in card(page, "What the search found").inner_text()
    before, after = sides(page)
    assert before.count("bad #") > after.count("bad #") and "Be quick and _ with" in after
    check()
    with page.expect_download() as download:
        press(page, "Download the result")
    download.value.save_as(tmp_path / "result.jsonl")
    assert butfor.load(tmp_path / "result.jsonl")[0].counterfactuals[0].changes[0].before == "rude"

    press(page, "Edit the text")
    page.get_by_label("message 1 (system)").fill("You work for Acme.\nBe quick and warm.")
    before, after = sides(agreed(page, "Run"))
    assert "of the original, and not" in card(page, "What the search found").inner_text()
    assert "misses the goal" in before and "meets the goal" in after
    check()
    with page.expect_download() as download:
        press(page, "Download")
    fixed = json.loads(download.value.path().read_text())
    assert fixed["messages"][0]["content"] == "You work for Acme.\r\nBe quick and warm."
    assert fixed["messages"] in [body["messages"] for body in bot.bodies]

    page.reload()
    assert sides(idle(page)) == [before, after] and part(page, "warm.").is_checked()


def test_the_keyboard_alone_switches_a_part_and_runs_it(visit, prompts, bot):
    page = visit(prompts, "inputs/2")
    while page.evaluate("document.activeElement.role") != "checkbox":
        page.keyboard.press("Tab")
    for key in ("ArrowRight", "Space", "Control+Enter"):
        page.keyboard.press(key)
    page.wait_for_selector(".estimate:focus")
    for key in ("Enter", "Tab", "Space", "Tab"):
        page.keyboard.press(key)
    assert bot.bodies == []
    page.keyboard.press("Enter")
    assert "You _ for Acme" in sides(idle(page))[1]
    assert page.inner_text(":focus") == "work"

    for key in ("Space", "ArrowRight", "Space"):
        page.keyboard.press(key)
    assert page.get_by_text("You have edited the input since").is_visible()
    page.keyboard.press("Control+Enter")  # It is within what was agreed for every run.
    assert "You work _ Acme" in sides(idle(page))[1]


def test_a_search_shows_its_cost_outlasts_a_reload_and_is_cancelled(
    visit, prompts, bot, axe_source
):
    page, gate = visit(prompts), threading.Event()
    bot.hold(gate, after=1)
    page.get_by_label("Prompt", exact=True).fill("Say something rude")
    press(page, "Open")
    press(page, "Find the causes")
    press(page, "Agree and start")
    page.get_by_text("tokens in 1 request").wait_for()
    page.reload()
    page.get_by_text("tokens in 1 request").wait_for()
    Checks(page, axe_source)()
    press(page, "Cancel")
    assert "The search was cancelled after" in idle(page).inner_text(".launch")
    gate.set()
    assert "cancelled" in card(go(page, "inputs"), "Latest searches").inner_text()


def test_users_text_stays_text_and_a_failure_is_shown(visit, prompts, bot):
    page = visit(prompts, "inputs/3")
    bot.behave = lambda body: reply([{"message": {"content": HOSTILE}}] * body["n"])
    shown = HOSTILE.replace("\x1b", "\\x1b")
    assert shown in page.inner_text(".passages") and shown in sides(agreed(page, "Run"))[0]
    assert page.locator("main img").count() == 0
    part(page, "rude").click()
    bot.behave = lambda body: error(401, "Wrong key")
    assert "rejected the API key" in agreed(page, "Run").get_by_role("alert").inner_text()
    assert text_of(bot.bodies[-1]).endswith(json.dumps(HOSTILE.replace("rude", "_")) + "}]")


@pytest.mark.llm
def test_a_real_models_decision_is_flipped_by_hand_and_by_the_search(
    visit, butfor_server, axe_source
):
    examples = "Review: I loved it.\nSentiment: positive\nReview: It broke.\nSentiment: negative\n"
    with butfor_server(
        *("serve", "decision", "The food was not good.", "--model", "HuggingFaceTB/SmolLM2-135M"),
        *("--labels", "positive,negative", "--prompt", examples + "Review: {input}\nSentiment:"),
        *("--method", "slots", "--max-samples", 30),
    ) as address:
        page = visit(address, "inputs/1")
        part(page, "not").click()
        press(page, "Run")
        before, after = sides(idle(page))
        assert 'says "negative"' in before and 'says "positive"' in after and "flipped" in after
        Checks(page, axe_source)()

        press(page, "Undo all edits")
        page.get_by_text("Not edited").wait_for()
        press(page, "Find what flips it")
        assert idle(page).locator(".passages mark").count() > 0
        page.get_by_role("button", name="Edit from here").click()
        page.get_by_text("Edited", exact=True).wait_for()
        press(page, "Run")
        assert 'says "positive"' in sides(idle(page))[1]
