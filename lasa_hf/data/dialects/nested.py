"""Texts and labels that stand inside a cell's objects."""

from collections.abc import Iterator
from dataclasses import replace

from ..formats.base import Request
from ..formats.json_rows import is_phrase
from ..names import LIKELY_TEXTS, SURE_LABELS, SURE_TEXTS, name_key
from ..paths import follow
from ..table import Row, Table
from .base import sampled


def _inner_text(table: Table) -> tuple[str, str] | None:
    """The column and the field of the only text, if that stands in an object."""
    firsts = {name: cell for name in table.columns for cell in sampled(table, name)[:1]}
    if table.text or any(name_key(name) in SURE_TEXTS or is_phrase(cell) for name, cell in firsts.items()):
        return None
    fields = [(name, key) for name, cell in firsts.items() if isinstance(cell, dict) for key in cell]
    texts = [(name, key) for name, key in fields if name_key(str(key)) in SURE_TEXTS | LIKELY_TEXTS]
    return texts[0] if len(texts) == 1 else None


def with_inner_fields(table: Table, request: Request) -> Table:
    """With a column for each dotted path that the user or a model names, and for an inner text and its neighbours."""
    paths = [name for name in request.expected_columns if "." in name and not table.columns_called(name)]
    paths = [path for path in paths if any(follow(row.cells, path) is not None for row in table.rows())]
    if not request.options.text and (inner := _inner_text(table)):
        column, key = inner
        paths += (f"{column}.{name}" for name in (sampled(table, column)[0] if request.needs_labels else [key]))
        labels = tuple(name for name in table.columns + paths if name_key(name.rpartition(".")[2]) in SURE_LABELS)
        table = replace(table, text=f"{column}.{key}", annotations=table.annotations or tuple(dict.fromkeys(labels)))
        # A search engine's "_score" is no label.
        table.bookkeeping |= {column, *(name for name in table.columns if name.startswith("_"))}

    def rows() -> Iterator[Row]:
        return (Row(place, cells | {path: follow(cells, path) for path in paths}) for place, cells in table.rows())

    return replace(table, columns=list(dict.fromkeys(table.columns + paths)), rows=rows) if paths else table
