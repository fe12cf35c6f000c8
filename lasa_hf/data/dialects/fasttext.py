"""A table in which a column has fastText's `__label__` before each label."""

from collections.abc import Iterator
from typing import Any

from ..formats.base import Request
from ..formats.fasttext import PREFIX
from ..omissions import Omissions
from ..table import Row, Table
from .base import Dialect, rewritten, sampled


def _is_prefixed(cell: Any) -> bool:
    return isinstance(cell, str) and cell.lstrip().startswith(PREFIX)


def _labels(cell: Any) -> Any:
    if not _is_prefixed(cell):
        return cell
    labels = [label.strip(" \t,;|") for label in cell.split(PREFIX)[1:]]
    return labels if len(labels) > 1 else labels[0]


def _columns(table: Table) -> tuple[str, ...]:
    return tuple(name for name in table.columns if (cells := sampled(table, name)) and all(map(_is_prefixed, cells)))


class FastTextCells(Dialect):
    def claims(self, table: Table, request: Request) -> bool:
        return request.needs_labels and 0 < len(_columns(table)) < len(table.columns)

    def read(self, table: Table, request: Request) -> Table:
        columns = _columns(table)

        def rows(_: Omissions) -> Iterator[Row]:
            for place, cells in table.rows():
                yield Row(place, cells | {column: _labels(cells[column]) for column in columns})

        return rewritten(table, "with fastText's labels", rows, annotations=columns)
