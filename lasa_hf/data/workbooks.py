"""Writing rows as an Excel workbook, in which text stays text."""

import datetime
import io
import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

from ..common.messages import quoted, warn
from ..core.errors_lasa import LaSAError
from .table import cell_text

# Excel's limits. It counts a cell in UTF-16 units, and keeps 15 digits of a number.
_MOST_ROWS = 1_048_576
_MOST_COLUMNS = 16_384
_LONGEST_CELL = 32_767
_LARGEST_INTEGER = 10**15
_OTHER_FORMAT = "Write another format instead."

# What XML cannot hold is spelled as in _x001B_, and so is an underscore that would look like that.
_TO_ESCAPE = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_ESCAPED = re.compile("_x(00[01][0-9A-F]|005F|FFF[EF])_")


def unescaped(text: str) -> str:
    return _ESCAPED.sub(lambda match: chr(int(match[1], 16)), text)


def workbook_bytes(header: Sequence[str], rows: Iterable[Iterable[Any]]) -> bytes:
    """Cells hold numbers, dates or texts. Rows that a sheet has no room for go on in another."""
    import openpyxl  # Slow to import.

    if len(header) > _MOST_COLUMNS:
        raise LaSAError(f"There are {len(header):,} columns, and a sheet holds {_MOST_COLUMNS:,}. {_OTHER_FORMAT}")
    book = openpyxl.Workbook(write_only=True)

    def add_sheet() -> Any:
        sheet = book.create_sheet(f"Sheet{len(book.worksheets) + 1}")
        sheet.freeze_panes = "A2"
        sheet.append([_cell(sheet, name, 0, name) for name in header])
        return sheet

    sheet = add_sheet()
    try:
        for number, row in enumerate(rows):
            if number and not number % (_MOST_ROWS - 1):
                sheet = add_sheet()
            sheet.append([_cell(sheet, value, number + 1, name) for name, value in zip(header, row, strict=True)])
    finally:
        for sheet in book.worksheets:
            sheet.close()
    book.save(content := io.BytesIO())
    if (sheets := len(book.worksheets)) > 1:
        warn(f"A sheet holds {_MOST_ROWS:,} rows, so the workbook has {sheets} sheets.")
    return content.getvalue()


def _cell(sheet: Any, value: Any, row: int, column: str) -> Any:
    from openpyxl.cell import WriteOnlyCell

    is_number = (isinstance(value, int) and abs(value) < _LARGEST_INTEGER) or (
        isinstance(value, float) and math.isfinite(value)
    )
    is_date = isinstance(value, datetime.date) and value.year >= 1900 and not getattr(value, "tzinfo", None)
    if is_number or is_date:
        return WriteOnlyCell(sheet, value)
    if not (text := cell_text(value)):
        return None
    escaped = _TO_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
    # openpyxl would cut it off without a word.
    if len(escaped.encode("utf-16-le")) > 2 * _LONGEST_CELL:
        raise LaSAError(
            f"Row {row:,} has {len(text):,} characters in {quoted(column)}, too many for a cell of a workbook, which "
            f"holds {_LONGEST_CELL:,}. {_OTHER_FORMAT}"
        )
    cell = WriteOnlyCell(sheet, escaped)
    # openpyxl takes "=1" for a formula and "#N/A" for an error. The prefix keeps it text when the cell is edited.
    cell.data_type = "s"
    if text.lstrip()[:1] in "=+-@":
        cell.quotePrefix = True
    return cell
