"""Listening, and stopping without dropping a request."""

import ipaddress
import os
import signal
import socket
from contextlib import suppress
from types import FrameType

import uvicorn
from fastapi import FastAPI

from ..common.messages import logger, warn
from ..core.errors_lasa import LaSAError

# A client that takes none of its answer for this long is dropped. It would hold the memory, and keep SIGTERM waiting.
_UNREAD_MILLISECONDS = 30_000


class _Server(uvicorn.Server):
    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        # uvicorn would wait for the running batch all the same, and print a traceback for each open request.
        if self.should_exit and sig == signal.SIGINT:
            os._exit(128 + sig)
        super().handle_exit(sig, frame)


def bind(host: str, port: int) -> socket.socket:
    """Before the model loads, so that a port in use fails at once. Until `run`, connections are refused."""
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.socket(family, kind, protocol)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        if hasattr(socket, "TCP_USER_TIMEOUT"):
            with suppress(OSError):  # Some sandboxes lack it.
                listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, _UNREAD_MILLISECONDS)
        listener.bind(address)
    except (OSError, UnicodeError) as error:
        raise LaSAError(
            f"Cannot listen on {host!r}, port {port}: {error}. Choose another `host` or `port`."
        ) from error
    return listener


def run(app: FastAPI, listener: socket.socket, has_token: bool) -> None:
    """Until SIGTERM or Ctrl-C, after which it answers the open requests and returns. A second Ctrl-C exits."""
    host, port = listener.getsockname()[:2]
    if not has_token and not ipaddress.ip_address(host).is_loopback:
        warn("Whoever can reach this machine can use the model. `token` prevents that.")
    server = _Server(uvicorn.Config(app, log_level="warning", ws="none", server_header=False))
    # uvicorn passes the signal on once it has stopped, and an orderly stop is no failure.
    previous = signal.signal(signal.SIGTERM, server.handle_exit)
    try:
        listener.listen(server.config.backlog)
        logger.info(f"Serving at http://{f'[{host}]' if ':' in host else host}:{port}")
        server.run([listener])
    finally:
        signal.signal(signal.SIGTERM, previous)
