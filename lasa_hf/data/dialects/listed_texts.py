"""A row for each label, with a list of its texts."""

from collections.abc import Iterator
from typing import Any

from ...core.errors_lasa import LaSAError
from ..formats.base import Request
from ..formats.json_rows import EXAMPLES, is_phrase
from ..lists import as_list
from ..names import KINDS, LIKELY_TEXTS, SURE_LABELS, SURE_TEXTS, is_identifier, name_key
from ..omissions import Omissions
from ..table import Row, Table
from .base import Dialect, rewritten, sampled

_PIECE_TYPES = {"entity", "slot_name", "alias"}


def _text(item: Any) -> Any:
    return item.get("text", item.get("utterance")) if isinstance(item, dict) else item


def _items(column: str, cell: Any) -> Any:
    """Examples also come as one text, with a line for each."""
    if not (isinstance(cell, str) and name_key(column) in EXAMPLES):
        return cell
    return as_list(cell) or [line.strip().removeprefix("- ") for line in cell.splitlines() if line.strip()]


def _listing(table: Table, request: Request) -> str | None:
    """The column of the texts. Where labels repeat, a list is the sentences or the turns of one text."""
    columns = table.columns_named(request.options.text) if request.options.text else table.columns
    cells = {name: [_items(name, cell) for cell in sampled(table, name)] for name in columns}
    listing = [name for name in columns if all(isinstance(cell, list) for cell in cells[name])]
    if any(name_key(name) in SURE_TEXTS for name in columns if name not in listing):
        return None
    lists = {}
    for name in listing:
        items = [item for cell in cells[name] for item in cell]
        if items and all(isinstance(_text(item), str) for item in items):
            lists[name] = list(map(_text, items))
            marked = [item for item in items if isinstance(item, dict) and item.keys() & _PIECE_TYPES]
            if 0 < len(marked) < len(items):
                raise LaSAError(
                    f"{table.name} has each text in pieces in {name!r}, as Snips and Dialogflow write it, which is "
                    "not read. Join the pieces into 'text', and list the offsets and labels in 'entities'."
                )
    # With one text to each row, a table needs no rewriting.
    found = [name for name in lists if name_key(name) in EXAMPLES and max(map(len, cells[name])) > table.is_grid]
    others = [name for name in table.columns if name not in listing and not is_identifier(name)]
    counts = {name: len(set(map(str, sampled(table, name)))) for name in others if name_key(name) not in LIKELY_TEXTS}
    labels = [count for name, count in counts.items() if name_key(name) in SURE_LABELS | KINDS]
    if table.sample[1:] and max(labels or counts.values(), default=0) <= len(table.sample) / 2:
        return None
    if not found and table.sample[1:] and len(table.sample) in labels:
        found = [name for name, texts in lists.items() if sum(map(is_phrase, texts)) > len(texts) / 2]
        has_text = not request.options.text and any(name_key(name) in LIKELY_TEXTS for name in table.columns)
        found = [] if has_text else [name for name in found if name_key(name) in SURE_TEXTS] or found
    return found[0] if len(found) == 1 else None


class ListedTexts(Dialect):
    def claims(self, table: Table, request: Request) -> bool:
        return _listing(table, request) is not None

    def read(self, table: Table, request: Request) -> Table:
        column = _listing(table, request) or ""

        def rows(_: Omissions) -> Iterator[Row]:
            for place, cells in table.rows():
                shared = {key: cell for key, cell in cells.items() if not isinstance(cell, list | dict)}
                listed = _items(column, cells[column])
                items = listed if isinstance(listed, list) else filter(None, [listed])
                for number, item in enumerate(items, start=1):
                    own = item if isinstance(item, dict) else {}
                    yield Row(f"{place}, text {number}", shared | own | {column: _text(item)})

        return rewritten(table, "with texts listed under their label", rows, text=column)
