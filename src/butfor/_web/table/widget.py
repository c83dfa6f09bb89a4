"""The notebook's widget: the page's own modules, whose requests come as the kernel's messages."""

import json
from collections.abc import Callable
from typing import Any

import anywidget
import traitlets
from pydantic import ValidationError

from butfor._core.errors import ButforError, InputError, first_line
from butfor._core.results import Result
from butfor._report.viewer import bundle
from butfor._tabular import Constraints
from butfor._web.guards import RefusalError
from butfor._web.table.desk import Desk
from butfor._web.table.messages import (
    ExplainRequest,
    PeopleRequest,
    PersonRequest,
    RulesRequest,
    ScoreRequest,
)


class WhatIf(anywidget.AnyWidget):
    _esm = f"{bundle.script('widget.js')}export default {{ render: $widget.render }};"
    _css = bundle.style()
    _contents = traitlets.Dict().tag(sync=True)

    def __init__(self, desk: Desk) -> None:
        super().__init__(_contents=desk.contents())
        self.result: Result | None = None
        self.constraints: Constraints | None = None
        self._desk = desk
        self._routes: dict[str, tuple[Any, Callable[[Any], Any]]] = {
            "people": (PeopleRequest, desk.people),
            "person": (PersonRequest, desk.person),
            "score": (ScoreRequest, desk.score),
            "explain": (ExplainRequest, self._explain),
            "relax": (RulesRequest, desk.relax),
            "rules": (RulesRequest, desk.rules),
        }
        self.on_msg(self._answer)

    def __repr__(self) -> str:
        """What a notebook shows without a kernel. The inherited one would hold the script."""
        return "<butfor's what-if. It needs a running kernel.>"

    def _explain(self, request: ExplainRequest) -> Any:
        result, start = self._desk.result(request)
        self.result = result
        self.constraints = self._desk.reader.limits(request.constraints, result.original)
        return json.loads(self._desk.line(result, start, words=True))

    def _answer(self, _: Any, message: dict[str, Any], buffers: Any) -> None:
        status, content = 200, None
        try:
            kind, route = self._routes[message["path"]]
            content = route(kind.model_validate(json.loads(message["body"])))
        except Exception as error:  # Or the form would wait for ever.
            status, content = _refusal(error)
        self.send({"id": message["id"], "status": status, "text": json.dumps(content)})


def _refusal(error: Exception) -> tuple[int, dict[str, Any]]:
    if isinstance(error, RefusalError):
        return error.status, {"detail": str(error), "field": error.field}
    if isinstance(error, ValidationError):
        fault = error.errors()[0]
        field = ".".join(map(str, fault["loc"]))
        return 422, {"detail": f"{field}: {fault['msg']}.", "field": field}
    detail = str(error) if isinstance(error, ButforError) else first_line(error)
    return 422 if isinstance(error, InputError) else 502, {"detail": detail, "field": None}
