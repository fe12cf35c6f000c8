"""Printing users' text safely."""

import io
import unicodedata
from collections.abc import Sequence

_DIRECTION_OVERRIDES = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def printable(text: str) -> str:
    """Spell out what a terminal would obey instead of showing, and what UTF-8 cannot encode."""
    return "".join(
        ascii(char)[1:-1] if unicodedata.category(char) in ("Cc", "Cs") or char in _DIRECTION_OVERRIDES else char
        for char in text
    )


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


def table_text(rows: Sequence[Sequence[str]], align: str) -> str:
    """Columns aligned to the left for each "<" of `align`, and to the right for each ">"."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = (Column(justify="left" if side == "<" else "right", overflow="fold") for side in align)
    table = Table.grid(*columns, padding=(0, 2))
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    # At its own width, for the terminal to wrap: to fit a narrow one, rich would cut figures and drop columns.
    text = io.StringIO()
    Console(file=text, width=10**9, force_terminal=False, force_jupyter=False).print(table)
    return "\n".join(line.rstrip(" ") for line in text.getvalue().split("\n")[:-1])
