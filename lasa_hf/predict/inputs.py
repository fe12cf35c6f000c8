"""From what a caller passes to the texts that a task reads."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..common.input_file import MAX_LINE_CHARACTERS
from ..common.messages import counted, listed_quoted, logger, quoted
from ..core.errors_lasa import ArgumentTypeError, LaSAError
from ..data.frames import INVISIBLE, is_blank, is_frame, is_missing, native
from ..data.labels.reading import read_text
from ..data.omissions import Places
from ..data.options import ReadOptions
from ..data.table import Row, Table, as_record, cell_text, length_problem, numbered
from ..tasks import Tagging, Task
from ..tasks.encoding import joined
from ..tasks.whole_text import WholeTextTask

_PLAIN = ("text", "text_pair")
_NO_TEXT = "there is no text."


class Input(NamedTuple):
    """A row to predict on. With an `error`, its `texts` are blanks, which show what fields its prediction lacks.

    If one row has an error, all are `among_errors`, so that all get the same fields, as a table needs.
    """

    place: str
    cells: dict[str, Any]
    texts: list[Any]
    error: str | None = None
    among_errors: bool = False

    @property
    def characters(self) -> int:
        return sum(len(joined(text)) for text in self.texts)

    @property
    def size(self) -> int:
        return sum(map(len, map(cell_text, self.cells.values())))


@dataclass(frozen=True)
class Inputs:
    """A table and the `columns` of its texts. Without those, each row names its own fields."""

    task: Task
    table: Table
    columns: Sequence[str] = ()

    def read(self, strict: bool = False) -> Iterator[Input]:
        """If `strict`, too long a text is raised as an error."""
        among_errors = any(places.count for places in self.failing)
        for row in self.table.rows():
            if isinstance(self.task, WholeTextTask) and (text := self._plain_text(row)):
                yield Input(row.place, self._cells(row), [cell_text(text).strip()], None, among_errors)
                continue
            fields, error = self._text_fields(row), self._error(row)
            is_read = not error or (strict and not lacks_text(error))
            given = Row(row.place, {name: _plain(row.cells[name]) if is_read else "" for name in fields})
            texts = [read_text(self.task, self.table, given, name) for name in fields]
            yield Input(row.place, self._cells(row), texts, error, among_errors)

    def _cells(self, row: Row) -> dict[str, Any]:
        return {name: row.cells[name] for name in self.table.columns or row.cells}

    def _plain_text(self, row: Row) -> str | None:
        """That of the usual row, which has one and no error. It is found quickly, for files of millions."""
        fields = self._text_fields(row)
        text = row.cells[fields[0]]
        is_plain = len(fields) == 1 and type(text) is str and len(text) <= MAX_LINE_CHARACTERS
        return text if is_plain and not is_blank(text) else None

    @property
    def failing(self) -> tuple[Places, Places]:
        """The rows whose text is too long, and those that have none."""
        return self._survey[1:]

    @property
    def count(self) -> int:
        return self._survey[0]

    @cached_property
    def _survey(self) -> tuple[int, Places, Places]:
        count, too_long, blank = 0, Places(), Places()
        for row in self.table.rows():
            count += 1
            if not self._plain_text(row) and (error := self._error(row)):
                (blank if lacks_text(error) else too_long).add(row.place)
        return count, too_long, blank

    def _error(self, row: Row) -> str | None:
        fields = self._text_fields(row)
        if problem := next(filter(None, (length_problem(row, name) for name in fields)), None):
            return f"{row.place}: {problem}."
        return f"{row.place}: {_NO_TEXT}" if all(is_blank(_plain(row.cells[name])) for name in fields) else None

    def _text_fields(self, row: Row) -> Sequence[str]:
        if fields := self.columns or _known_fields(self.task, row):
            return fields
        wanted = ", or ".join(" and ".join(map(quoted, fields)) for fields in _field_choices(self.task))
        found = listed_quoted(list(row.cells)) or "nothing"
        raise LaSAError(f"the inputs, {row.place}: expected {wanted}, and found {found}.")


def lacks_text(error: str) -> bool:
    return error.endswith(_NO_TEXT)


def are_plain_texts(data: Any) -> bool:
    """Whether this is a list of texts, none of them blank or too long."""
    if type(data) is not list or set(map(type, data)) != {str}:
        return False
    return max(map(len, data)) <= MAX_LINE_CHARACTERS and not any(map(INVISIBLE.fullmatch, data))


def open_inputs(
    task: Task, data: Any, split: str | None, options: Mapping[str, Any], needs_columns: bool = False
) -> Inputs:
    """Python objects are taken as they are if the model knows their fields. Anything else is read as a table."""
    reading = ReadOptions(**options)
    if _are_objects(data):
        inputs = exact_inputs(task, data)
        rows = list(inputs.table.rows())
        is_exact = not (options or split or needs_columns) and all(_known_fields(task, row) for row in rows)
        if is_exact or not rows:
            return inputs
        data = [{name: _plain(cell) for name, cell in row.cells.items()} for row in rows]
    # The file formats would slow the first answer to a list of texts.
    from ..data.columns import find_texts
    from ..data.examples import describe_columns
    from ..data.sources import Source

    source = Source(data, reading)
    table = source.open(source.choose(split, None), task, needs_labels=False)
    columns = find_texts(table, reading, task)
    logger.info(f"Read {describe_columns(table, columns)}")
    return Inputs(task, table, columns)


def exact_inputs(task: Task, items: Iterable[Any]) -> Inputs:
    """Texts, pairs, lists of words and dicts. Nothing is guessed, so no row depends on another."""
    records = [_cells(task, _plain(item), number) for number, item in enumerate(items, start=1)]
    return Inputs(task, Table("the inputs", "Python objects", [], lambda: numbered(records)))


def _are_objects(data: Any) -> bool:
    if is_frame(data):
        return isinstance(data, np.ndarray) or not len(data)
    is_source = isinstance(data, str | bytes | os.PathLike | Mapping) or hasattr(data, "num_rows")
    return isinstance(data, Iterable) and not is_source


def _plain(value: Any) -> Any:
    """An array or a tuple of words would otherwise be read as its printed form."""
    return list(value) if isinstance(value, tuple) else native(value)


def _cells(task: Task, item: Any, number: int) -> dict[str, Any]:
    if (record := as_record(str(item) if isinstance(item, str) else item)) is not None:
        return {name: native(cell) for name, cell in record.items()}
    if is_missing(item):
        return dict.fromkeys(_PLAIN[: min(_text_counts(task))])
    found = type(item).__name__
    if isinstance(item, Sequence) and not isinstance(item, bytes):
        if odd := [type(part).__name__ for part in item if not (isinstance(part, str) or is_missing(part))]:
            found = f"a list with {odd[0]} in it"
        elif isinstance(task, Tagging):
            return {"tokens": list(item)}
        elif task.takes_pairs and len(item) == 2:
            return dict(zip(_PLAIN, item, strict=True))
        else:
            found = f"a list of {counted(len(item), 'text')}"
    forms = [("a text", "a pair")[count - 1] for count in sorted(_text_counts(task))]
    forms += ["a list of words"] * isinstance(task, Tagging)
    raise ArgumentTypeError(f"the inputs, row {number}: expected {', '.join(forms)} or a dict, not {found}.")


def _text_counts(task: Task) -> list[int]:
    """Only `train` records how many texts a model takes."""
    return [len(task.texts)] if task.texts else [2, 1] if task.takes_pairs else [1]


def _field_choices(task: Task) -> list[tuple[str, ...]]:
    """The columns that the model was trained on, and the plain form's."""
    choices = [task.texts, *(_PLAIN[:count] for count in _text_counts(task)), ("tokens",) * isinstance(task, Tagging)]
    return list(dict.fromkeys(filter(None, choices)))


def _known_fields(task: Task, row: Row) -> Sequence[str]:
    if 2 not in _text_counts(task) and "text_pair" in row.cells:
        raise LaSAError(f"the inputs, {row.place}: this model takes one text to a row, not a pair.")
    return next((fields for fields in _field_choices(task) if all(name in row.cells for name in fields)), ())
