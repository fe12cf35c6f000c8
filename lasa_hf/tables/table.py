"""The shape that every format is read into."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from ..common.messages import quoted
from ..core.errors_lasa import LaSAError

_SAMPLE_ROWS = 200
_SURROGATE = re.compile("[\ud800-\udfff]")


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
    """

    name: str
    form: str
    columns: list[str]
    rows: Callable[[], Iterator[Row]]
    cautions: list[str] = field(default_factory=list)
    class_names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    decimal: str | None = None

    @cached_property
    def sample(self) -> list[Row]:
        return list(islice(self.rows(), _SAMPLE_ROWS))


def numbered(records: Iterable[dict[str, Any]]) -> Iterator[Row]:
    return (Row(f"row {number}", record) for number, record in enumerate(records, start=1))


def table_of_records(name: str, form: str, rows: Callable[[], Iterator[Row]]) -> Table:
    """The table of rows that each have fields of their own."""
    columns = dict.fromkeys(key for row in rows() for key in row.cells)
    return Table(name, form, list(columns), lambda: (Row(place, columns | cells) for place, cells in rows()))


def cell_text(cell: Any) -> str:
    """A cell as text of the same length. Only a cell that holds nothing is empty: "None" and "N/A" are text."""
    if isinstance(cell, str):
        return cell if cell.isascii() else _SURROGATE.sub("\ufffd", cell)
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    return str(cell).lower() if isinstance(cell, bool) else str(cell)


def row_text(table: Table, row: Row, column: str) -> str:
    """A cell as one text. A list is taken to be its words."""
    cell = row.cells[column]
    words = cell if isinstance(cell, list) else [cell]
    if any(isinstance(word, dict | list | bytes) for word in words):
        raise LaSAError(f"{table.name}, {row.place}: expected text in {quoted(column)}, not {quoted(cell)}.")
    return " ".join(map(cell_text, words))


def most_common(sizes: Iterable[int]) -> int:
    """The most frequent size, and the largest of several."""
    return max(Counter(sizes).items(), key=lambda item: item[::-1])[0]
