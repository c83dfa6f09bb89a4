"""A result's letter for the page, whose policy lets it turn no text into markup."""

import re
from html import escape
from html.parser import HTMLParser
from typing import Any

from butfor._core.errors import InputError
from butfor._core.plain import is_missing, same
from butfor._core.results import Result
from butfor._report.letter_files import Letters
from butfor._report.letter_review import Review
from butfor._report.terms import Terms
from butfor._report.wording import listed, printable
from butfor._tabular.data.inputs import Row
from butfor._tabular.live.model import LiveModel

_BLOCKS = "address article aside blockquote div footer h1 h2 h3 h4 h5 h6 header main p pre section"
_LISTS = "caption dd dl dt li ol table tbody td tfoot th thead tr ul"
_INLINE = "a b br code em hr i img small span strong sub sup u"
_DRAWN = {*_BLOCKS.split(), *_LISTS.split(), *_INLINE.split()}
_VOID = {"br", "hr", "img"}
_UNREAD = {"script", "style", "title"}
_KEPT = {"alt", "class", "colspan", "height", "id", "rowspan", "src", "start", "style", "width"}


def letter_text(live: LiveModel, letters: Letters, result: Result, record: Row) -> str:
    """A letter about other values than those on `record` says so, whatever its template."""
    text = letters.letter(result)
    if not (caveat := _caveat(live, result.original, record)):
        return text
    if letters.ending == ".txt":
        return f"{caveat}\n\n{text}"
    body = re.search(r"<body[^>]*>", text, re.IGNORECASE)
    at = body.end() if body else 0
    return f'{text[:at]}\n<p class="what-if"><b>{escape(caveat)}</b></p>{text[at:]}'


def _caveat(live: LiveModel, row: Row, record: Row) -> str:
    terms, schema, parts = Terms(live.naming.glossary, spaced=True), live.schema, []
    for at, feature in enumerate(schema.features):
        if feature.name in schema.unread:
            continue
        now, was = schema.current(at, row), schema.current(at, record)
        if not (same(now, was) or (is_missing(now) and is_missing(was))):
            new, old = terms.value(feature.name, now, was), terms.value(feature.name, was, now)
            parts.append(f"{terms.label(feature.name)} {new} (not {old})")
    caveat = f"This letter uses values that differ from those on record: {listed(parts or [''])}."
    return printable(caveat) if parts else ""


def letter_words(live: LiveModel, letters: Letters, result: Result, record: Row) -> dict[str, Any]:
    """A faulty template costs the letter, and not the advice that comes with it."""
    try:
        text = letter_text(live, letters, result, record)
    except InputError as error:
        return {"fault": str(error)}
    tree, review = _Tree(), Review()
    tree.feed(f"<pre>{escape(text)}</pre>" if letters.ending == ".txt" else text)
    review.add(result)
    return {
        "text": text,
        "ending": letters.ending,
        "nodes": tree.open[0][2],
        # In a shadow root, the host stands for the document.
        "style": re.sub(r"(?<![\w.#-])(?:body|html|:root)(?=\s*[,{])", ":host", tree.style),
        "warnings": list(review.warnings()),
    }


class _Tree(HTMLParser):
    """Each element as `[tag, attributes, children]`. Only those that lay out text are kept."""

    def __init__(self) -> None:
        super().__init__()
        self.open: list[list[Any]] = [["", {}, []]]
        self.style, self._within = "", ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._within = tag if tag in _UNREAD else ""
        if tag in _DRAWN:
            element = [tag, {name: value for name, value in attrs if name in _KEPT and value}, []]
            self.open[-1][2].append(element)
            self.open += [] if tag in _VOID else [element]

    def handle_endtag(self, tag: str) -> None:
        self._within = ""
        if places := [at for at, element in enumerate(self.open) if element[0] == tag]:
            del self.open[places[-1] :]

    def handle_data(self, data: str) -> None:
        if self._within == "style":
            self.style += data
        elif not self._within:
            self.open[-1][2].append(data)
