"""A span to a row, beside the whole text that it lies in: `text,start,end,label`."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from ...common.messages import listed_quoted, quoted
from ..formats.base import Request
from ..labels.offsets import Ruler
from ..labels.tags import could_mark_entities
from ..names import LIKELY_LABELS, SURE_LABELS, is_identifier, name_key
from ..omissions import Omissions
from ..spans import as_span, field_names
from ..table import Row, Table, cell_text
from .base import Dialect, expected_task, rewritten, sampled

_SAMPLE_SPANS = 200


class _Layout(NamedTuple):
    text: str
    label: str
    surface: str | None
    offsets: tuple[str, ...]


def _with_texts(rows: Iterator[Row], column: str) -> Iterator[tuple[Row, str]]:
    """In a spreadsheet, a text often stands only beside its first span."""
    text = ""
    for row in rows:
        text = cell_text(row.cells[column]) or text
        yield row, text


def _amount_of_prose(cells: list[Any]) -> tuple[int, int]:
    """A path or an address can be longer than the text."""
    texts = list(map(cell_text, cells))
    return sum(len(text) for text in texts if " " in text or not text.isascii()), sum(map(len, texts))


def _is_at_words(ruler: Ruler, start: int, end: int) -> bool:
    return not (ruler.cuts_words(start, end) and ruler.cuts_words(start, end + 1))  # The end may be included.


def _lie_in_texts(spans: list[tuple[str, int, int]]) -> bool:
    """Subtitles have a start and an end too, and so have words and passages that were cut from a document."""
    inside = [(text, start, end) for text, start, end in spans if 0 <= start < end <= len(text.encode())]
    if len(inside) < 0.7 * len(spans) or sum(end - start == len(t) for t, start, end in spans) > 0.8 * len(spans):
        return False
    at_words = sum(_is_at_words(Ruler(text), start, end) for text, start, end in inside)
    return at_words >= 0.7 * len(inside) or len({text for text, _, _ in inside}) < 0.9 * len(set(inside))


def _layout(table: Table, request: Request) -> _Layout | None:
    task, fields = expected_task(request), field_names(tuple(table.columns))
    offsets = fields["start"] + fields["end"] + fields["length"]
    free = [name for name in table.columns if name not in offsets]
    if not (request.needs_labels and fields["start"] and offsets[1:] and free[1:]) or (task and task.takes_pairs):
        return None

    def asked(*names: str | None) -> list[str]:
        return [column for name in names if name for column in table.columns_named(name)]

    text = max(asked(request.options.text) or free, key=lambda name: _amount_of_prose(sampled(table, name)))
    rows = ((row.cells, whole, as_span(row.cells)) for row, whole in _with_texts(table.rows(), text))
    marked = list(islice(((cells, whole, span) for cells, whole, span in rows if span), _SAMPLE_SPANS))
    if not (marked and _lie_in_texts([(whole, span.start, span.end) for _, whole, span in marked])):
        return None
    values = {name: [cell_text(cells[name]) for cells, _, _ in marked] for name in free if name != text}

    def quotes(name: str) -> bool:
        """Roughly, since the offsets can count in another way."""
        pairs = zip(values[name], marked, strict=True)
        fitting = (
            value in whole and abs(span.end - span.start - len(value)) <= 1 for value, (_, whole, span) in pairs
        )
        return sum(fitting) > len(marked) / 2

    surface = next(filter(quotes, values), None)
    if not surface and values.keys() & set(fields["surface"]):
        return None  # The spans' own texts, beside something longer that they do not lie in.
    values.pop(surface or "", None)
    # Numbers, as for "does this word mean the same here?", are classes unless entities are asked for.
    wordy = [name for name in values if any(map(str.isalpha, "".join(values[name]))) and not is_identifier(name)]
    named = [name for name in (*fields["label"], *filter(_is_label_name, free)) if name in values]
    labels = asked(*request.options.label_columns) or named or (wordy if len(wordy) == 1 else [])
    if not labels or labels[0] not in (values if task else wordy) or could_mark_entities(values[labels[0]]):
        return None
    return _Layout(text, labels[0], surface, offsets)


def _is_label_name(column: str) -> bool:
    return name_key(column) in SURE_LABELS | LIKELY_LABELS


class SpanRows(Dialect):
    def claims(self, table: Table, request: Request) -> bool:
        return _layout(table, request) is not None

    def read(self, table: Table, request: Request) -> Table:
        layout = _layout(table, request)
        assert layout
        # A text's rows need not be neighbours. Only its hash is kept, since it can be long.
        spans: dict[int, list[dict[str, Any]]] = defaultdict(list)
        for (_, cells), text in _with_texts(table.rows(), layout.text):
            span = {name: cells[name] for name in layout.offsets} | {"label": cells[layout.label]}
            if any(map(cell_text, span.values())):
                spans[hash(text)].append(span | {"text": layout.surface and (cells[layout.surface] or None)})

        def texts(_: Omissions) -> Iterator[Row]:
            seen = set()
            for (place, cells), text in _with_texts(table.rows(), layout.text):
                if (key := hash(text)) not in seen:
                    seen.add(key)
                    yield Row(place, cells | {layout.label: spans.get(key, [])})

        form = f"a span to a row, with offsets in {listed_quoted(layout.offsets)}"
        read = rewritten(
            table, form, texts, text=layout.text, annotations=(layout.label,), bookkeeping=frozenset(layout.offsets)
        )
        if not (request.known or request.options.task):
            read.cautions.append(
                f"{table.name}: read each row as an entity in its text. If {quoted(layout.label)} is about the whole "
                "text, pass `task='classes'`."
            )
        return read
