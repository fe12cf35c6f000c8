"""Label Studio's protocol for an ML backend. Its offsets count code points, and CR and LF each, as ours do."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

from fastapi import FastAPI, Request, Response
from pydantic import BaseModel, Field

from ..common.messages import listed_quoted, warn
from ..core.decoding_lasa import Choice
from ..predict.backends.base import Backend
from ..tasks import Task
from ..tasks.within_text import WithinTextTask
from .requests import RefusedError, json_response
from .service import Service

# Label Studio sends all selected tasks at once. Given one result for many, it sends them again one by one.
_ONE_BY_ONE: dict[str, Any] = {"results": [{}]}


class Setup(BaseModel):
    label_config: str = Field(alias="schema", description="The project's labelling config")


class Tasks(BaseModel):
    tasks: list[dict[str, Any]] = Field(description="Each with its text under `data`")
    label_config: str = Field(description="The project's labelling config")


@dataclass(frozen=True)
class _Control:
    """A tag of the config that takes labels. `values` has what it stores for each of the model's that it offers."""

    tag: ElementTree.Element
    fields: tuple[str, ...]
    values: dict[str, Any]

    def result(self, labels: list[Any], score: float, **place: Any) -> Iterator[dict[str, Any]]:
        kind, names = self.tag.tag.lower(), {"from_name": self.tag.get("name"), "to_name": self.tag.get("toName")}
        is_single = kind == "choices" and self.tag.get("choice") != "multiple"
        if values := [self.values[name] for name in map(str, labels) if name in self.values]:
            yield names | {"type": kind, "score": score, "value": place | {kind: values[:1] if is_single else values}}


def add_routes(app: FastAPI, service: Service) -> None:
    parts = service.backend.parts
    version = " + ".join(f"{model['name']}@{model['revision'][:12]}" for model in service.models)

    @app.get("/label-studio/health")
    async def health(request: Request) -> dict[str, str]:
        """Label Studio's first call, which tells it whether its password is right."""
        service.access.check_token(request)
        return {"status": "UP"}

    @app.post("/label-studio/setup", **service.described(Setup))
    async def setup(request: Request) -> Response:
        """Check that a Label Studio project has a control for the model's labels."""
        matched((await service.read(request, Setup)).label_config)
        return json_response({"model_version": version})

    @app.post("/label-studio/predict", **service.described(Tasks))
    async def predict(request: Request) -> Response:
        """Pre-annotate Label Studio's tasks."""
        try:
            body = await service.read(request, Tasks)
            results: list[list[dict[str, Any]]] = [[] for _ in body.tasks]
            for backend, controls in matched(body.label_config):
                items = [_texts(task, controls[0].fields) for task in body.tasks]
                for found, row in zip(results, await service.rows(request, backend, items, Choice()), strict=True):
                    found += _results(row, controls)
        except RefusedError as error:
            if error.response.status_code != 413:
                raise
            warn(f"Label Studio is asked for one task at a time. {error}")
            return json_response(_ONE_BY_ONE, unread=error.unread)
        # The least sure part decides, for projects that show their uncertain tasks first.
        scores = (min((each["score"] for each in found), default=None) for found in results)
        answers = zip(results, scores, strict=True)
        return json_response({"results": [{"result": a, "score": b, "model_version": version} for a, b in answers]})

    def matched(config: str) -> list[tuple[Backend, list[_Control]]]:
        try:
            # Entities could expand a small config to a huge one.
            view = ElementTree.fromstring(config.replace("<!DOCTYPE", "<!"))
        except (ElementTree.ParseError, ValueError) as error:
            raise RefusedError(422, f"The labelling config is not plain XML: {error}.") from None
        if found := [(part, controls) for part in parts if (controls := _controls(view, part.task))]:
            return found
        labels = listed_quoted([str(label) for model in service.models for label in model["labels"]])
        detail = f"The project has no <Choices>, <Taxonomy> or <Labels> on a <Text> with any of {labels}."
        warn(detail)  # Label Studio shows only the status, and refers to this console.
        raise RefusedError(422, detail)


def _controls(view: ElementTree.Element, task: Task) -> list[_Control]:
    """The control that offers the most of the task's labels. Entities' types may be spread over several."""
    finds_entities, controls = isinstance(task, WithinTextTask), []
    fields = {
        tag.get("name"): tag.attrib["value"][1:]
        for tag in view.iter("Text")
        if re.fullmatch(r"\$[\w.]+", tag.get("value", "")) and tag.get("valueType") != "url"
    }
    for tag in view.iter():
        kinds = ("Labels",) if finds_entities else ("Choices", "Taxonomy")
        if tag.tag in kinds and tag.get("toName") in fields and tag.get("perRegion") != "true":
            offered = dict(_offered(tag, tag.tag == "Taxonomy"))
            offered = {name.casefold(): value for name, value in offered.items()} | offered
            labels = task.entity_types or task.labels
            values = {name: value for name in labels if (value := offered.get(name, offered.get(name.casefold())))}
            texts = tuple(fields.values()) if len(task.texts) == 2 else (fields[tag.get("toName")],)
            if values and len(texts) == (len(task.texts) or 1):
                controls.append(_Control(tag, task.texts if set(task.texts) == set(texts) else texts, values))
    controls.sort(key=lambda control: -len(control.values))
    return [each for each in controls if each.fields == controls[0].fields] if finds_entities else controls[:1]


def _offered(tag: ElementTree.Element, as_paths: bool, path: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    """Each name of a label with what is stored for it: its alias if it has one, and in a taxonomy its path."""
    for child in tag:
        own = path
        if child.tag in ("Label", "Choice") and (stored := child.get("alias") or child.get("value")):
            own = (*path, stored)
            for name in (child.get("value", stored), stored, "/".join(own)):
                yield name, own if as_paths else stored
        yield from _offered(child, as_paths, own)


def _texts(task: dict[str, Any], fields: tuple[str, ...]) -> dict[str, str]:
    """A task without its text gets no prediction, and does not fail the others."""
    texts = []
    for field in fields:
        value = task.get("data")
        for key in field.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        texts.append(value if isinstance(value, str) else "")
    return dict(zip(("text", "text_pair"), texts, strict=False))


def _results(row: dict[str, Any], controls: list[_Control]) -> Iterator[dict[str, Any]]:
    for entity in row.get("entities", ()):
        if control := next((each for each in controls if entity["label"] in each.values), None):
            place = {key: entity[key] for key in ("start", "end", "text")}
            yield from control.result([entity["label"]], entity["score"], **place)
    if isinstance(label := row.get("label"), list):
        yield from controls[0].result(label, min(row["score"], default=0))
    elif label is not None:
        yield from controls[0].result([label], row["score"])
