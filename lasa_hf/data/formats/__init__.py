"""The formats, one file each, and choosing among them. Importing them loads neither torch nor Transformers."""

from pathlib import Path

from ...common.input_file import MAX_ROW_CHARACTERS, InputFile
from ...core.errors_lasa import LaSAError
from ...core.files_lasa import StrPath
from ..table import Table
from .barred_words import BarredWords
from .base import Format, Request
from .brat import Brat
from .class_folders import ClassFolders
from .conll import Conll
from .delimited import Delimited
from .documents import Documents, Paragraphs
from .fasttext import FastText
from .json_records import JsonRecords
from .labelled_lines import LabelledLines
from .parquet import Parquet
from .plain_lines import PlainLines
from .projects import Projects
from .workbook import Workbook
from .yaml_files import Yaml

# The first to claim a file reads it, so a dialect stands before the format that it narrows.
FORMATS: list[Format] = [
    Projects(),
    Parquet(),
    Workbook(),
    Brat(),
    Yaml(),
    JsonRecords(),
    FastText(),
    BarredWords(),
    Conll(),
    LabelledLines(),
    Delimited(),
    PlainLines(),
    ClassFolders(),
    Documents(),
    Paragraphs(),
]


def is_data_suffix(suffix: str) -> bool:
    return any(suffix in form.suffixes for form in FORMATS)


def named_format(name: str | None) -> Format | None:
    formats = {form.name: form for form in FORMATS}
    if name not in (None, *formats):
        raise LaSAError(f"`input_format` has to be one of {', '.join(map(repr, formats))}, not {name!r}.")
    return formats.get(name or "")


def file_format(file: InputFile, request: Request) -> Format:
    """The format that the user names, or else the one that the first bytes, the suffix and the content show."""
    signed = (form for form in FORMATS if file.first_bytes.startswith(form.signatures))
    if form := named_format(request.options.input_format) or next(signed, None):
        return form
    if request.options.delimiter or request.options.quoting:
        return Delimited()
    owners = [form for form in FORMATS if form.trusts_suffix and file.suffix in form.suffixes]
    return next(form for form in owners or FORMATS if form.claims(file, request))


def folder_format(folder: Path, request: Request) -> Format | None:
    asked = (form for form in FORMATS if request.options.input_format in (None, form.name))
    return next((form for form in asked if form.claims_folder(folder, request)), None)


def read_table(path: StrPath | InputFile, request: Request) -> Table:
    if not isinstance(path, InputFile) and Path(path).is_dir():
        return (folder_format(Path(path), request) or Documents()).read_folder(Path(path), request)
    file = path if isinstance(path, InputFile) else InputFile(path, request.options.encoding)
    if not request.needs_labels:
        file.line_limit = MAX_ROW_CHARACTERS
    form = file_format(file, request)
    if not file.first_bytes or not (form.signatures or any(map(str.strip, file.head))):
        raise LaSAError(f"{file.name} is empty.")
    if form.signatures:
        return form.read(file, request)
    file.check_text()
    if file.head[0].startswith("#FORMAT=WebAnno TSV") and request.options.input_format != PlainLines.name:
        raise LaSAError(f"{file.name} is WebAnno TSV, which is not read. Export the project as CoNLL 2002 instead.")
    table = form.read(file, request)
    table.cautions += [caution for caution in file.cautions if caution not in table.cautions]
    return table
