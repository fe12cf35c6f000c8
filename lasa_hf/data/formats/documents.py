"""Running text, in a file or in a folder of them: a whole file to a row, or a paragraph."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from ...common.input_file import MAX_ROW_CHARACTERS, InputFile, content_suffix
from ...common.messages import counted
from ...core.errors_lasa import LaSAError
from ..omissions import Omissions
from ..table import NoLabelsError, Row, Table
from .base import Format, Request

_SUFFIXES = (".txt", ".text", ".md", ".rst", ".eml", "")
_ABOUT = re.compile(r"(readme|licen[cs]e|notice|copying|changelog)(\..*)?", re.IGNORECASE)
_BLANK_LINES = re.compile(r"(?:\r\n?+|\n)[^\S\r\n]*+(?:\r\n?+|\n)\s*+")


def is_hidden(name: str) -> bool:
    return name.startswith((".", "~$", "__MACOSX"))


def is_about_the_data(path: Path) -> bool:
    return _ABOUT.fullmatch(path.name) is not None


def is_document(path: Path) -> bool:
    return content_suffix(path) in _SUFFIXES and not is_about_the_data(path)


def files_in(folder: Path) -> Iterator[Path]:
    """At any depth, in the order of their names, and without hidden ones."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not is_hidden(name))
        yield from (path for name in sorted(names) if not is_hidden(name) and (path := Path(parent, name)).is_file())


def whole_text(file: InputFile) -> str:
    """With its own line ends, so that offsets count as they do in the user's file."""
    with file.text(keep_line_ends=True) as stream:
        text = stream.read(MAX_ROW_CHARACTERS + 1)
    if len(text) > MAX_ROW_CHARACTERS:
        raise LaSAError(f"{file.name} is over the limit of {MAX_ROW_CHARACTERS:,} characters to a document. Split it.")
    return text


def check_documents(paths: Iterable[Path], request: Request) -> list[str]:
    """Meet a bad byte before the work begins. Returns what to say of the encodings."""
    first: list[str] = []
    count = 0
    for path in paths:
        file = InputFile(path, request.options.encoding)
        file.check_text()
        if cautions := file.cautions:
            first, count = first or cautions, count + 1
    return [f"{first[0]} So it is with {counted(count - 1, 'other file')}."] if count > 1 else first


def other_files(folder: Path, paths: Iterable[Path], reason: str) -> list[str]:
    omissions = Omissions()
    for path in paths:
        if not is_about_the_data(path):
            omissions.add("file", reason, path.relative_to(folder).as_posix())
    return omissions.messages(str(folder))


class Documents(Format):
    name = "document"
    names_columns = False
    _form = "a document to a file"
    _columns: tuple[str, ...] = ("file", "text")

    def claims(self, file: InputFile, request: Request) -> bool:
        return False

    def claims_folder(self, folder: Path, request: Request) -> bool:
        return request.options.input_format == self.name

    def _rows(self, name: str, text: str) -> Iterator[Row]:
        yield Row(name, {"file": name, "text": text})

    def _check_unlabelled(self, name: str, request: Request) -> None:
        if request.needs_labels:
            raise NoLabelsError(
                f"{name} reads as documents, without labels. Give each class a folder, or each document a brat .ann "
                "file; or name a data file."
            )

    def read(self, file: InputFile, request: Request) -> Table:
        self._check_unlabelled(file.name, request)
        form = f"{self._form}, {file.encoding.upper()}"
        return Table(file.name, form, list(self._columns), lambda: self._rows(Path(file.name).name, whole_text(file)))

    def read_folder(self, folder: Path, request: Request) -> Table:
        self._check_unlabelled(str(folder), request)

        def rows() -> Iterator[Row]:
            for path in filter(is_document, files_in(folder)):
                text = whole_text(InputFile(path, request.options.encoding))
                yield from self._rows(path.relative_to(folder).as_posix(), text)

        cautions = check_documents(filter(is_document, files_in(folder)), request)
        cautions += other_files(
            folder, (path for path in files_in(folder) if not is_document(path)), "of another kind"
        )
        return Table(str(folder), self._form, list(self._columns), rows, cautions)


class Paragraphs(Documents):
    """Each row has its `offset` in the file."""

    name = "paragraphs"
    _form = "paragraphs between blank lines"
    _columns = ("file", "offset", "text")

    def _rows(self, name: str, text: str) -> Iterator[Row]:
        start, line = len(text) - len(text.lstrip()), 1
        counted_to = 0
        while start < len(text):
            gap = _BLANK_LINES.search(text, start)
            end, following = gap.span() if gap else (len(text), len(text))
            line, counted_to = line + text.count("\n", counted_to, start), start
            yield Row(f"{name}, line {line}", {"file": name, "offset": start, "text": text[start:end].rstrip()})
            start = following
