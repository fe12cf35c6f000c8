"""Cells that list labelled spans, in the shapes that tools give them."""

import ast
import json
import re
from typing import Any, NamedTuple

_STARTS = ("start", "start_offset", "start_char", "startOffset", "begin")
_ENDS = ("end", "end_offset", "end_char", "endOffset")
_LABELS = ("label", "labels", "type", "entity_type", "entity_group", "entity", "tag")
_SURFACES = ("text", "surface", "mention")
_HOLDERS = ("entities", "ents", "spans")
_NESTED = re.compile(r"\s*(\{|\[\s*[\[({\]])")
# How pandas prints an array of objects.
_MISSING_COMMA = re.compile(r"\}\s*\n\s*\{")


class Span(NamedTuple):
    """As the file has it. `surface` is the span's own text, where that is quoted."""

    start: int
    end: int
    label: Any
    surface: str | None = None


def as_nested(cell: Any) -> Any:
    """An object or a list of them that was written into a cell, as JSON or by Python. Any other cell as it is."""
    if not (isinstance(cell, str) and _NESTED.match(cell)):
        return cell
    try:
        return json.loads(cell, strict=False)
    except (ValueError, RecursionError):
        try:
            return ast.literal_eval(_MISSING_COMMA.sub("},{", cell.strip()))
        except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            return cell


def _first(item: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((item[key] for key in keys if item.get(key) is not None), None)


def _offset(value: Any) -> int | None:
    """Arrow and pandas turn offsets into texts or floats to fit them into one list with the label."""
    if isinstance(value, str):
        return int(value) if re.fullmatch(r"-?\d{1,15}", value, re.ASCII) else None
    return int(value) if type(value) is int or (type(value) is float and value.is_integer()) else None


def as_span(item: Any) -> Span | None:
    if isinstance(item, dict):
        start, end, label, surface = (_first(item, keys) for keys in (_STARTS, _ENDS, _LABELS, _SURFACES))
    elif isinstance(item, list | tuple) and 3 <= len(item) <= 4:
        start, end, label = item[:3] if _offset(item[0]) is not None else (*item[1:3], item[0])
        # Three numbers are a vector. A fourth item is a surface in some tools, and an identifier in spaCy.
        start, surface = start if isinstance(label, str) else None, None
    else:
        return None
    start, end = _offset(start), _offset(end)
    if start is None or end is None:
        return None
    return Span(start, end, label, surface if isinstance(surface, str) else None)


def span_items(cell: Any) -> list[Any] | None:
    """The items of a cell that is shaped to hold spans."""
    cell = as_nested(cell)
    if not isinstance(cell, dict):
        return list(cell) if isinstance(cell, list | tuple) else None
    if (held := _first(cell, _HOLDERS)) is not None:
        return span_items(held)
    if not all(isinstance(items, list) for items in cell.values()):
        return None
    if _first(cell, _STARTS) is not None:  # A list for each field, as `datasets` stores them.
        return [dict(zip(cell, fields, strict=False)) for fields in zip(*cell.values(), strict=False)]
    return [item for group in cell.values() for item in group]  # spaCy's groups of spans.


def holds_spans(cell: Any) -> bool:
    return any((span := as_span(item)) and span.label is not None for item in span_items(cell) or ())
