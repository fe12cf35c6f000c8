"""doccano and brat save a row that nobody has opened just as they save one to which no label applies."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from ..common.messages import counted
from ..core.errors_lasa import LaSAError
from .table import Table

_EMPTY = "[]"
_BY_CHANCE = 0.01


def without_unopened(table: Table, rows: Sequence[tuple[str, bool]], no_label: str | None) -> Table:
    """`rows` has each row's place and whether it is empty, in the order in which the tool shows them."""
    empty = [place for place, is_empty in rows if is_empty]
    if no_label not in (None, _EMPTY) or len(empty) in (0, len(rows)):
        return table
    advice = (
        f"Pass `no_label={_EMPTY!r}` to leave out all empty rows, or `no_label=''` to learn that no label applies."
    )
    unopened = empty
    if no_label is None:
        ends = ([place for place, _ in takewhile(lambda row: row[1], order)] for order in (rows[::-1], rows))
        run = max(ends, key=len)
        # The chance of such a run at one end, were the empty rows spread at random.
        chance = math.prod((len(empty) - step) / (len(rows) - step) for step in range(len(run)))
        unopened = run if chance < _BY_CHANCE and len(run) > 2 else []
        others, kept = len(empty) - len(unopened), len(rows) - len(unopened)
        if others > max(4, kept * 2 / 3) or (not unopened and len(run) > max(2, kept / 4)):
            raise LaSAError(
                f"{table.name}: {len(empty):,} of the {len(rows):,} rows are empty, and the file does not say whether "
                f"anyone has looked at them. {advice}"
            )
    if not (skipped := set(unopened)):
        return table
    first = next(place for place in empty if place in skipped)
    caution = f"{table.name}: left out {counted(len(skipped), 'empty row')} as not yet annotated, from {first}."
    return replace(
        table,
        rows=lambda: (row for row in table.rows() if row.place not in skipped),
        cautions=[*table.cautions, caution if no_label else f"{caution} {advice}"],
    )
