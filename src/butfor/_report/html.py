"""Results as HTML without scripts, for a notebook. Jinja escapes all of the users' text."""

import json
from collections.abc import Iterable
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from butfor._core.results import Counterfactual, FeatureChange, Result
from butfor._core.summaries import Summary
from butfor._report import advice, charts, diffs, proofs, summary_tables, wording
from butfor._report.summary import summarize
from butfor._report.terms import Terms, heading

TEMPLATES = Path(__file__).with_name("templates")

_MOST_IN_A_CELL = 10


@cache
def environment(*more_templates: Path) -> Environment:
    """Other reports add their own templates, which can extend `base.html`."""
    jinja = Environment(
        loader=FileSystemLoader([TEMPLATES, *more_templates]),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    jinja.globals.update(wording=wording, advice=advice, charts=charts, diffs=diffs, proofs=proofs)
    jinja.globals.update(
        tables=summary_tables, grid=_before_and_after, terms_of=Terms.of, heading=heading
    )
    return jinja


def visible(value: Any) -> Any:
    return wording.printable(value, keep_lines=True) if type(value) is str else value


def style() -> str:
    return (TEMPLATES / "style.css").read_text(encoding="utf-8")


def notebook_cell(results: Iterable[Result]) -> str:
    summary = summarize(results)
    total = sum(summary.statuses.values())
    shown = list(islice(results, _MOST_IN_A_CELL))
    template = environment().get_template("cell.html")
    return template.render(summary=None if total == 1 else summary, results=shown, total=total)


def summary_cell(summary: Summary) -> str:
    return environment().get_template("cell.html").render(summary=summary, results=[], total=0)


def shown_settings(settings: dict[str, Any]) -> dict[str, str]:
    return {
        name: value if isinstance(value, str) else json.dumps(_keyed(value), ensure_ascii=False)
        for name, value in settings.items()
        if value not in (None, [], {})
    }


def _keyed(value: Any) -> Any:
    """A setting as JSON can show it, less its empty parts."""
    if isinstance(value, dict):
        return {str(k): _keyed(v) for k, v in value.items() if v not in (None, [], {})}
    if isinstance(value, list):
        return [_keyed(item) for item in value]
    return value if isinstance(value, int | float | None) else str(value)


def _before_and_after(result: Result) -> list[tuple[str, str, list[str]]]:
    """For each feature that any answer changes: its name, its value, and each answer's value."""
    answers = [_by_feature(answer) for answer in result.counterfactuals]
    changed = {name: change for changes in answers for name, change in changes.items()}
    terms = Terms.of(result)
    return [
        (
            terms.label(change.feature),
            terms.ends(change)[0],
            [terms.ends(changes[name])[1] if name in changes else "" for changes in answers],
        )
        for name, change in changed.items()
    ]


def _by_feature(answer: Counterfactual) -> dict[str, FeatureChange]:
    return {str(c.feature): c for c in answer.changes if isinstance(c, FeatureChange)}
