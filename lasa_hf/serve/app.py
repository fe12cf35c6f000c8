"""The server's own routes, and those of the clients that it adapts to."""

from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.middleware.cors import CORSMiddleware
from pydantic import BaseModel, ConfigDict, Field

from ..core.decoding_lasa import Choice
from ..core.errors_lasa import DivergedError, LaSAError
from . import hugging_face, label_studio, page
from .access import AccessMiddleware
from .requests import RefusedError, json_response
from .service import Service


class Body(BaseModel):
    model_config = ConfigDict(
        extra="forbid", strict=True, json_schema_extra={"examples": [{"inputs": ["My card has not arrived."]}]}
    )

    inputs: list[Any] | str = Field(description="A text, or a list of texts, of pairs, or of objects with `text`")
    top_k: int | None = Field(None, description="How many of the likeliest labels to add")
    abstain_below: float | None = Field(None, description="The confidence that an answer needs")
    # Far below this, nearly every span of a text would be a candidate.
    threshold: float | None = Field(None, ge=0.01, description="The score above which an entity is given")
    spans: bool = Field(False, description="Whether to add each text's spans")


def create_app(service: Service) -> FastAPI:
    refusals: dict[Any, Any] = dict.fromkeys((RefusedError, LaSAError, RecursionError), _refuse)
    app = FastAPI(title="LaSA", version="1", docs_url=None, redoc_url=None, exception_handlers=refusals)
    app.add_middleware(CORSMiddleware, allow_origins=service.access.origins, allow_methods=["*"], allow_headers=["*"])
    app.add_middleware(AccessMiddleware, access=service.access)

    @app.post("/predict", response_model=list[dict[str, Any]], **service.described(Body))
    async def predict(request: Request) -> Response:
        """Label texts, or find their entities. The answer has a row for each input, as `lasa predict` writes it."""
        body = await service.read(request, Body)
        items = [body.inputs] if isinstance(body.inputs, str) else body.inputs
        choice = Choice(body.top_k, body.abstain_below, body.threshold)
        return json_response(await service.rows(request, service.backend, items, choice, body.spans))

    @app.head("/health", include_in_schema=False)
    @app.get("/health")
    async def health() -> dict[str, str]:
        """Answers once the model is loaded, however long the queue is. It needs no token."""
        return {"status": "ok"}

    @app.get("/info", response_model=dict[str, Any])
    async def info(request: Request) -> Response:
        """Each model's name, revision, task and labels."""
        service.access.check_token(request)
        return json_response({"models": service.models})

    for part in (hugging_face, label_studio, page):
        part.add_routes(app, service)
    return app


async def _refuse(_: Request, error: Exception) -> Response:
    if isinstance(error, RecursionError):
        error = RefusedError(400, "The JSON is nested too deeply.")
    if not isinstance(error, RefusedError):
        error = RefusedError(500 if isinstance(error, DivergedError) else 422, str(error))
    return error.response
