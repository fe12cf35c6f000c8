"""A row for each label, with a list of its texts."""

from collections.abc import Iterator
from typing import Any

from ...core.errors_lasa import LaSAError
from ..formats.base import Request
from ..formats.json_rows import EXAMPLES, is_phrase
from ..names import KINDS, LIKELY_TEXTS, SURE_LABELS, SURE_TEXTS, is_identifier, name_key
from ..omissions import Omissions
from ..table import Row, Table
from .base import Dialect, rewritten, sampled

_PIECE_TYPES = {"entity", "slot_name", "alias"}


def _text(item: Any) -> Any:
    return item.get("text", item.get("utterance")) if isinstance(item, dict) else item


def _listing(table: Table, request: Request) -> str | None:
    """The column of the texts. Where labels repeat, a list is the sentences or the turns of one text."""
    columns = table.columns_named(request.options.text) if request.options.text else table.columns
    listing = [name for name in columns if all(isinstance(cell, list) for cell in sampled(table, name))]
    if any(name_key(name) in SURE_TEXTS for name in columns if name not in listing):
        return None
    lists = {}
    for name in listing:
        items = [item for cell in sampled(table, name) for item in cell]
        if items and all(isinstance(_text(item), str) for item in items):
            lists[name] = list(map(_text, items))
            marked = [item for item in items if isinstance(item, dict) and item.keys() & _PIECE_TYPES]
            if 0 < len(marked) < len(items):
                raise LaSAError(
                    f"{table.name} has each text in pieces in {name!r}, as Snips and Dialogflow write it, which is "
                    "not read. Join the pieces into 'text', and list the offsets and labels in 'entities'."
                )
    found = [name for name in lists if name_key(name) in EXAMPLES]
    others = [name for name in table.columns if name not in listing and not is_identifier(name)]
    labels = [len(set(map(str, sampled(table, name)))) for name in others if name_key(name) in SURE_LABELS | KINDS]
    if table.sample[1:] and (not others or 0 < max(labels, default=0) <= len(table.sample) / 2):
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
                items = cells[column] if isinstance(cells[column], list) else filter(None, [cells[column]])
                for number, item in enumerate(items, start=1):
                    own = item if isinstance(item, dict) else {}
                    yield Row(f"{place}, text {number}", shared | own | {column: _text(item)})

        return rewritten(table, "with texts listed under their label", rows, text=column)
