"""The page: empty for a server to fill, or as a report with its data inside."""

import base64
import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from markupsafe import Markup

from butfor._report import html
from butfor._report.viewer import bundle
from butfor._report.viewer.entries import PART
from butfor._report.viewer.overview import Survey
from butfor._report.viewer.runs import Run
from butfor._report.wording import printable

_MOST_WITHOUT_SCRIPTS = 50

_CODE = re.compile(r"\\\\|\\[bfr]|\\u00[01].|[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
"""A control code as JSON holds it. An escaped backslash is matched only to step over it."""


def policy(*, connect: str = "'none'") -> str:
    """The page may run its own script and styles, and turn no text into markup."""
    styles = f"{_hash(bundle.style())} {_hash(html.style())}"
    return (
        f"default-src 'none'; script-src {_hash(bundle.script())}; style-src {styles}; "
        f"img-src data:; connect-src {connect}; base-uri 'none'; form-action 'none'; "
        "require-trusted-types-for 'script'"
    )


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def shell() -> str:
    """The page with no data. Its server sends the policy."""
    return "".join(_page(policy=None, data=(), summary=None))


def report(runs: Sequence[Run]) -> Iterator[str]:
    """The runs as one file, a little at a time. It reads each more than once."""
    surveys = [run.survey(run.results) for run in runs]
    first = list(islice(runs[0].results, _MOST_WITHOUT_SCRIPTS))
    data = ((path, Markup(_inert(content))) for path, content in _answers(runs, surveys))
    return _page(policy=policy(), data=data, summary=surveys[0].summary, results=first)


def _page(**content: Any) -> Iterator[str]:
    code = {"script": bundle.script(), "style": bundle.style(), "plain_style": html.style()}
    template = html.environment().get_template("page.html")
    return template.generate({name: Markup(text) for name, text in code.items()} | content)


def _answers(runs: Sequence[Run], surveys: list[Survey]) -> Iterator[tuple[str, Any]]:
    """What the server would say, by path."""
    yield "contents", {"runs": [run.name for run in runs]}
    for place, (run, found) in enumerate(zip(runs, surveys, strict=True), 1):
        entries, parts = [], 0
        for number, result in enumerate(islice(run.results, found.total), 1):
            yield f"runs/{place}/cases/{number}", run.case(result, number, found.overview["notes"])
            entries.append(run.entry(result, number))
            if len(entries) == PART or number == found.total:
                parts += 1
                yield f"runs/{place}/entries/{parts}", entries
                entries = []
        if document := run.document():
            yield f"runs/{place}/document", document
        sizes = dict.fromkeys(["total", "covered"], found.total)
        yield f"runs/{place}", {**sizes, "parts": parts, "overview": found.overview}


def as_json(content: Any) -> str:
    """For the page, with the control codes in users' text spelled out."""
    text = json.dumps(content, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return _CODE.sub(_spelled, text)


def _spelled(match: re.Match[str]) -> str:
    return json.dumps(printable(json.loads(f'"{match[0]}"')))[1:-1]


def _inert(content: Any) -> str:
    """JSON that cannot end its script element."""
    return as_json(content).replace("<", "\\u003c")
