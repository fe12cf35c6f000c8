"""brat's standoff files: a document in NAME.txt, and its annotations in NAME.ann."""

import re
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...common.input_file import InputFile
from ...common.messages import quoted
from ...core.errors_lasa import LaSAError
from ..labels.offsets import COUNTINGS, Ruler
from ..omissions import Omissions
from ..spans import Span
from ..table import Row, Table
from .base import Format, Request
from .documents import check_documents, files_in, is_about_the_data, whole_text

_ENTITY = re.compile(r"T\S*\s+(\S[^\t]*?) (\d{1,15} \d{1,15}(?:;\d{1,15} \d{1,15})*+)(?:[\t ](.*))?")
_OTHER = re.compile(r"(?:([REAMN#])\S*|(\*))\t")
_KINDS = {"R": "relation", "*": "relation", "E": "event", "A": "attribute", "M": "attribute", "N": "link", "#": "note"}


def _entities(file: InputFile, name: str, text: str, has_mark: bool, omissions: Omissions) -> list[dict[str, Any]]:
    lines: list[list[Any]] = []
    for number, line in enumerate(file.lines(), start=1):
        place = f"{name} line {number}"
        if entity := _ENTITY.fullmatch(line.rstrip("\n")):
            lines.append([place, *entity.groups()])
        elif other := _OTHER.match(line):
            omissions.add(_KINDS[other[1] or other[2]], "(only entities are learned)", place)
        elif lines and lines[-1][3] and not re.match(r"T\d", line):
            lines[-1][3] += f" {line}"  # Other programs leave a line break in the quoted text.
        elif line.strip():
            raise LaSAError(f"{file.name}, line {number}: {quoted(line.strip())} is not a brat annotation.")

    ruler, entities = Ruler(text), []
    for place, label, offsets, surface in lines:
        edges = sorted(map(int, re.split("[ ;]", offsets)))
        span = Span(edges[0], edges[-1], label, surface if surface and surface.strip() else None)
        # brat counts a byte order mark, which is no part of the text.
        if has_mark and not (span.surface and ruler.quotes(span, "characters")):
            span = span._replace(start=max(0, span.start - 1), end=span.end - 1)
        # brat also cuts an entity at a line end, and then the pieces have only spaces between them.
        if len(edges) > 2 and not _is_continuous(ruler, span, edges):
            omissions.add("span", "in separate pieces", f"{place} ({quoted(surface)})")
        else:
            entities.append({"start": span.start, "end": span.end, "label": label, "text": span.surface})
    return entities


def _is_continuous(ruler: Ruler, span: Span, edges: list[int]) -> bool:
    if span.surface:
        return any(ruler.quotes(span, name) for name in COUNTINGS)
    return not any(ruler.text[start:end].strip() for start, end in zip(edges[1:-1:2], edges[2::2], strict=True))


def _table(name: str, folder: Path, texts: Callable[[], Iterator[Path]], request: Request) -> Table:
    def rows(omissions: Omissions) -> Iterator[Row]:
        for path in texts():
            file, place = InputFile(path, request.options.encoding), path.relative_to(folder)
            cells: dict[str, Any] = {"file": place.as_posix(), "text": whole_text(file)}
            if request.needs_labels:
                if not (annotations := path.with_suffix(".ann")).is_file():
                    omissions.add("document", "without an .ann file", place.as_posix())
                    continue
                cells["entities"] = _entities(
                    InputFile(annotations, request.options.encoding),
                    place.with_suffix(".ann").as_posix(),
                    cells["text"],
                    file.first_bytes.startswith(b"\xef\xbb\xbf"),
                    omissions,
                )
            yield Row(place.as_posix(), cells)

    omissions = Omissions()
    cautions = check_documents(texts(), request)
    deque(rows(omissions), maxlen=0)
    columns = ["file", "text", "entities"][: 2 + request.needs_labels]
    table = Table(name, "brat", columns, lambda: rows(Omissions()), cautions + omissions.messages(name))
    return replace(table, annotations=tuple(columns[2:]), lists_unopened=True)


def _check_text_exists(annotations: Path) -> None:
    if not annotations.with_suffix(".txt").is_file():
        raise LaSAError(f"{annotations} has no document beside it. brat keeps that in {annotations.stem}.txt.")


class Brat(Format):
    name = "brat"
    names_columns = False

    def claims(self, file: InputFile, request: Request) -> bool:
        is_annotated = file.suffix == ".txt" and request.needs_labels and file.path.with_suffix(".ann").is_file()
        return is_annotated or (file.suffix == ".ann" and file.path.with_suffix(".txt").is_file())

    def is_sure(self, file: InputFile, request: Request) -> bool:
        return False  # Or a corpus would hold each document twice.

    def read(self, file: InputFile, request: Request) -> Table:
        _check_text_exists(Path(file.name))
        return _table(file.name, file.path.parent, lambda: iter([file.path.with_suffix(".txt")]), request)

    def claims_folder(self, folder: Path, request: Request) -> bool:
        return any(path.suffix == ".ann" for path in files_in(folder))

    def read_folder(self, folder: Path, request: Request) -> Table:
        def texts() -> Iterator[Path]:
            for path in files_in(folder):
                if path.suffix == ".ann":
                    _check_text_exists(path)
                elif path.suffix == ".txt" and (path.with_suffix(".ann").exists() or not is_about_the_data(path)):
                    yield path

        return _table(str(folder), folder, texts, request)
