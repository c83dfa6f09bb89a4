"""The application: the page, the guards, and whichever parts a command gives it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from fastapi import APIRouter, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, Response

import butfor
from butfor._core.errors import ButforError, InputError
from butfor._report.viewer import page
from butfor._web.guards import Access, Guards, RefusalError

_NOT_JSON = "Send JSON, with the header Content-Type: application/json"


@dataclass(frozen=True)
class Part:
    """Some routes, which go under /api, and what the page needs to know to offer their screens."""

    routes: APIRouter
    contents: dict[str, Any] = field(default_factory=dict)


def create_app(parts: Sequence[Part], access: Access) -> FastAPI:
    """It can be mounted under any path of another application."""
    app = FastAPI(
        title="butfor",
        version=butfor.__version__,
        openapi_url="/api/openapi.json",
        docs_url=None,  # FastAPI's two pages of documentation load their scripts from the network.
        redoc_url=None,
    )
    shell, policy = page.shell(), page.policy(connect="'self'") + "; frame-ancestors 'none'"

    @app.get("/", include_in_schema=False)
    async def front_end() -> Response:
        return HTMLResponse(shell, headers={"Content-Security-Policy": policy})

    @app.get("/api/health")
    async def health() -> dict[str, str]:
        """Whether the server is up. It needs no token."""
        return {"status": "ok"}

    @app.get("/api/contents", include_in_schema=False)
    async def contents() -> Response:
        return for_page({key: value for part in parts for key, value in part.contents.items()})

    for part in parts:
        app.include_router(part.routes, prefix="/api")
    for kind in (RefusalError, RequestValidationError, ButforError):
        app.add_exception_handler(kind, _refuse)
    app.add_middleware(Guards, access=access)
    app.openapi = partial(_with_token, app.openapi)  # type: ignore[method-assign]
    return app


def _with_token(describe: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """The guards check the token before any route, so FastAPI does not know of it."""
    described = describe()
    scheme = {"type": "http", "scheme": "bearer"}
    described.setdefault("components", {})["securitySchemes"] = {"token": scheme}
    described["security"], described["paths"]["/api/health"]["get"]["security"] = (
        [{"token": []}],
        [],
    )
    return described


def for_page(content: Any) -> Response:
    """A reply whose text the page will show."""
    return Response(page.as_json(content), media_type="application/json")


async def _refuse(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        fault = error.errors()[0]
        place, *within = fault["loc"]
        name = ".".join(map(str, within)) if within and fault["type"] != "json_invalid" else place
        is_unread = name == "body" and isinstance(fault.get("input"), bytes)
        words = _NOT_JSON if is_unread else fault["msg"].removeprefix("Value error, ")
        error = RefusalError(422, name, f"{name}: {words}.")
    elif not isinstance(error, RefusalError):
        error = RefusalError(422 if isinstance(error, InputError) else 502, None, str(error))
    return error.response()
