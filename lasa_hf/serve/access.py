"""Who may call the server. Any page that its user opens in a browser can send requests to a loopback address."""

import base64
import hmac
import ipaddress
import re
from contextlib import suppress
from dataclasses import dataclass

from fastapi import Request
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from ..common.messages import quoted
from .requests import RefusedError


@dataclass(frozen=True)
class Access:
    """`hosts` are the server's names, and `origins` the other sites whose pages may call it. Either can hold `*`.

    Each route answers with `root_path` before it and without, since only some proxies strip their prefix.
    """

    token: str | None = None
    hosts: tuple[str, ...] = ()
    origins: tuple[str, ...] = ()
    root_path: str = ""

    def check_token(self, request: Request) -> None:
        scheme, _, text = request.headers.get("authorization", "").partition(" ")
        given = text.strip().encode() if scheme.lower() == "bearer" else b""
        if scheme.lower() == "basic":  # Label Studio can send no other kind.
            with suppress(ValueError):
                given = base64.b64decode(text).partition(b":")[2]
        if self.token and not hmac.compare_digest(given, self.token.encode()):
            detail = 'This server needs its token, in the header "Authorization: Bearer TOKEN".'
            raise RefusedError(401, detail, {"WWW-Authenticate": "Bearer"}, unread=True)

    def refusal(self, headers: Headers) -> str | None:
        name = re.sub(r":\d*$", "", headers.get("host", "localhost")).lower()
        if not (_is_fixed(name) or {name, "*"} & set(self.hosts)):
            return f"This server does not answer to the name {quoted(name)}. Start it with --allow-host for that name."
        origin = headers.get("origin")
        if origin is None or {origin, "*"} & set(self.origins) or _is_own(origin, headers):
            return None
        return f"Pages of {quoted(origin)} may not call this server. Start it with --allow-origin for that site."


def _is_fixed(name: str) -> bool:
    """A site can point a name of its own at this machine (DNS rebinding), but none of these."""
    with suppress(ValueError):
        return bool(ipaddress.ip_address(name.strip("[]")))
    return name.rpartition(".")[2] == "localhost"


def _is_own(origin: str, headers: Headers) -> bool:
    """A proxy may rewrite `Host`. Another site's page cannot set the other two headers."""
    hosts = headers.get("host"), headers.get("x-forwarded-host")
    return origin.partition("://")[2] in hosts or headers.get("sec-fetch-site") == "same-origin"


@dataclass
class AccessMiddleware:
    app: ASGIApp
    access: Access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["root_path"] = self.access.root_path
        reason = scope["type"] == "http" and self.access.refusal(Headers(scope=scope))
        await (RefusedError(403, reason, unread=True).response if reason else self.app)(scope, receive, send)
