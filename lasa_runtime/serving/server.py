"""Listening, and stopping without dropping a request."""

import ipaddress
import signal
import socket

import uvicorn
from fastapi import FastAPI

from lasa_hf.common.messages import logger, warn
from lasa_hf.core.errors_lasa import LaSAError


def bind(host: str, port: int) -> socket.socket:
    """Before the model loads, so that a port in use fails at once. Until `run`, connections are refused."""
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.socket(family, kind, protocol)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except (OSError, UnicodeError) as error:
        raise LaSAError(
            f"Cannot listen on {host!r}, port {port}: {error}. Choose another `host` or `port`."
        ) from error
    return listener


def run(app: FastAPI, listener: socket.socket, has_token: bool) -> None:
    """Until SIGTERM or Ctrl-C, after which it answers the open requests and returns."""
    host, port = listener.getsockname()[:2]
    if not has_token and not ipaddress.ip_address(host).is_loopback:
        warn("Whoever can reach this machine can use the model. `token` prevents that.")
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none", server_header=False))
    # uvicorn passes the signal on once it has stopped, and an orderly stop is no failure.
    previous = signal.signal(signal.SIGTERM, server.handle_exit)
    try:
        listener.listen(server.config.backlog)
        logger.info(f"Serving at http://{f'[{host}]' if ':' in host else host}:{port}")
        server.run([listener])
    finally:
        signal.signal(signal.SIGTERM, previous)
