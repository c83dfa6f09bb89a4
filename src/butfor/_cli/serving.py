"""What the commands that start a server share: their options, the token and the address."""

import os
import secrets
import signal
import sys
import threading
import webbrowser
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

from butfor._cli.output import notice, say
from butfor._core.errors import InputError, require
from butfor._runs.descriptions.shared import Help

if TYPE_CHECKING:
    from butfor._web.app import Part

_PANEL = "Server"
_EVERYWHERE = ("0.0.0.0", "::")


@dataclass(frozen=True)
class ServerOptions:
    port: Annotated[int, Help("The port. With 0, any free one.", _PANEL)] = 0
    host: Annotated[str, Help("The address to listen on.", _PANEL)] = "127.0.0.1"
    allow_host: Annotated[
        list[str] | None, Help("Another name by which browsers reach the server.", _PANEL, "NAME")
    ] = None
    open: Annotated[bool, Help("Open the page in your browser.", _PANEL)] = False


def run_server(options: ServerOptions, prepare: Callable[[], Sequence["Part"]]) -> None:
    """Serve until Ctrl-C. The extra, the token and the port are checked before `prepare` works."""
    for module in ("fastapi", "uvicorn"):
        require(module, "web")
    from butfor._web.app import create_app
    from butfor._web.guards import LOOPBACK, Access
    from butfor._web.server import listen, serve

    given = os.environ.get("BUTFOR_TOKEN", "").strip()
    if not (given.isascii() and given.isprintable()):
        raise InputError("BUTFOR_TOKEN must be printable ASCII, since it travels in a header.")
    if not 0 <= options.port <= 65535:
        raise InputError(f"--port must be from 0 to 65535, not {options.port}.")
    token = given or secrets.token_urlsafe(24)
    host = "localhost" if options.host in _EVERYWHERE else options.host
    names = [name.lower() for name in (*LOOPBACK, host, *(options.allow_host or ()))]
    with listen(options.host, options.port) as listener:
        app = create_app(prepare(), Access(token, names))
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
        with_token = f"{address}?token={quote(token, safe='')}"
        # A token that outlives the server is kept out of logs.
        say(f"{address}?token=$BUTFOR_TOKEN" if given and not sys.stdout.isatty() else with_token)
        if options.host not in LOOPBACK:
            notice("Other machines can reach this server, and nothing is encrypted.", "yellow")
        notice("Open that address in a browser. Ctrl-C stops the server.")
        if options.open:
            # A browser that runs in the terminal returns only when it is closed.
            threading.Thread(target=webbrowser.open, args=[with_token], daemon=True).start()
        # As on Ctrl-C, so that a command removes its temporary files.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            serve(app, listener)
