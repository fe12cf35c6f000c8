"""Sorting a corpus into running text and data files, whose labels and markup must not be counted as phrases."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from .columns import find_texts
from .examples import describe_columns, row_text
from .files import DataFile
from .formats import detect_format
from .options import ReadOptions
from .sources import Source


def sort_corpus(paths: Iterable[str], options: ReadOptions) -> tuple[list[Path], list[Path]]:
    """The files of running text and the data files, among these files and in these folders."""
    found: dict[Path, Path] = {}
    for path in map(Path, paths):
        inside = sorted(file for file in path.rglob("*") if file.is_file())
        visible = [file for file in inside if not any(part[0] == "." for part in file.relative_to(path).parts)]
        # An empty folder stays in, for `build_dictionary` to refuse.
        for file in visible or [path]:
            found.setdefault(file.resolve(), file)
    plain = [file for file in found.values() if _is_running_text(file, options)]
    return plain, sorted(set(found.values()) - set(plain))


def _is_running_text(path: Path, options: ReadOptions) -> bool:
    if options != ReadOptions():
        return path.is_dir()
    # Looking into a pipe would use it up.
    return not path.is_file() or detect_format(DataFile(path), options) == "text"


def open_texts(path: Path, options: ReadOptions) -> tuple[str, Iterator[str]]:
    """How a data file is read, in words, and a stream of its texts."""
    table = Source(path, options).open("", None, needs_labels=False)
    columns = find_texts(table, options, None)
    return describe_columns(table, columns), (row_text(table, row, name) for row in table.rows() for name in columns)
