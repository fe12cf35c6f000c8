"""The requests and answers of Hugging Face's inference clients, for text and token classification."""

from typing import Any, Literal

from fastapi import FastAPI, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from ..core.decoding_lasa import Choice
from ..predict.backends.base import Backend
from .requests import RefusedError, json_response, validated
from .service import Service

_FUNCTIONS = {"classes": "softmax", "multi-label": "sigmoid", "regression": "none"}


class Body(BaseModel):
    model_config = ConfigDict(json_schema_extra={"examples": [{"inputs": "My card has not arrived."}]})

    inputs: Any = Field(description="A text, an object with `text` and `text_pair`, or a list of either")
    parameters: dict[str, Any] | None = Field(None, description="Such as `top_k` or `ignore_labels`")


class _ForLabels(BaseModel, extra="forbid", strict=True):
    top_k: int | None = Field(None, ge=1)
    function_to_apply: str | None = None


class _ForEntities(BaseModel, extra="forbid", strict=True):
    """Entities always come whole, and from all of a text, whatever the strategy and the stride."""

    ignore_labels: list[str] | None = None
    aggregation_strategy: Literal["simple", "first", "average", "max"] | None = None
    stride: int | None = None


_PARAMETERS: dict[str, type[BaseModel]] = {"text-classification": _ForLabels, "token-classification": _ForEntities}


def add_routes(app: FastAPI, service: Service) -> None:
    backends = {backend.task.hub_tag: backend for backend in service.backend.parts}

    @app.post("/", **service.described(Body))
    @app.post("/pipeline/{task}", **service.described(Body))
    async def hugging_face(request: Request) -> Response:
        """For Hugging Face's `InferenceClient`. The task is text-classification or token-classification."""
        body = await service.read(request, Body)
        given, tasks = body.parameters or {}, list(backends)
        if named := request.path_params.get("task"):
            tasks = [task for task in tasks if task == named]
        elif len(tasks) > 1:  # The clients do not say which task they mean.
            tasks = [task for task in tasks if given.keys() & _PARAMETERS[task].model_fields]
        if len(tasks) != 1:
            raise RefusedError(422, f"Send this to {' or '.join(f'/pipeline/{task}' for task in backends)}.")
        backend, parameters = backends[tasks[0]], validated(_PARAMETERS[tasks[0]], given)
        is_batch = isinstance(body.inputs, list)
        items = body.inputs if is_batch else [body.inputs]
        if isinstance(parameters, _ForLabels):
            return json_response(await labels(request, backend, items, parameters))
        ignored = given.get("ignore_labels") or ()
        rows = await service.rows(request, backend, items, Choice())
        found = [[_entity(**each) for each in row["entities"] if each["label"] not in ignored] for row in rows]
        return json_response(found if is_batch else found[0])

    async def labels(request: Request, backend: Backend, items: list[Any], parameters: _ForLabels) -> list[Any]:
        task = backend.task
        if parameters.function_to_apply not in (None, function := _FUNCTIONS[task.name]):
            raise RefusedError(422, f"This model's function_to_apply is {function!r}.")
        choice = Choice((parameters.top_k or len(task.labels)) if task.has_classes else None)
        rows = await service.rows(request, backend, items, choice)
        if blank := [number for number, row in enumerate(rows, start=1) if row["label"] is None]:
            raise RefusedError(422, f"Input {blank[0]} has no text.")
        scored = (row["top_k"] if task.has_classes else [row] for row in rows)
        return [[{"label": str(each["label"]), "score": each["score"]} for each in row] for row in scored]


def _entity(label: str, text: str, **others: Any) -> dict[str, Any]:
    return {"entity_group": label, "word": text, **others}
