"""Listening, and stopping without dropping a request."""

import asyncio
import errno
import ipaddress
import os
import signal
import socket
import sys
from contextlib import suppress
from functools import cache
from types import FrameType
from typing import Any

import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.http.h11_impl import H11Protocol

from ..common.messages import logger, warn
from ..core.errors_lasa import LaSAError

# A client that takes none of its answer for this long is dropped. It would hold the memory, and keep SIGTERM waiting.
_UNREAD_MILLISECONDS = 30_000
# A request's header may take this long, beyond the time for which an idle connection is kept.
_HEADER_SECONDS = 5


class _Connection(H11Protocol):
    """uvicorn by itself waits for ever for a first header, and for any that has begun."""

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._expect_request()

    def on_response_complete(self) -> None:
        self._timer.cancel()
        self._expect_request()
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def _expect_request(self) -> None:
        last, seconds = self.cycle, self.timeout_keep_alive + _HEADER_SECONDS
        self._timer = self.loop.call_later(seconds, lambda: self.transport.close() if self.cycle is last else None)


class Server(uvicorn.Server):
    def __init__(self, app: FastAPI, keep_alive: int):
        settings: dict[str, Any] = {"log_level": "warning", "ws": "none", "server_header": False}
        super().__init__(uvicorn.Config(app, http=_Connection, timeout_keep_alive=keep_alive, **settings))
        self._warn_once = cache(warn)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        asyncio.get_running_loop().set_exception_handler(self._report)
        await super().startup(sockets)

    def _report(self, loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        """asyncio would print thousands of tracebacks a second while it cannot accept."""
        if getattr(context.get("exception"), "errno", None) in (errno.EMFILE, errno.ENFILE):
            self._warn_once("Too many connections are open, so new ones have to wait. Raise `ulimit -n`.")
        else:
            loop.default_exception_handler(context)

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
        if sys.platform != "win32":  # There it would let two servers share a port.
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


def is_loopback(listener: socket.socket) -> bool:
    return ipaddress.ip_address(listener.getsockname()[0]).is_loopback


def run(app: FastAPI, listener: socket.socket, keep_alive: int, path: str = "") -> None:
    """Until SIGTERM or Ctrl-C, after which it answers the open requests and returns. A second Ctrl-C exits."""
    host, port = listener.getsockname()[:2]
    if sys.platform == "linux":  # Each connection is an open file, and the usual soft limit is 1,024.
        import resource

        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    server = Server(app, keep_alive)
    # uvicorn passes the signal on once it has stopped, and an orderly stop is no failure.
    previous = signal.signal(signal.SIGTERM, server.handle_exit)
    try:
        listener.listen(server.config.backlog)
        logger.info(f"Serving at http://{f'[{host}]' if ':' in host else host}:{port}{path}")
        server.run([listener])
    finally:
        signal.signal(signal.SIGTERM, previous)
