"""Reading a number for each row."""

from collections.abc import Iterable, Iterator

from ...common.messages import counted, quoted
from ...core.errors_lasa import LaSAError
from ..numbers import decimal_mark, is_number, parse_number
from ..table import cell_text
from .cells import LabelCells, Labels, label_name

_LARGEST_TARGET = 1e30
_HIGHEST_RATING = 10
_AS_CLASSES = ", or pass `task='classes'`"


def read_values(source: LabelCells) -> Labels:
    written = (cell.strip() for cell in source.cells if isinstance(cell, str))
    decimal = source.options.decimal or decimal_mark(written, source.table.decimal)
    values = _values(source, decimal)
    if source.options.no_label is None and _minus_one_means_none(source, _values(source, decimal)):
        values = (None if value == -1 else value for value in values)
    return values, source.columns


def _values(source: LabelCells, decimal: str | None) -> Iterator[float | None]:
    for row, cell in zip(source.rows, source.cells, strict=True):
        text = cell_text(cell).strip()
        if decimal is None and is_number(text) and {".", ","} & set(text):
            raise source.error(
                row, f"{quoted(text)} has a decimal or a thousands mark. Pass `decimal=','` or `decimal='.'`."
            )
        if not text or source.options.no_label in (text, label_name(text)) or source.is_no_number(text):
            yield None
            continue
        value = parse_number(text, decimal if decimal and isinstance(cell, str) else ".")
        if value is None or abs(value) > _LARGEST_TARGET:
            raise source.error(
                row,
                f"{quoted(text)} is not a number like the others in {quoted(source.columns[0])}. Correct it, "
                f"leave such rows out with `no_label`{source.choosing_task(_AS_CLASSES)}.",
            )
        yield value


def _minus_one_means_none(source: LabelCells, values: Iterable[float | None]) -> bool:
    """It does where it is the only negative number. If the scale could well begin there, only the user knows."""
    count, highest, are_whole = 0, -1.0, True
    for value in values:
        if value is not None:
            if value < 0 and value != -1:
                return False
            count, highest, are_whole = count + (value == -1), max(highest, value), are_whole and value.is_integer()
    if count and highest >= 0 and (highest <= 1 or are_whole or highest > _HIGHEST_RATING):
        raise LaSAError(
            f"{source.table.name}: the -1 in {counted(count, 'row')} could be a value or mean that a row has no "
            "label. Pass `no_label='-1'` to leave those rows out, or `no_label=''` to keep -1 as a value."
        )
    return count > 0
