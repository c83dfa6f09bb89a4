"""The HTTP API of a table's live model."""

import json
from collections.abc import Callable
from typing import Any

from fastapi import APIRouter
from fastapi.responses import Response

from butfor._web.app import Part
from butfor._web.table.desk import Desk
from butfor._web.table.messages import (
    ExplainRequest,
    PeopleRequest,
    PersonRequest,
    Refusal,
    Relaxations,
    RulesRequest,
    Score,
    ScoreRequest,
)

_Route = Callable[[Any], Response]

_JSON = "application/json"
_REFUSALS = {
    401: "The token is missing or wrong.",
    413: "The request is too large.",
    422: "A field cannot be used.",
    429: "Too many requests are under way.",
    502: "The model failed.",
}
_RESULT = {
    "type": "object",
    "description": "The fields of butfor.Result. NaN and infinity are written as "
    '{"$float": "nan"} and {"$float": "inf"}.',
    "required": ["format", "kind", "status", "original", "counterfactuals"],
    "properties": {
        "format": {"type": "integer"},
        "kind": {"const": "tabular"},
        "status": {"enum": ["found", "none_found", "nothing_to_explain"]},
        "original": {"type": "object"},
        "score": {"type": "number"},
        "cutoff": {"type": "number"},
        "counterfactuals": {
            "type": "array",
            "description": "The verified answers, best first.",
            "items": {
                "type": "object",
                "properties": {
                    "input": {"type": "object"},
                    "changes": {"type": "array", "items": {"type": "object"}},
                    "score": {"type": "number"},
                },
            },
        },
        "reasons": {"type": "array", "items": {"type": "object"}},
        "reason": {"type": "string", "description": "Why there is no answer."},
        "proof": {"type": "object"},
        "notes": {"type": "array", "items": {"type": "string"}},
    },
}


def table_part(desk: Desk) -> Part:
    refusals: dict[int | str, dict[str, Any]] = {
        status: {"model": Refusal, "description": words} for status, words in _REFUSALS.items()
    }
    routes = APIRouter(responses=refusals)
    letter_type = "text/plain" if desk.letters.ending == ".txt" else "text/html"

    def route(
        name: str, media: str = _JSON, schema: Any = None, **more: Any
    ) -> Callable[[_Route], object]:
        if "response_model" not in more:
            reply = {"content": {media: {"schema": schema or {"type": "string"}}}}
            more |= {"response_class": Response, "responses": {200: reply}}
        return routes.post(f"/{name}", operation_id=name, **more)

    @route("explain", schema=_RESULT)
    def explain(request: ExplainRequest) -> Response:
        """Verified answers for one row, as one line of a results file."""
        return Response(desk.explain(request), media_type=_JSON)

    @route("score", response_model=Score)
    def score(request: ScoreRequest) -> Response:
        """The model's score for a row, and for other values of its columns."""
        return _json(desk.score(request))

    @route("relax", response_model=Relaxations)
    def relax(request: RulesRequest) -> Response:
        """For a row without an answer, whether lifting each single limit would give it one."""
        return _json(desk.relax(request))

    @route("letter", letter_type)
    def letter(request: ExplainRequest) -> Response:
        """The letter for the result that `explain` gives."""
        return Response(desk.letter(request).encode(errors="replace"), media_type=letter_type)

    @route("rules", "application/toml")
    def rules(request: RulesRequest) -> Response:
        """The server's rules and the request's limits, as one file for `--rules`."""
        return Response(desk.rules(request), media_type="application/toml")

    # These two only fill the page. As POSTs, they keep a name that is searched for out of logs.
    @route("people", include_in_schema=False)
    def people(request: PeopleRequest) -> Response:
        return _json(desk.people(request))

    @route("person", include_in_schema=False)
    def person(request: PersonRequest) -> Response:
        return _json(desk.person(request))

    return Part(routes, {"table": desk.contents()})


def _json(content: Any) -> Response:
    return Response(json.dumps(content, allow_nan=False), media_type=_JSON)
