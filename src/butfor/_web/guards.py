"""What every request must pass before a route sees it, and the headers of every reply."""

import secrets
from collections.abc import Collection
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK = ("localhost", "127.0.0.1", "::1")

_PUBLIC = ("/", "/api/health")
"""These hold no data. Every other path needs the token, also one that is added later."""

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
}


@dataclass(frozen=True)
class Access:
    """Who may ask, and for how much."""

    token: str = field(repr=False)
    hosts: Collection[str] = LOOPBACK
    """The names by which the server may be reached. Another site can point its own name here."""
    most_bytes: int = 1_000_000
    most_at_once: int = 128


class RefusalError(Exception):
    """A reply of 4xx. `field` is the header or the part of the request that is at fault."""

    def __init__(self, status: int, field: str | None, detail: str) -> None:
        super().__init__(detail)
        self.status, self.field = status, field

    def response(self) -> JSONResponse:
        headers = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}
        # A message may quote half of a surrogate pair, which UTF-8 cannot hold.
        detail, name = (t and t.encode(errors="replace").decode() for t in (str(self), self.field))
        return JSONResponse(
            {"detail": detail, "field": name}, self.status, headers.get(self.status)
        )


class Guards:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access, self._pending = app, access, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in _HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        try:
            self._admit(scope)
            replay = await self._buffered(receive)
            if self._pending >= self._access.most_at_once:
                raise RefusalError(429, None, "The server is busy. Try again in a moment.")
        except RefusalError as refusal:
            return await refusal.response()(scope, receive, send_with_headers)
        self._pending += 1
        try:
            return await self._app(scope, replay, send_with_headers)
        finally:
            self._pending -= 1

    def _admit(self, scope: Scope) -> None:
        headers, access = Headers(scope=scope), self._access
        host = headers.get("host", "").lower()
        if _name(host) not in access.hosts:
            way_out = "Start it with --allow-host NAME to change that."
            raise RefusalError(400, "Host", f"This server does not go by that name. {way_out}")
        if headers.get("origin", "").lower() not in ("", f"http://{host}", f"https://{host}"):
            raise RefusalError(403, "Origin", "Another site's page may not call this server.")
        if scope["path"].removeprefix(scope.get("root_path", "")) in _PUBLIC:
            return
        scheme, _, token = headers.get("authorization", "").partition(" ")
        is_right = secrets.compare_digest(token.strip().encode("latin-1"), access.token.encode())
        if scheme.lower() != "bearer" or not is_right:
            raise RefusalError(
                401, "Authorization", "Send the token as Authorization: Bearer TOKEN."
            )

    async def _buffered(self, receive: Receive) -> Receive:
        """The body is counted as it comes, since its stated length may be absent or untrue."""
        messages, size, most = list[Message](), 0, self._access.most_bytes
        while not messages or messages[-1].get("more_body"):
            messages.append(await receive())
            if (size := size + len(messages[-1].get("body", b""))) > most:
                raise RefusalError(413, "body", f"The request is larger than {most:,} bytes.")
        waiting = iter(messages)

        async def replay() -> Message:
            return next(waiting, None) or await receive()

        return replay


def _name(host: str) -> str | None:
    try:
        return urlsplit(f"//{host}").hostname
    except ValueError:
        return None
