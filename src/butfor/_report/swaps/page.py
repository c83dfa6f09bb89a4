"""An audit of swaps as a page, or as a notebook cell. Jinja escapes all of the users' text."""

from pathlib import Path

from butfor._core.swaps import SwapAudit
from butfor._report.html import environment, shown_settings
from butfor._report.swaps import charts, excerpts, findings

_TEMPLATES = Path(__file__).with_name("templates")
_AUDIT_STYLES = Path(__file__).parents[1] / "audits" / "templates"


def page(audit: SwapAudit) -> str:
    return _rendered("swaps.html", audit, is_page=True)


def notebook_cell(audit: SwapAudit) -> str:
    return _rendered("swaps_cell.html", audit, is_page=False)


def _rendered(name: str, audit: SwapAudit, *, is_page: bool) -> str:
    template = environment(_TEMPLATES, _AUDIT_STYLES).get_template(name)
    modules = {"draw": charts, "words": findings, "excerpts": excerpts}
    settings = shown_settings(audit.settings | audit.provenance)
    return template.render(audit=audit, settings=settings, is_page=is_page, **modules)
