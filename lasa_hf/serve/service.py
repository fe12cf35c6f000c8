"""What every route does with a request: admit it, queue its texts, and wait for their rows."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fastapi import Depends, Request
from fastapi.security import HTTPBearer
from pydantic import BaseModel

from ..core.decoding_lasa import Choice
from ..core.files_lasa import files_checksum
from ..model import Model
from ..predict.backends.base import Backend
from ..predict.inputs import exact_inputs
from ..predict.loaded import load_backend, version_of, with_fallback
from ..predict.several import together
from ..terms.loading import Terms
from .access import Access
from .batching import Batcher, Job, Rows
from .requests import BODY_SECONDS, RefusedError, Shape, parse_body, read_body

# The queue holds this many of the largest bodies.
_QUEUED_BODIES = 16
_MODEL_FILES = (".safetensors", ".bin", ".onnx", ".data", ".json", ".gz")
_REFUSALS = {
    400: "The body is not JSON",
    401: "The token is missing or wrong",
    403: "The server's name or the calling site is not allowed",
    408: f"The body took over {BODY_SECONDS} seconds",
    413: "The body is too large, or has too many inputs",
    415: "The content type is not application/json",
    422: "The JSON does not fit this model",
    503: "The queue is full",
}


class Service:
    """`backend` runs all the `models`, which are described in the order in which they were named."""

    def __init__(
        self,
        models: Sequence[Model],
        access: Access,
        max_body: int,
        max_queue: int,
        terms: Terms | None = None,
        threshold: float | None = None,
        fallback: Model | None = None,
    ):
        self.access, self._max_body, self._max_queue = access, max_body, max_queue
        backend = together([(model, load_backend(model)) for model in models], terms)
        self.backend = with_fallback(backend, fallback).choosing(Choice(threshold=threshold))
        self.models = list(map(_facts, models))
        self._batcher = Batcher(max_queue, _QUEUED_BODIES * max_body)

    def described(self, shape: type[BaseModel]) -> dict[str, Any]:
        """What FastAPI would know of a route if it read the body itself."""
        content = {"application/json": {"schema": shape.model_json_schema()}}
        return {
            "responses": {status: {"description": reason} for status, reason in _REFUSALS.items()},
            "dependencies": [Depends(HTTPBearer(auto_error=False))] if self.access.token else [],
            "openapi_extra": {"requestBody": {"required": True, "content": content}},
        }

    async def read(self, request: Request, shape: type[Shape]) -> Shape:
        """FastAPI would hold a body of any size, and before the token is checked."""
        self.access.check_token(request)
        content = await read_body(request, self._max_body)
        request.state.size = len(content)
        return parse_body(content, shape)

    async def rows(
        self, request: Request, backend: Backend, items: list[Any], choice: Choice, spans: bool = False
    ) -> Rows:
        if len(items) > self._max_queue:
            raise RefusedError(413, f"A request takes up to {self._max_queue:,} inputs, not {len(items):,}.")
        backend.choosing(choice, spans)
        inputs = list(exact_inputs(backend.task, items).read(strict=True))
        rows = self._batcher.submit(Job(backend, inputs, choice, spans, request.state.size))
        # Clients that time out and retry would otherwise fill the queue with work that nobody waits for.
        left: asyncio.Future[Any] = asyncio.ensure_future(request.receive())
        try:
            await asyncio.wait([rows, left], return_when=asyncio.FIRST_COMPLETED)
            if not rows.done():
                raise RefusedError(400, "The connection closed before the answer.")
            return rows.result()
        finally:
            rows.cancel()
            left.cancel()


def _facts(model: Model) -> dict[str, Any]:
    """Without a folder's path, which is no client's business. Its revision is the same on every machine."""
    name, revision, _ = version_of(model, None)
    if (folder := Path(name)).is_absolute():
        files = (path for path in folder.iterdir() if path.suffix in _MODEL_FILES and path.is_file())
        name, revision = folder.name, files_checksum(files)[:12]
    task = load_backend(model).task
    labels = task.as_given(sorted(task.entity_types) or list(task.labels))
    return {"name": name, "revision": revision, "task": task.name, "labels": labels}
