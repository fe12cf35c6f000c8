"""What a dialect is."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from ...tasks import Task, asked_task
from ..formats.base import Request
from ..omissions import Omissions
from ..table import NoLabelsError, Row, Table, table_of_records

Rewrite = Callable[[Omissions], Iterator[Row]]


class Dialect:
    """Recognises a tool's rows, and gives them with plain labels. Without `needs_labels`, it leaves no text out."""

    def claims(self, table: Table, request: Request) -> bool:
        raise NotImplementedError

    def read(self, table: Table, request: Request) -> Table:
        raise NotImplementedError


def expected_task(request: Request) -> Task | type[Task] | None:
    return request.known or asked_task(request.options.task)


def sampled(table: Table, column: str) -> list[Any]:
    """The filled cells among a column's first, if there is such a column."""
    return [cell for row in table.sample if (cell := row.cells.get(column)) not in (None, "")]


def rewritten(table: Table, form: str, rewrite: Rewrite, **hints: Any) -> Table:
    """The table of these rows. What the first pass over them leaves out is reported."""
    omissions = Omissions()
    first_pass = iter([omissions])
    new = table_of_records(table.name, f"{table.form}, {form}", lambda: rewrite(next(first_pass, Omissions())))
    messages = omissions.messages(table.name)
    if not new.columns:
        raise NoLabelsError(f"No labelled row remains. {' '.join(messages)}")
    cautions = table.cautions + new.cautions + messages
    return replace(table, form=new.form, columns=new.columns, rows=new.rows, cautions=cautions, **hints)
