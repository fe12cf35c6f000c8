"""What `lasa review` wrote, once some of its labels are filled in."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any

from ...core.errors_lasa import LaSAError
from ..formats.base import Request
from ..omissions import Omissions
from ..rows import AUDIT, CHECKED, GIVEN, REVIEWED
from ..table import Row, Table, cell_text
from ..writing import unguarded
from .base import Dialect, rewritten

ID, REASON = "lasa_id", "reason"
LOOKS_WRONG, WORTH_LABELLING = "looks wrong", "worth labelling"


def text_id(texts: Iterable[str]) -> str:
    """Finds a row again after a spreadsheet has changed its text. The letter keeps it from becoming a number."""
    return "t" + hashlib.sha256("\n".join(" ".join(text.split()) for text in texts).encode()).hexdigest()[:16]


def is_review(table: Table) -> bool:
    return bool(table.columns_called(ID))


def source_of(table: Table, row: Row) -> str:
    """How the row came to be labelled. One of a review is taken for hard unless it says otherwise."""
    if ID not in table.bookkeeping or not cell_text(row.cells[ID]).strip():
        return GIVEN
    sources = {AUDIT: AUDIT, GIVEN: GIVEN, LOOKS_WRONG: CHECKED}
    return sources.get(cell_text(row.cells.get(REASON)).strip().lower(), REVIEWED)


def _as_written(cells: Mapping[str, Any], columns: Sequence[str]) -> dict[str, str]:
    """An apostrophe before a formula is either our guard or part of the text, and the id tells which."""
    readings = list(product(*((unguarded(text), text) for text in (cell_text(cells[name]) for name in columns))))
    texts = next((texts for texts in readings if text_id(texts) == cells[ID]), readings[0])
    return dict(zip(columns, texts, strict=True))


class Reviews(Dialect):
    def claims(self, table: Table, request: Request) -> bool:
        return request.needs_labels and is_review(table)

    def read(self, table: Table, request: Request) -> Table:
        found = {name: table.columns_called(name) for name in ("text", "text_pair", "label", ID, REASON)}
        for name, matches in found.items():
            if name != REASON and (len(matches) > 1 or (not matches and name != "text_pair")):
                raise LaSAError(f"{table.name} is a review, so it needs one column named {name!r}.")
        columns = [name for name in ("text", "text_pair") if found[name]]

        def rows(omissions: Omissions) -> Iterator[Row]:
            for place, written in table.rows():
                cells = {name: written[matches[0]] for name, matches in found.items() if matches}
                if cell_text(cells["label"]).strip():
                    yield Row(place, cells | _as_written(cells, columns) | {"label": unguarded(cells["label"])})
                else:
                    omissions.add("row", "whose label was left blank", place)

        return rewritten(table, "a review", rows, annotations=("label",), bookkeeping=frozenset([ID, REASON]))
