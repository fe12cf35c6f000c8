"""Checking a request, from its size to its JSON, and refusing it."""

import asyncio
import json
from contextlib import suppress
from typing import Any, TypeVar

from fastapi import Request, Response
from pydantic import BaseModel, ValidationError
from starlette.types import Receive, Scope, Send

from ..common.messages import quoted
from ..data.writing import to_json

BODY_SECONDS = 30
_LINGER_SECONDS = 5

Shape = TypeVar("Shape", bound=BaseModel)


class RefusedError(Exception):
    def __init__(self, status: int, detail: str, headers: dict[str, str] | None = None, unread: bool = False):
        super().__init__(detail)
        # Hugging Face's clients show the reason from this header.
        headers = {"X-Error-Message": detail[:500].strip().encode("unicode_escape").decode(), **(headers or {})}
        self.response, self.unread = json_response({"detail": detail}, status, headers, unread), unread


def json_response(
    value: Any, status: int = 200, headers: dict[str, str] | None = None, unread: bool = False
) -> Response:
    """`unread` says that the client may still be sending its body."""
    return (_Lingering if unread else Response)(to_json(value), status, headers, "application/json")


class _Lingering(Response):
    """It answers at once, and then discards the body: closing on a client that is sending would lose it the answer."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        await send({"type": "http.response.body", "body": self.body, "more_body": True})
        with suppress(TimeoutError):
            async with asyncio.timeout(_LINGER_SECONDS):
                while (await receive()).get("more_body"):
                    pass
        await send({"type": "http.response.body"})


async def read_body(request: Request, limit: int) -> bytes:
    # Browsers send the other types to any site without asking it first.
    kind = request.headers.get("content-type", "application/json").partition(";")[0].strip().lower()
    if kind != "application/json":
        detail = f'Send the header "Content-Type: application/json", not {quoted(kind)}. In curl, use --json.'
        raise RefusedError(415, detail, unread=True)
    too_large = f"The body is over this server's limit of {limit:,} bytes. Send fewer texts at a time."
    if int(request.headers.get("content-length", 0)) > limit:
        raise RefusedError(413, too_large, unread=True)
    body = bytearray()
    try:
        async with asyncio.timeout(BODY_SECONDS):
            while True:
                part = await request.receive()
                body += part.get("body", b"")
                if len(body) > limit:
                    raise RefusedError(413, too_large, unread=part.get("more_body", False))
                if part["type"] == "http.disconnect":
                    raise RefusedError(400, "The connection closed before the body's end.")
                if not part.get("more_body"):
                    return bytes(body)
    except TimeoutError:
        raise RefusedError(408, f"The body took over {BODY_SECONDS} seconds.", {"Connection": "close"}) from None


def parse_body(body: bytes, shape: type[Shape]) -> Shape:
    try:
        value = json.loads(body)
    except ValueError as error:
        raise RefusedError(400, f"The body is not JSON: {error}.") from None
    if not isinstance(value, dict):
        raise RefusedError(422, f"The body has to be an object. {_fields(shape)}")
    return validated(shape, value)


def validated(shape: type[Shape], value: dict[str, Any]) -> Shape:
    try:
        return shape.model_validate(value)
    except ValidationError as error:
        problems = "; ".join(f"{quoted(*each['loc'][:1] or [''])}: {each['msg']}" for each in error.errors()[:3])
        raise RefusedError(422, f"{problems}. {_fields(shape)}") from None


def _fields(shape: type[BaseModel]) -> str:
    return f"The fields are {', '.join(field.alias or name for name, field in shape.model_fields.items())}."
