"""Sorting a corpus into running text and data files, whose labels and markup must not be counted as phrases."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from ..phrases.corpus import walk_files
from ..tables.options import ReadOptions
from .columns import find_texts
from .examples import describe_columns, row_text
from .files import STANDARD_INPUT, DataFile
from .formats import SUFFIX_FORMATS, detect_format, is_surely_conll
from .formats.delimited import is_surely_delimited
from .sources import Source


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
            (plain if form == "text" and not options.input_format else data).append(path)
    return plain, data


def _corpus_format(path: Path, options: ReadOptions) -> str | None:
    """A file's format, which is "text" unless its name or strong evidence says otherwise. `None` if it is empty."""
    file = DataFile(path, options.encoding)
    could_be_prose = SUFFIX_FORMATS.get(file.suffix, "text") == "text" and not options.input_format
    # In a folder, `delimiter` is meant for the delimited files alone.
    keeps_flags = SUFFIX_FORMATS.get(file.suffix) == "csv"
    form = detect_format(file, options if keeps_flags else replace(options, delimiter=None, quoting=None))
    if form in ("parquet", "xlsx"):
        return form if file.first_bytes else None
    if not any(map(str.strip, file.head)):
        return form if any(map(str.strip, file.lines())) else None
    if could_be_prose and (form in ("csv", "text") or (form == "conll" and not is_surely_conll(file))):
        return "csv" if is_surely_delimited(file, options) else "text"
    return form


def open_texts(path: Path, options: ReadOptions) -> tuple[str, Iterator[str]]:
    """How a data file is read, in words, and a stream of its texts."""
    if path.is_file() and not options.input_format:
        form = _corpus_format(path, options)
        options = replace(options, input_format=form, header=options.header if form in ("csv", "xlsx") else None)
    if options.input_format in ("text", "labelled-lines", "conll"):
        # Column names are meant for the tables among the files.
        column = options.text if options.input_format == "conll" and (options.text or "").isdigit() else None
        options = replace(options, text=column, text_pair=None)
    table = Source(path, options).open("", None, needs_labels=False)
    columns = find_texts(table, options, None)
    return describe_columns(table, columns), (row_text(table, row, name) for row in table.rows() for name in columns)
