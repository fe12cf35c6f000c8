"""Cells that list labelled spans, in the shapes that tools give them."""

import ast
import json
import re
from functools import lru_cache
from typing import Any, NamedTuple

from .names import name_key

_UNIT = "(?:char|character|offset|index|idx|ix|pos|position|span|entity|ent)*"
# The names of a span's fields, without case and punctuation, and the surest first.
_FIELDS = {
    "start": (f"{_UNIT}(start|begin){_UNIT}", "from|offset"),
    "end": (f"{_UNIT}(end|stop){_UNIT}", "to"),
    "length": ("length|len",),
    "range": ("span|offsets?|position|pos|range",),
    "label": ("labels?", "(entity|ent|span)?(type|label|group)", "tag|class|category", "entity(name)?", "name"),
    "surface": ("text", "surface|mention"),
    "id": ("(kb|ent|entity|concept)id|cui|qid", "id"),
}
_HOLDERS = ("entities", "ents", "spans")
_NESTED = re.compile(r"\s*(\{|\[\s*[\[({\]])")
_NUMBER = re.compile(r"-?\d{1,15}(\.\d+)?([eE]\+0\d)?", re.ASCII)
# How pandas prints an array of objects.
_MISSING_COMMA = re.compile(r"\}\s*\n\s*\{")


class Span(NamedTuple):
    """As the file has it. `surface` is the span's own text, where that is quoted, and `spare` a list's fourth item."""

    start: int
    end: int
    label: Any
    surface: str | None = None
    spare: Any = None
    id: str | None = None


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


@lru_cache(maxsize=256)
def field_names(keys: tuple[Any, ...]) -> dict[str, tuple[Any, ...]]:
    """For each of a span's fields, the keys that could hold it."""
    plain = {key: name_key(str(key)[:50]) for key in keys}
    return {
        field: tuple(key for pattern in patterns for key in keys if re.fullmatch(pattern, plain[key]))
        for field, patterns in _FIELDS.items()
    }


def _first(item: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((item[key] for key in keys if item.get(key) is not None), None)


def _offset(value: Any) -> int | None:
    """Arrow and pandas turn offsets into texts or floats to fit them into one list with the label."""
    if isinstance(value, str) and _NUMBER.fullmatch(value):
        value = float(value)
    return int(value) if type(value) is int or (type(value) is float and value.is_integer()) else None


def _span_of_fields(item: dict[str, Any]) -> Span | None:
    if isinstance(points := item.get("points"), list) and len(points) == 1 and isinstance(points[0], dict):
        item = item | points[0]  # As Dataturks has it.
    found = {field: _first(item, keys) for field, keys in field_names(tuple(item)).items()}
    start, end, length = (_offset(found[field]) for field in ("start", "end", "length"))
    if start is None and isinstance(edges := found["range"], list | tuple) and len(edges) == 2:
        start, end = map(_offset, edges)
    elif start is not None and end is None and length is not None:
        end = start + length
    if start is None or end is None:
        return None
    surface = found["surface"] if isinstance(found["surface"], str) else None
    # Labelling tools number their annotations, and name the offsets otherwise.
    has_id = type(found["id"]) in (str, int) and "start" in item
    return Span(start, end, found["label"], surface, id=str(found["id"]).strip() if has_id else None)


def as_span(item: Any) -> Span | None:
    if isinstance(item, dict):
        return _span_of_fields(item)
    if not (isinstance(item, list | tuple) and 3 <= len(item) <= 4):
        return None
    start, end, label = item[:3] if _offset(item[0]) is not None else (*item[1:3], item[0])
    start, end = _offset(start), _offset(end)
    # Three numbers are a vector.
    if start is None or end is None or not isinstance(label, str):
        return None
    return Span(start, end, label, spare=item[3] if len(item) == 4 else None)


def span_items(cell: Any) -> list[Any] | None:
    """The items of a cell that is shaped to hold spans."""
    cell = as_nested(cell)
    if not isinstance(cell, dict):
        return list(cell) if isinstance(cell, list | tuple) else None
    if (held := _first(cell, _HOLDERS)) is not None:
        return span_items(held)
    if not all(isinstance(items, list) for items in cell.values()):
        return None
    if field_names(tuple(cell))["start"]:  # A list for each field, as `datasets` stores them.
        return [dict(zip(cell, fields, strict=False)) for fields in zip(*cell.values(), strict=False)]
    return [item for group in cell.values() for item in group]  # spaCy's groups of spans.


def holds_spans(cell: Any) -> bool:
    return any((span := as_span(item)) and span.label is not None for item in span_items(cell) or ())
