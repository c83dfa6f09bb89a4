"""The what-if inside the user's own program: as a web application, or as a notebook's widget."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from butfor._core.errors import InputError, check_choice, require
from butfor._core.paths import StrPath
from butfor._core.validation import validate

if TYPE_CHECKING:
    from fastapi import FastAPI

    from butfor import DecisionExplainer, PromptExplainer
    from butfor._tabular import TabularExplainer
    from butfor._web.app import Part
    from butfor._web.table.desk import Desk


def web_app(
    explainer: "TabularExplainer | PromptExplainer | DecisionExplainer",
    rows: Any = None,
    *,
    token: str,
    hosts: Sequence[str] = (),
    template: StrPath | None = None,
    free: bool = False,
    **options: Any,
) -> "FastAPI":
    """The page and the HTTP API of `butfor serve`, to run or to mount in your own application.

    It needs the `web` extra.

    Args:
        explainer: Its model answers each request, in several threads at once, and its rules
            always hold.
        rows: A table of people to pick from on the page, or a list of prompts or texts. Without
            it, they are typed in.
        token: What a request must send as `Authorization: Bearer TOKEN`.
        hosts: The names by which the application is reached, besides localhost.
        template: Your own Jinja template for letters, as a file or as text.
        free: For prompts and decisions: the server or function costs nothing, so a request need
            not agree to an estimate.
        **options: Those of `explain`, such as `prefer` and `time_limit`, as the requests' defaults.

    Returns:
        An ASGI application. Its routes are described at `api/openapi.json`.

    Raises:
        InputError: The token is empty or not ASCII, or the rows or an option cannot be used.
        ModelError: The `web` extra is not installed.

    Example:
        >>> import pandas as pd
        >>> from fastapi import FastAPI
        >>> data = pd.DataFrame({"income": range(100)})
        >>> explainer = butfor.TabularExplainer(lambda rows: rows.income >= 50, data, True)
        >>> advice = butfor.web_app(explainer, token="a long secret", hosts=["loans.example.com"])
        >>> FastAPI().mount("/advice", advice)
        >>> "/api/explain" in advice.openapi()["paths"]
        True
    """
    require("fastapi", "web")
    from butfor._web.app import create_app
    from butfor._web.guards import LOOPBACK, Access

    if not (isinstance(token, str) and token.strip() and token.isascii() and token.isprintable()):
        raise InputError("token must be printable ASCII, such as secrets.token_urlsafe().")
    names = [name.lower() for name in (*LOOPBACK, *([hosts] if isinstance(hosts, str) else hosts))]
    part = _part(explainer, rows, template, free, options)
    return create_app([part], Access(token.strip(), names))


def widget(
    explainer: "TabularExplainer",
    rows: Any = None,
    *,
    template: StrPath | None = None,
    **options: Any,
) -> Any:
    """The what-if of `butfor serve` as a notebook's widget. It opens no port.

    It needs the `web` extra, and a running kernel.

    Args:
        explainer: Its model scores the form, and its rules always hold.
        rows: One row, or a table of people to pick from. Without it, a person is typed in.
        template: Your own Jinja template for letters, as a file or as text.
        **options: Those of `explain`, such as `prefer` and `count`.

    Returns:
        An anywidget. Its `result` is the `Result` of its latest search, and its `constraints` are
        the limits that were set for that search. Both are None before the first.

    Raises:
        InputError: The rows or an option cannot be used.
        ModelError: The `web` extra is not installed.

    Example:
        >>> import pandas as pd
        >>> data = pd.DataFrame({"income": range(100)})
        >>> explainer = butfor.TabularExplainer(lambda rows: rows.income >= 50, data, True)
        >>> shown = butfor.widget(explainer, {"income": 40}, prefer="easiest")
        >>> shown.result is None
        True
    """
    for module in ("anywidget", "fastapi"):
        require(module, "web")
    from butfor._web.table.widget import WhatIf

    return WhatIf(_desk(explainer, rows, template, options))


def _part(
    explainer: Any, rows: Any, template: StrPath | None, free: bool, options: dict[str, Any]
) -> "Part":
    from butfor._tabular import TabularExplainer

    if isinstance(explainer, TabularExplainer):
        from butfor._web.table.routes import table_part

        return table_part(_desk(explainer, rows, template, options))
    from butfor._runs.live import live_explainer
    from butfor._web.text.bench import Bench
    from butfor._web.text.routes import text_part

    if template is not None:
        raise InputError("template is for a table's letters. Omit it.")
    is_free = validate("free", free, bool)
    return text_part(Bench(live_explainer(explainer, rows, options), is_free=is_free))


def _desk(explainer: Any, rows: Any, template: StrPath | None, options: dict[str, Any]) -> "Desk":
    from butfor._tabular import TabularExplainer
    from butfor._web.table.desk import Desk

    if not isinstance(explainer, TabularExplainer):
        raise InputError(f"This needs a TabularExplainer, not a {type(explainer).__name__}.")
    if "constraints" in options:
        raise InputError("Give constraints to the explainer, so that they hold in every search.")
    for name in options:
        check_choice("option", name, TabularExplainer.explain.__kwdefaults__ or ())
    return Desk(explainer, rows, options, template=template)
