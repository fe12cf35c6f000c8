"""The shape that every format is read into."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from ..common.input_file import MAX_LINE_CHARACTERS
from ..common.messages import quoted
from ..core.errors_lasa import LaSAError
from ..tasks import Task
from .names import given_name, name_key

_SAMPLE_ROWS = 200
_MOST_SPARSE_COLUMNS = 1000
_COMMON_FIELDS = 100
_SURROGATE = re.compile("[\ud800-\udfff]")


class NoLabelsError(LaSAError):
    """The data has texts, but no labels for them."""


class Row(NamedTuple):
    """`place` reads like "line 3"."""

    place: str
    cells: dict[str, Any]


@dataclass
class Table:
    """Rows that can be streamed any number of times.

    Args:
        name: The file or data set, for messages.
        form: How it is read, in words.
        cautions: What the user should be warned of, once this reading is the chosen one.
        class_names: For a column of class numbers, the names that came with it.
        decimal: The decimal mark that the format suggests.
        is_grid: Whether a spreadsheet could have opened the file.
        text: The column of the text, where the format says which it is.
        annotations: The columns in which the format keeps labels.
        bookkeeping: The columns in which it keeps neither texts nor labels.
        task: What the labels are for, where the format says so.
        unlabelled: The texts that it holds beside the rows.
        lists_unopened: Whether a row that nobody has opened has empty lists as its annotations.
    """

    name: str
    form: str
    columns: list[str]
    rows: Callable[[], Iterator[Row]]
    cautions: list[str] = field(default_factory=list)
    class_names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    decimal: str | None = None
    is_grid: bool = False
    text: str | None = None
    annotations: tuple[str, ...] = ()
    bookkeeping: frozenset[str] = frozenset()
    task: type[Task] | None = None
    unlabelled: Sequence[str] = ()
    lists_unopened: bool = False

    @cached_property
    def _columns_by_key(self) -> dict[str, list[str]]:
        """The columns under each name, however it is capitalised, spaced or repeated."""
        groups: dict[str, list[str]] = {}
        for column in self.columns:
            for key in {name_key(column), name_key(given_name(column))}:
                groups.setdefault(key, []).append(column)
        return groups

    def columns_called(self, name: str) -> list[str]:
        found = self._columns_by_key.get(name_key(name), [])
        return [name] if name in found else found

    def columns_named(self, name: str) -> list[str]:
        """The columns that a flag can mean: by name, or else by number from 1."""
        is_number = name.isdecimal() and 1 <= int(name) <= len(self.columns)
        found = self.columns_called(name)
        return [self.columns[int(name) - 1]] if is_number and len(found) != 1 else found

    @cached_property
    def sample(self) -> list[Row]:
        return list(islice(self.rows(), _SAMPLE_ROWS))


def numbered(records: Iterable[dict[str, Any]]) -> Iterator[Row]:
    return (Row(f"row {number}", record) for number, record in enumerate(records, start=1))


def as_record(item: object) -> dict[str, Any] | None:
    """A row's fields, if it is an object, a text, or spaCy's pair of a text and an object."""
    if isinstance(item, list | tuple) and len(item) == 2 and isinstance(item[0], str) and isinstance(item[1], Mapping):
        return {"text": item[0], **item[1]}
    return {"text": item} if isinstance(item, str) else dict(item) if isinstance(item, Mapping) else None


def table_of_records(name: str, form: str, rows: Callable[[], Iterator[Row]]) -> Table:
    """The table of rows that each have fields of their own."""
    uses: Counter[str] = Counter()
    count = 0
    for row in rows():
        uses.update(row.cells.keys())
        count += 1
    if len(uses) <= _MOST_SPARSE_COLUMNS or len(uses) * count <= _COMMON_FIELDS * uses.total():
        blank = dict.fromkeys(uses)
        return Table(name, form, list(blank), lambda: (Row(place, blank | cells) for place, cells in rows()))

    # With a column for each key, the cells would number the square of the rows.
    common = dict(uses.most_common(_COMMON_FIELDS))
    blank = {key: None for key in uses if key in common}
    other = "other_fields"
    while other in blank:
        other += "_"

    def gathered() -> Iterator[Row]:
        for place, cells in rows():
            rare = {key: cell for key, cell in cells.items() if key not in blank}
            yield Row(place, {key: cells.get(key) for key in blank} | {other: rare or None})

    caution = (
        f"{name} has {len(uses):,} different fields, nearly all rare. The {_COMMON_FIELDS} commonest are columns, and "
        f"the others are kept together in {quoted(other)}."
    )
    return Table(name, form, [*blank, other], gathered, [caution])


def cell_text(cell: Any) -> str:
    """A cell as text of the same length. Only a cell that holds nothing is empty: "None" and "N/A" are text."""
    if isinstance(cell, str):
        return cell if cell.isascii() else _SURROGATE.sub("\ufffd", cell)
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    return str(cell).lower() if isinstance(cell, bool) else str(cell)


def length_problem(row: Row, column: str) -> str | None:
    """What is wrong with a text that is over the limit."""
    cell = row.cells[column]
    length = len(cell) if isinstance(cell, str) else 0
    if isinstance(cell, list):
        length = sum(len(word) + 1 for word in cell if isinstance(word, str)) - 1
    if length <= MAX_LINE_CHARACTERS:
        return None
    return f"{quoted(column)} has {length:,} characters, over the limit of {MAX_LINE_CHARACTERS:,} to a text"


def check_length(table: Table, row: Row, column: str) -> None:
    if problem := length_problem(row, column):
        raise LaSAError(f"{table.name}, {row.place}: {problem}. Split it.")


def row_text(table: Table, row: Row, column: str) -> str:
    """A cell as one text. A list is taken to be its words."""
    check_length(table, row, column)
    cell = row.cells[column]
    words = cell if isinstance(cell, list) else [cell]
    if any(isinstance(word, dict | list | bytes) for word in words):
        raise LaSAError(
            f"{table.name}, {row.place}: expected text in {quoted(column)}, not {quoted(cell)}. `text` takes the "
            "path of an inner field, such as messages.0.content."
        )
    return " ".join(map(cell_text, words))


def most_common(sizes: Iterable[int]) -> int:
    """The most frequent size, and the largest of several."""
    return max(Counter(sizes).items(), key=lambda item: item[::-1])[0]
