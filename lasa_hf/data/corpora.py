"""Sorting a corpus into running text and data files, whose labels and markup must not be counted as phrases."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from ..common.input_file import STANDARD_INPUT, InputFile
from ..core.errors_lasa import LaSAError, MissingFileError
from ..core.files_lasa import StrPath
from .columns import find_texts
from .examples import describe_columns
from .formats import file_format, is_data_suffix, named_format
from .formats.base import Format, Request
from .formats.conll import Conll
from .formats.delimited import Delimited
from .formats.plain_lines import PlainLines
from .options import ReadOptions
from .sources import Data, Source
from .table import row_text


def walk_files(paths: Iterable[StrPath]) -> list[Path]:
    """The named files and everything but hidden files under the named folders, each once."""
    found: dict[Path, Path] = {}
    for path in map(Path, paths):
        if not path.exists():
            raise MissingFileError(f"{path} does not exist.")
        files = [path]
        if path.is_dir():
            visible = (file for file in path.rglob("*") if f"{os.sep}." not in f"{os.sep}{file.relative_to(path)}")
            files = sorted(file for file in visible if file.is_file())
            if not files:
                raise LaSAError(f"{path} holds no files.")
        for file in files:
            found.setdefault(file.resolve(), file)
    return list(found.values())


def sort_corpus(paths: Iterable[str], options: ReadOptions) -> tuple[list[Path], list[Path]]:
    """The files of running text and the data files, among these files and in these folders, without empty ones."""
    named = list(paths)
    plain: list[Path] = []
    data = [Path(STANDARD_INPUT)] if STANDARD_INPUT in named else []
    for path in walk_files(name for name in named if name != STANDARD_INPUT):
        if not path.is_file():
            # Looking into a pipe would use it up, so only a flag can say that it holds data.
            (plain if options == ReadOptions(encoding=options.encoding) else data).append(path)
        elif form := _corpus_format(path, options):
            (plain if isinstance(form, PlainLines) and not options.input_format else data).append(path)
    return plain, data


def _corpus_format(path: Path, options: ReadOptions) -> Format | None:
    """A file's format, which is plain unless its name or strong evidence says otherwise. `None` if it is empty."""
    file, request = InputFile(path, options.encoding), Request(options)
    # In a folder, `delimiter` is meant for the delimited files alone.
    keeps_flags = file.suffix in Delimited.suffixes
    form = file_format(file, request if keeps_flags else Request(replace(options, delimiter=None, quoting=None)))
    if form.signatures:
        return form if file.first_bytes else None
    if not any(map(str.strip, file.head)):
        return form if any(map(str.strip, file.lines())) else None
    could_be_prose = not options.input_format and (file.suffix == ".txt" or not is_data_suffix(file.suffix))
    if could_be_prose and not form.is_sure(file, request):
        return Delimited() if Delimited().is_sure(file, request) else PlainLines()
    return form


def open_texts(path: Path, options: ReadOptions) -> tuple[str, Iterator[str]]:
    """How a data file is read, in words, and a stream of its texts."""
    form = named_format(options.input_format)
    if not form and path.is_file() and (form := _corpus_format(path, options)):
        options = replace(options, input_format=form.name, header=options.header if form.names_columns else None)
    if form and not form.names_columns:
        # Column names are meant for the tables among the files.
        column = options.text if isinstance(form, Conll) and (options.text or "").isdigit() else None
        options = replace(options, text=column, text_pair=None)
    return texts_in(path, options)


def texts_in(data: Data, options: ReadOptions) -> tuple[str, Iterator[str]]:
    table = Source(data, options).open("", None, needs_labels=False)
    columns = find_texts(table, options, None)
    return describe_columns(table, columns), (row_text(table, row, name) for row in table.rows() for name in columns)
