"""Running an application on a port."""

import socket
import sys

import uvicorn
from fastapi import FastAPI

from butfor._core.errors import InputError

_SECONDS_TO_FINISH = 2
"""What open requests get after Ctrl-C."""
_SECONDS_A_TURN = 0.0005
"""A request waits this long for a busy thread after each read or write. Python's own is 5 ms."""


def listen(host: str, port: int) -> socket.socket:
    """From here on requests wait for their turn, so the address can be given out at once."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise InputError(f"Cannot listen on port {port} of {host}: {cause}.") from error
    # Or the body of a small reply would wait 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(app: FastAPI, listener: socket.socket) -> None:
    """Until the process is interrupted. No request is logged, since an address holds the token."""
    sys.setswitchinterval(_SECONDS_A_TURN)
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    uvicorn.Server(config).run([listener])
