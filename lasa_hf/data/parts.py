"""One of several files that are read together, with the columns that it has."""

import codecs
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from datasets import Dataset

from ..common.input_file import InputFile, content_suffix
from ..core.errors_lasa import LaSAError
from ..tasks import Task
from .columns import find_column, find_label, find_texts
from .dialects.reviews import ID, is_review
from .formats import is_data_suffix
from .formats.workbook import sheet_grid
from .frames import is_frame, names_files
from .labels.cells import label_name
from .lists import as_list
from .names import SURE_LABELS, name_key
from .options import ReadOptions
from .sources import Data, Source
from .table import NoLabelsError, Row, Table, row_text


def several(data: Data) -> list[Any]:
    """The files or tables that a list names, or else the data itself. A list of texts or dicts is one table."""
    if isinstance(data, str) or not (isinstance(data, Sequence) and data):
        return [data]
    if not all(isinstance(item, str | os.PathLike | Dataset) or is_frame(item) for item in data):
        return [data]
    # One file is enough to show a list of files, so that a mistyped name among them is reported as that.
    are_names = names_files(data) or all(isinstance(item, str) and _is_file_name(item) for item in data)
    return list(data) if are_names or any(not isinstance(x, str) or os.path.isfile(x) for x in data) else [data]


def _is_file_name(text: str) -> bool:
    return len(text.split()) == 1 and is_data_suffix(content_suffix(text))


@dataclass
class Part:
    """`label` is empty if the rows have none. `table` may leave out rows without one, and `all_rows` does not."""

    source: Source
    split: str
    table: Table
    options: ReadOptions
    known: Task | None
    texts: tuple[str, ...]
    label: tuple[str, ...] = ()

    @cached_property
    def rows(self) -> list[Row]:
        return list(self.table.rows())

    def all_rows(self) -> Iterator[tuple[Row, list[str]]]:
        """Each row, with or without a label, and its texts."""
        table, columns = self.table, self.texts
        if self.label and not is_review(table):
            table = self.source.open(self.split, self.known, needs_labels=False, quiet=True)
            if not set(columns) <= set(table.columns):
                table = self.table
        return ((row, [row_text(table, row, column).strip() for column in columns]) for row in table.rows())


def open_parts(
    items: Sequence[Any], options: ReadOptions, known: Task | None, split: str | None = None, group_by: str = ""
) -> list[Part]:
    """Column flags apply to the files that have such a column, and no flag on the layout to a review."""
    parts: list[Part] = []
    for item in items:
        reading = _for_review(item, options) or options
        source = Source(item, reading)
        chosen = source.choose(split, "train", "Name the file to read.")
        try:
            table, has_labels = source.open(chosen, known, needs_labels=True), True
        except NoLabelsError:
            table, has_labels = source.open(chosen, known, needs_labels=False), False
        before = [part for part in parts if not is_review(part.table)]
        reading = _fitted(reading, table, before)
        part = Part(source, chosen, table, reading, known, find_texts(table, reading, known))
        part.label = _label_columns(part, before, group_by) if has_labels else ()
        if parts and len(part.texts) != len(parts[0].texts):
            pairs, single = (part, parts[0]) if len(part.texts) == 2 else (parts[0], part)
            raise LaSAError(f"{pairs.table.name} has two texts to a row, and {single.table.name} has one.")
        parts.append(part)
    labels = (("label", name) for name in options.label_columns)
    for flag, name in (("text", options.text), ("text_pair", options.text_pair), *labels):
        if name and not any(part.table.columns_named(name) for part in parts):
            find_column(parts[0].table, name, f"`{flag}`")  # For its error.
    return parts


def _for_review(item: Any, options: ReadOptions) -> ReadOptions | None:
    if not (isinstance(item, str | os.PathLike) and os.path.isfile(item)):
        return None
    start = (file := InputFile(item, options.encoding)).first_bytes
    header = start.partition(b"\n")[0]
    if file.suffix == ".xlsx":
        with suppress(LaSAError):  # It has several sheets, or gets its error when it is read.
            header = ascii(next(sheet_grid(file, None, "")[1]())).encode()
    if ID.encode() not in header.lower():
        return None
    encoding = None if start.startswith(codecs.BOM_UTF8) else options.encoding
    return ReadOptions(task=options.task, no_label=options.no_label, encoding=encoding)


def _fitted(options: ReadOptions, table: Table, before: Sequence[Part]) -> ReadOptions:
    """With the columns that the user names, or else those of an earlier file, as far as this table has them."""
    if is_review(table):
        pair = "text_pair" if "text_pair" in table.columns else None
        return replace(options, text="text", text_pair=pair, label="label")

    def first_present(named: Sequence[str], earlier: list[tuple[str, ...]]) -> Sequence[str]:
        if named and all(map(table.columns_named, named)):
            return named
        # The same number can be another column in another file.
        by_name = (names for names in earlier if names and not any(map(str.isdigit, names)))
        return next((names for names in by_name if all(map(table.columns_called, names))), ())

    label = first_present(options.label_columns, [part.label for part in before])
    if options.text_pair and not options.text and table.columns_named(options.text_pair):
        return replace(options, label=label)
    named = [name for name in (options.text, options.text_pair) if name] if options.text else []
    text, pair, *_ = *first_present(named, [part.texts for part in before]), None, None
    return replace(options, text=text, text_pair=pair, label=label)


def _label_columns(part: Part, before: Sequence[Part], group_by: str) -> tuple[str, ...]:
    """In a file of new texts, a column such as the channel could pass for the labels, unless some are known."""
    table, known = part.table, part.known
    labels = {*(known.labels if known else ()), *(name for other in before for name in _names(other, other.label))}
    taken = (*part.texts, *(table.columns_named(group_by) if group_by else ()))
    try:
        columns = find_label(table, part.rows, taken, part.options, known, scoring=False)
    except NoLabelsError:
        return ()
    except LaSAError:
        if not labels or part.options.label:
            raise
        columns = tuple(name for name in table.columns if name not in taken and _names(part, [name]) & labels)
        if len(columns) > 1:
            raise
    names = _names(part, columns)
    is_named = part.options.label or table.annotations or (known and columns == known.label)
    is_sure = is_named or len(columns) != 1 or name_key(columns[0]) in SURE_LABELS or _holds_lists(part, columns[0])
    return columns if names and (is_sure or not labels or names & labels) else ()


def _holds_lists(part: Part, column: str) -> bool:
    return any(as_list(row.cells[column]) is not None for row in part.table.sample)


def _names(part: Part, columns: Sequence[str]) -> set[str]:
    return {label_name(row.cells[column]) for row in part.rows for column in columns} - {""}
