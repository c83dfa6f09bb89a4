"""Reading the page as its user does."""

_SETTLED = "main[aria-busy=false]:not(:has([aria-busy=true], progress))"


def settled(page):
    page.wait_for_selector(_SETTLED, state="attached")
    return page


def listed(page):
    """The headings of the cases in the list."""
    return settled(page).locator(".cases h3").all_inner_texts()


def tally(page):
    return settled(page).inner_text("#shown")


def search(page, words):
    page.get_by_label("Search the cases").fill(words)
    return listed(page)


def card(page, title):
    return page.locator("section", has=page.get_by_role("heading", name=title)).last


def choose(page, chart, name):
    card(page, chart).locator("button", has=page.get_by_text(name, exact=True)).click()
    return settled(page)


def go(page, path):
    """Another address of the same page, without loading it again."""
    page.evaluate(
        """path => new Promise(done => {
            addEventListener("hashchange", done, {once: true});
            location.hash = `#/${path}`;
        })""",
        path,
    )
    return settled(page)
