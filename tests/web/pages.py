"""Reading the page as its user does."""

_SETTLED = "main[aria-busy=false]:not(:has([aria-busy=true], progress))"

_VIOLATIONS = """async () => {
    const {violations} = await axe.run({resultTypes: ["violations"], preload: false});
    const found = violations.map(v => `${v.impact} ${v.id}: ${v.nodes[0].html.slice(0, 200)}`);
    return document.documentElement.scrollWidth > innerWidth ? [...found, "too wide"] : found;
}"""


def violations(page):
    """What axe-core finds, once its source has been run, and whether the page overflows."""
    return page.evaluate(_VIOLATIONS)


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
