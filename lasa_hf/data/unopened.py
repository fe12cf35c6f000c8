"""Spreadsheets, doccano and brat save a row that nobody has opened just as one to which no label applies."""

import math
import re
from dataclasses import replace
from itertools import compress

from ..common.messages import counted, warn
from ..core.errors_lasa import LaSAError
from .labels.cells import LabelCells
from .spool import Spool
from .table import cell_text

_EMPTY = "[]"
_BY_CHANCE = 0.01


def without_unopened(source: LabelCells) -> LabelCells:
    """For lists of labels, or a column for each. In a spreadsheet, whoever writes [] or 0 has seen the row."""
    table, no_label = source.table, source.options.no_label
    if no_label not in (None, _EMPTY) or not (table.lists_unopened or (table.is_grid and not table.bookkeeping)):
        return source
    columns, mark = (table.annotations, _EMPTY) if table.lists_unopened else (source.columns, "")
    rows = source.rows
    if table.form == "brat":  # People go from 9.txt to 10.txt.
        rows = sorted(rows, key=lambda row: re.sub(r"\d+", lambda number: number[0].zfill(20), row.place))
    flags = bytes(all(cell_text(row.cells[name]) in ("", mark) for name in columns) for row in rows)
    unopened = empty = [row.place for row in compress(rows, flags)]
    advice = f"Pass `no_label={mark!r}` to leave out all empty rows, or `no_label=''` to learn that no label applies."
    if no_label is None:
        first, last = (len(flags) - len(rest) for rest in (flags.lstrip(b"\1"), flags.rstrip(b"\1")))
        run = empty[:first] if first > last else empty[len(empty) - last :]
        # The chance of such a run at one end, were the empty rows spread at random.
        chance = math.prod((len(empty) - step) / (len(flags) - step) for step in range(len(run)))
        unopened = run if chance < _BY_CHANCE and len(run) > 2 else []
        others, kept = len(empty) - len(unopened), len(flags) - len(unopened)
        is_in_doubt = others > max(4, kept * 2 / 3) or (not unopened and len(run) > max(2, kept / 4))
        if table.lists_unopened and is_in_doubt and others < kept:
            raise LaSAError(
                f"{table.name}: {len(empty):,} of the {len(flags):,} rows are empty, and the file does not say "
                f"whether anyone has looked at them. {advice}"
            )
    if len(skipped := set(unopened)) in (0, len(flags)):
        return source
    none = "0" if source.columns[1:] else _EMPTY
    advice = "" if no_label else f" {advice}" if mark else f" If no label applies to them, write {none} there."
    left_out = counted(len(skipped), "empty row")
    warn(f"{table.name}: left out {left_out} as not yet annotated, from {unopened[0]}.{advice}")
    return replace(source, rows=Spool(row for row in source.rows if row.place not in skipped))
