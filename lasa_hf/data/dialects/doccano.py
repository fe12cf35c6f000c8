"""doccano's exports. Its spans need no rewriting, but its classes always come as lists."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ..formats.base import Request
from ..omissions import Omissions
from ..spans import as_nested, holds_spans
from ..table import Row, Table
from .base import Dialect, expected_task, rewritten, sampled

_BOOKKEEPING = frozenset(["Comments", "annotation_approver", "meta", "metadata", "user", "relations"])
# Early versions wrote `annotations`, with each label's number.
_LABELS = ("label", "labels", "annotations", "entities", "cats")


def _classes(cell: Any) -> list[Any] | None:
    if not isinstance(cell, list) or holds_spans(cell):
        return None
    return [item.get("label") if isinstance(item, dict) else item for item in cell]


class Doccano(Dialect):
    def claims(self, table: Table, request: Request) -> bool:
        columns = set(table.columns)
        has_users = any(
            isinstance(cell, list) and cell and isinstance(cell[0], dict) and {"label", "user"} <= cell[0].keys()
            for cell in sampled(table, "annotations")
        )
        cells = [as_nested(cell) for column in _LABELS for cell in sampled(table, column)]
        # Some versions write no more than an id, the text and these.
        has_triples = any(isinstance(cell, list) and holds_spans(cell) and isinstance(cell[0], list) for cell in cells)
        has_notes = bool(columns & {"Comments", "annotation_approver"})
        is_marked = has_users or has_notes or (has_triples and "id" in columns)
        is_marked = is_marked or {"id", "data"} <= columns or columns == {"id", "text", "entities", "relations"}
        return bool(is_marked and columns & {"text", "data"} and any(isinstance(cell, list) for cell in cells))

    def read(self, table: Table, request: Request) -> Table:
        form = "from doccano"
        hints: dict[str, Any] = {"bookkeeping": _BOOKKEEPING, "text": "text" if "text" in table.columns else "data"}
        if not request.needs_labels:
            return replace(table, form=f"{table.form}, {form}", **hints)
        columns = [name for name in _LABELS if any(isinstance(as_nested(c), list) for c in sampled(table, name))]
        # Where no row has two classes, an empty list is a row that nobody has come to.
        task = expected_task(request)
        single = set(columns) if not task or task.has_one_class else set()
        for _, cells in table.rows():
            single = {name for name in single if not (holds_spans(cells[name]) or (_classes(cells[name]) or [])[1:])}

        def plain(column: str, cell: Any) -> Any:
            if (classes := _classes(cell)) is None:
                return cell
            return next(iter(classes), None) if column in single else classes

        def rows(omissions: Omissions) -> Iterator[Row]:
            for place, cells in table.rows():
                relations = cells.get("relations")
                for _ in relations if isinstance(relations, list) else ():
                    omissions.add("relation", "between entities", place)
                yield Row(place, cells | {column: plain(column, cells[column]) for column in columns})

        return rewritten(table, form, rows, annotations=tuple(columns), lists_unopened=True, **hints)
