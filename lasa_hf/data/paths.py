"""Dotted paths, which name a field inside a cell's objects, as in `fields.text`."""

from collections.abc import Iterator
from typing import Any

from .spans import as_nested, holds_spans

_MOST_STEPS = 8


def follow(value: Any, path: str) -> Any:
    """A step into a list is a position from 0, or else is taken in each of its items."""
    step, _, rest = path.partition(".")
    if isinstance(value, dict):
        return value[path] if path in value else follow(as_nested(value.get(step)), rest) if rest else None
    if not isinstance(value, list):
        return None
    if not step.isdecimal():
        return [found for item in value if (found := follow(item, path)) is not None] or None
    return follow(dict(zip(map(str, range(len(value))), value, strict=True)), path)


def paths_in(cell: Any, path: str) -> Iterator[str]:
    """The paths at which a cell holds values, or entities."""
    cell = as_nested(cell)
    first = cell[0] if isinstance(cell, list) and cell and not holds_spans(cell) else cell
    if not isinstance(first, dict) or path.count(".") >= _MOST_STEPS:
        yield path
        return
    for key, inner in first.items():
        yield from paths_in(inner, f"{path}.{key}")
