"""An audit as a page, or as a notebook cell. Jinja escapes all of the users' text."""

import base64
import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from markupsafe import Markup

from butfor._core.audits import Audit
from butfor._report.audits import charts, findings, text
from butfor._report.html import environment, shown_settings
from butfor._report.terms import identifier
from butfor._report.wording import printable

_TEMPLATES = Path(__file__).with_name("templates")


def page(audit: Audit) -> str:
    script = (_TEMPLATES / "people.js").read_text(encoding="utf-8")
    return _rendered(
        "audit.html",
        audit,
        is_page=True,
        people=_people(audit),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def notebook_cell(audit: Audit) -> str:
    return _rendered("audit_cell.html", audit, is_page=False)


def _rendered(name: str, audit: Audit, **more: Any) -> str:
    modules = {"draw": charts, "words": findings, "text": text}
    template = environment(_TEMPLATES).get_template(name)
    return template.render(audit=audit, settings=shown_settings(audit.settings), **modules, **more)


def _people(audit: Audit) -> dict[str, Any]:
    """What the page's script lists. Advice that repeats is stored once."""
    people, texts = audit.people, dict[str, int]()
    return {
        "idLabel": printable(str(audit.settings.get("id", "Row"))),
        "ids": [
            f"Input {number:,}" if each is None else printable(_identifier(each))
            for number, each in enumerate(people.id, 1)
        ],
        "group": people.group,
        "standing": people.standing,
        "effort": people.effort,
        "advice": [texts.setdefault(printable(each), len(texts)) for each in people.advice],
        "action": people.action,
        "texts": list(texts),
        "groups": [printable(group.label) for group in audit.groups],
        "lists": dict(_lists(audit)),
    }


def _identifier(value: Any) -> str:
    return identifier(list(value) if isinstance(value, tuple) else value)


def _lists(audit: Audit) -> Iterator[tuple[str, tuple[int, ...]]]:
    """The sets of people that no filter describes, by the names that the template uses."""
    for number, subgroup in enumerate(audit.subgroups):
        yield f"subgroup{number}", subgroup.people
    for number, each in enumerate(audit.dependence):
        yield f"gain{number}", each.would_be_accepted
        yield f"lose{number}", each.would_be_rejected
    for number, action in enumerate(audit.actions):
        yield f"action{number}", action.people
    for coverage in audit.actions.tradeoff:
        yield f"missed{coverage.count}", coverage.missed
    yield "heldOut", audit.actions.held_out
