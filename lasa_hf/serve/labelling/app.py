"""The page's routes. All but its own files need the token."""

import io
import os
import secrets
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Depends, FastAPI, Request, Response
from pydantic import BaseModel, Field

from ...core.errors_lasa import LaSAError
from ...core.term_list_lasa import TOO_LONG, make_entry, make_link
from ...data.formats.projects import answered_rows
from ...data.project import SKIPPED
from ...data.rows import AUDIT, REVIEWED
from ...data.writing import write_text
from ..access import Access, AccessMiddleware
from ..page import STYLE
from ..requests import RefusedError
from .classifying import Classifying
from .session import Json, Session

_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'; base-uri 'none'",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


class Span(BaseModel):
    """In code points."""

    start: int = Field(ge=0)
    end: int
    label: int
    id: str | None = None


class GivenAnswer(BaseModel):
    """Without a `value`, the text is skipped."""

    id: int
    value: list[int] | list[Span] | None = None
    audit: bool = False


class Label(BaseModel):
    id: int = 0
    name: str = ""
    becomes: int | None = None


class Term(BaseModel):
    term: str
    label: int
    id: str = ""
    use: Literal["match", "drop"] = "match"


class Change(BaseModel):
    """The page names each `step`, to send it again or to undo it."""

    step: str
    labels: list[Label] = []
    answers: list[GivenAnswer] = []
    terms: list[Term] = []


def project_token(folder: Path) -> str:
    """The same each time, so that an open tab goes on after a restart. Only its owner can read it."""
    with open(folder / ".token", "a+", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        if not file.tell():
            file.write(secrets.token_hex(24))
        file.seek(0)
        return file.read(48)


def create_app(session: Session, token: str) -> FastAPI:
    access, project = Access(token), session.project
    refusals: dict[Any, Any] = dict.fromkeys((RefusedError, LaSAError, OSError), _refuse)
    app = FastAPI(openapi_url=None, exception_handlers=refusals)
    app.add_middleware(AccessMiddleware, access=access)
    api = APIRouter(prefix="/api", dependencies=[Depends(access.check_token)])
    for path, handler in {"/state": session.state, "/next": session.next_row, "/quality": session.quality}.items():
        api.get(path)(handler)
    api.get("/search")(session.search)
    api.get("/answers")(session.answers)
    api.get("/training")(session.progress)
    api.post("/training")(session.finish)
    api.post("/cancel")(session.cancel)
    if isinstance(session, Classifying):
        api.get("/groups")(session.groups)
        api.get("/screenful")(session.screenful)

    @api.post("/changes")
    def change(body: Change) -> Json:
        answers = _checked(session, body.answers)
        for term in body.terms:
            if not (entry := make_entry(term.term, "type")):
                raise LaSAError(f"That is too long for the list: {TOO_LONG}.")
            make_link(entry, term.id)  # For its error.
        labels = [label.model_dump(exclude_unset=True) for label in body.labels]
        project.change(body.step, labels, answers, [(t.term, t.label, t.id, t.use) for t in body.terms])
        return session.state()

    @api.post("/undo")
    def undo(body: Change) -> Json:
        project.undo(body.step)
        return session.state()

    @api.post("/predict")
    def predict(text: Annotated[str, Body(embed=True)]) -> Json:
        return session.predict(text)

    @api.get("/file")
    def labels_file() -> Response:
        is_table, stream = not project.work().task.has_offsets, io.StringIO()
        write_text((row.cells for row in answered_rows(project)), stream, "csv" if is_table else "jsonl")
        return Response(stream.getvalue().encode("utf-8-sig" if is_table else "utf-8"))

    app.include_router(api)
    files = {file.name: file for file in (*Path(__file__).with_name("static").iterdir(), STYLE)}

    @app.get("/")
    @app.get("/{name}")
    def static(name: str = "index.html") -> Response:
        if name not in files:
            raise RefusedError(404, "There is no such file.")
        return Response(files[name].read_bytes(), headers=_HEADERS, media_type=_TYPES[files[name].suffix])

    return app


def _checked(session: Session, answers: list[GivenAnswer]) -> list[tuple[int, list[Any], str]]:
    task, rows = session.work().task, []
    for answer in answers:
        text, given = session.pile.texts.get(answer.id, ""), answer.value or []
        if task.has_offsets:
            fits = all(isinstance(each, Span) and each.start < each.end <= len(text) for each in given)
        else:
            fits = all(isinstance(each, int) for each in given) and not (task.has_one_class and len(given) > 1)
        if not (text and fits):
            raise LaSAError(f"That is no answer to text {answer.id} in a project for {task.name}.")
        source = AUDIT if answer.audit and answer.id in session.pile.audit else REVIEWED
        value = answer.model_dump(exclude_none=True).get("value", [])
        rows.append((answer.id, value, SKIPPED if answer.value is None else source))
    return rows


async def _refuse(_: Request, error: Exception) -> Response:
    """After a 503, such as for a full disk, the page tries again."""
    if not isinstance(error, RefusedError):
        error = RefusedError(503 if isinstance(error, OSError) else 422, str(error))
    return error.response
