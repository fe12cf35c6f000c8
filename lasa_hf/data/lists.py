"""Lists that were written into a cell, by Python, NumPy, R, a database or a person."""

import ast
import re
from typing import Any

from .table import cell_text

_MOST_LIST_CHARACTERS = 1 << 20
_QUOTED_ITEM = re.compile(r"""'(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?""")
_NUMPY_SCALAR = re.compile(rf"\bnp\.\w+\(({_QUOTED_ITEM.pattern}|[^()]*+)\)")
_R_VECTOR = re.compile(r'^(?:c\((".*")\)|character\(0\))$')
_NUMBER_OR_BOOLEAN = re.compile(r"-?\d++\.?\d*+(e[+-]\d+)?|true|false")
# Brackets within brackets, a quote that opens an item, or the dots with which NumPy shortens a long array.
_NOT_BARE = re.compile(r"""[\[\]]|(^|[\s,])(['"]|\.\.\.)""")


def as_list(cell: Any) -> list[Any] | None:
    """A cell's items if it is a list, or one that pandas wrote out, such as "['a', 'b']" or "[0 2]"."""
    if isinstance(cell, list | tuple):
        return list(cell)
    if not isinstance(cell, str) or len(cell := cell.strip()) > _MOST_LIST_CHARACTERS:
        return None
    cell = _R_VECTOR.sub(r"[\1]", cell)
    if cell[:1] + cell[-1:] not in ("[]", "()", "{}") and cell != "set()":
        return None
    cell = _NUMPY_SCALAR.sub(r"\1", cell)
    if cell[0] == "[":
        # As text, so that the codes 1.1 and 1.10 stay apart.
        numbers = cell[1:-1].lower().replace(",", " ").split()
        if all(map(_NUMBER_OR_BOOLEAN.fullmatch, numbers)):
            return [number.removesuffix(".") for number in numbers]
        # NumPy leaves out the commas, and Python would then join the items.
        if not _QUOTED_ITEM.sub("", cell[1:-1]).strip():
            cell = f"[{','.join(_QUOTED_ITEM.findall(cell))}]"
    try:
        items = ast.literal_eval(cell)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return None
    if not isinstance(items, list | tuple | set) or ... in items:
        return None
    return sorted(items, key=str) if isinstance(items, set) else list(items)


def bare_items(cell: Any) -> str | None:
    """What stands between the brackets of a list without quotes, such as "[a, b]" or PostgreSQL's "{a,b}"."""
    text = cell.strip() if isinstance(cell, str) else ""
    return text[1:-1] if text[:1] + text[-1:] in ("[]", "{}") and not _NOT_BARE.search(text[1:-1]) else None


def as_words(cell: Any) -> list[Any]:
    """A list's items, or a text's words."""
    if (items := as_list(cell)) is not None:
        return items
    words = cell_text(cell).split()
    # Only a comma after every word tells "[a, b]" from a sentence in brackets.
    if len(words) > 1 and words[0][0] + words[-1][-1] == "[]" and all(word[-1] == "," for word in words[:-1]):
        return [word[:-1] for word in (words[0][1:], *words[1:])]
    return words


def as_tags(cell: Any) -> list[Any]:
    """Like `as_words`, but brackets are no part of a tag."""
    if as_list(cell) is None and (bare := bare_items(cell)) is not None and ", " not in bare:
        return bare.replace(",", " ").split()
    return as_words(cell)
