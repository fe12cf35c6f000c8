"""The routes."""

import asyncio
import base64
import hashlib
import re
from pathlib import Path
from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi.security import HTTPBearer

from ..core.decoding_lasa import Choice
from ..core.errors_lasa import DivergedError, LaSAError
from ..data.writing import to_json
from ..model import Model
from ..predict.inputs import exact_inputs
from ..predict.loaded import load_backend
from ..tasks import Task
from .access import Access, AccessMiddleware
from .batching import Batcher, Job, QueueFullError, Rows
from .requests import BODY_SECONDS, Body, RefusedError, parse_body, read_body

# The queue holds this many of the largest bodies.
_QUEUED_BODIES = 16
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


def create_app(model: Model, *, access: Access, max_body: int, max_queue: int) -> FastAPI:
    backend = load_backend(model)
    summary = f"A model for the task {model.task}."
    app = FastAPI(title="LaSA", version="1", summary=summary, redoc_url=None)
    app.add_middleware(CORSMiddleware, allow_origins=access.origins, allow_methods=["*"], allow_headers=["*"])
    app.add_middleware(AccessMiddleware, access=access)
    batcher = Batcher(backend, max_queue, _QUEUED_BODIES * max_body)

    def job_of(content: bytes) -> Job:
        body = parse_body(content)
        if len(body.inputs) > max_queue:
            raise RefusedError(413, f"A request takes up to {max_queue:,} inputs, not {len(body.inputs):,}.")
        backend.choosing(choice := Choice(body.top_k, body.abstain_below), body.spans)
        inputs = list(exact_inputs(backend.task, body.inputs).read(strict=True))
        return Job(inputs, choice, body.spans, len(content))

    # The body is read here and not by FastAPI, which would hold one of any size, and before the token is checked.
    @app.post(
        "/predict",
        response_model=list[dict[str, Any]],
        response_description="A row for each input, as `lasa predict` writes it",
        responses={status: {"description": reason} for status, reason in _REFUSALS.items()},
        dependencies=[Depends(HTTPBearer(auto_error=False))] if access.token else [],
        openapi_extra={
            "requestBody": {"required": True, "content": {"application/json": {"schema": Body.model_json_schema()}}}
        },
    )
    async def predict(request: Request) -> Response:
        """Label texts, or find their entities."""
        try:
            access.check_token(request)
            rows = batcher.submit(job_of(await read_body(request, max_body)))
            return Response(to_json(await _unless_client_leaves(request, rows)), media_type="application/json")
        except RefusedError as error:
            return error.response
        except QueueFullError:
            return RefusedError(503, "The queue is full. Try again shortly.", {"Retry-After": "1"}).response
        except RecursionError:
            return RefusedError(400, "The JSON is nested too deeply.").response
        except LaSAError as error:
            return RefusedError(500 if isinstance(error, DivergedError) else 422, str(error)).response

    @app.head("/health", include_in_schema=False)
    @app.get("/health")
    async def health() -> dict[str, str]:
        """Answers once the model is loaded, however long the queue is. It needs no token."""
        return {"status": "ok"}

    html, headers = _page(backend.task, needs_token=bool(access.token))

    @app.get("/", include_in_schema=False)
    async def try_it() -> Response:
        return Response(html, headers=headers, media_type="text/html")

    return app


async def _unless_client_leaves(request: Request, rows: "asyncio.Future[Rows]") -> Rows:
    """Clients that time out and retry would otherwise fill the queue with work that nobody waits for."""
    left: asyncio.Future[Any] = asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([rows, left], return_when=asyncio.FIRST_COMPLETED)
        return rows.result() if rows.done() else []
    finally:
        rows.cancel()
        left.cancel()


def _page(task: Task, needs_token: bool) -> tuple[str, dict[str, str]]:
    """The page on which to try a text, and headers under which it runs its own script and style alone."""
    html = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    facts = f'data-task="{task.name}" data-texts="{len(task.texts) or 1}" data-token="{int(needs_token)}"'
    policy = ["default-src 'none'", "connect-src 'self'", "img-src data:", "frame-ancestors 'none'"]
    for kind, code in re.findall(r"<(script|style)>(.*?)</\1>", html, re.DOTALL):
        policy.append(f"{kind}-src 'sha256-{base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()}'")
    return html.replace("<body>", f"<body {facts}>"), {"Content-Security-Policy": "; ".join(policy)}
