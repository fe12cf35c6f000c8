"""The rows of a term table: read from CSV, TSV or a workbook, and written so that a spreadsheet will not run them.

The data formats' reader of delimited text goes through a file several times and brings `datasets` with it, which a
list of a million terms cannot afford.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, time
from itertools import chain
from typing import Any

from ...common.input_file import InputFile
from ...common.messages import listed_quoted
from ...core.errors_lasa import LaSAError
from ..options import ReadOptions
from ..table import cell_text
from .records import is_comment, named_places

# Each row's place, and its cells.
Rows = Iterator[tuple[str, Sequence[Any]]]

TABLE_SUFFIXES = (".csv", ".tsv", ".tab")
WORKBOOK_SIGNATURES = (b"PK\3\4", b"\xd0\xcf\x11\xe0")
MOST_TITLE_ROWS = 20

_MARKS = "\t,;|"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*')
_QUOTED_CELL = re.compile(r'"((?:[^"]|"")*+)"')
# With any apostrophes before it, so that adding one can always be undone.
_FORMULA = re.compile(r"'*[=+\-@＝＋－＠]")
_NEEDS_QUOTES = re.compile(rf'"|[,;] *{_FORMULA.pattern}')


def _split(lines: Iterable[str], mark: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=mark, skipinitialspace=mark != "\t", strict=strict)


def find_delimiter(file: InputFile) -> str | None:
    """What parts the cells, or `None` if each line is one term."""
    lines = [line[:10_000] for line in file.head if line.strip() and ("\t" in line or not is_comment(line))]
    if not lines:
        return None
    if hint := _EXCEL_HINT.fullmatch(lines[0]):
        return hint[1]
    rows = {mark: [next(_split([line], mark)) for line in lines] for mark in _MARKS}
    for mark in _MARKS:
        if any(None not in named_places(row) for row in rows[mark][:MOST_TITLE_ROWS]):
            return mark
    tabbed = sum("\t" in line.strip() for line in lines)
    if tabbed > (len(lines) / 2 if file.suffix == ".csv" else 0):
        return "\t"
    if file.suffix not in TABLE_SUFFIXES or named_places([lines[0]])[0] is not None:
        return None
    # For each mark, the most rows that it cuts into the same number of cells.
    cut = {mark: max(Counter(len(row) for row in rows[mark] if row[1:]).values(), default=0) for mark in _MARKS[1:]}
    best = [mark for mark in cut if cut[mark] == max(cut.values())]
    if cut[best[0]] <= (0 if file.suffix == ".csv" else 0.9 * len(lines)):
        return None
    if len(best) > 1:
        raise LaSAError(f"{file.name} splits as well at each of {listed_quoted(best)}. Add a header: term, type.")
    return best[0]


def unquoted(cell: str) -> str:
    return match[1].replace('""', '"') if (match := _QUOTED_CELL.fullmatch(cell.strip())) else cell


def _quotes_enclose_cells(file: InputFile) -> bool:
    """TSV is written both ways. Where quotes are text, a stray one fails to close, or swallows rows."""
    try:
        rows = map("".join, _split(file.lines(), "\t", strict=True))
        return not any("\t" in row and "\n" in row for row in rows)
    except csv.Error:
        return False


def delimited_rows(file: InputFile, mark: str) -> Rows:
    if mark == "\t" and not _quotes_enclose_cells(file):
        for number, line in enumerate(file.lines(), start=1):
            yield f"line {number}", [unquoted(cell) for cell in line.removesuffix("\n").split(mark)]
        return
    reader, number = _split(file.lines(), mark, strict=True), 1
    try:
        for cells in reader:
            if number > 1 or not _EXCEL_HINT.fullmatch(file.head[0]):
                yield f"line {number}", cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise LaSAError(
            f"{file.name}, line {number}: a quoted cell does not end where it should ({error}). Put quotes around a "
            "term that holds one, and double that one."
        ) from error


def workbook_rows(file: InputFile) -> Rows:
    from ..formats import Request, Workbook

    try:
        table = Workbook().read(file, Request(ReadOptions(header=False)))
    except LaSAError as error:
        raise LaSAError(str(error).replace("Name one with `sheet`", "Give the terms a file of their own")) from error
    return ((place, list(cells.values())) for place, cells in table.rows())


def read_cell(cell: Any) -> str:
    """A cell as its author meant it."""
    if isinstance(cell, str):
        return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell
    if isinstance(cell, date | time):
        raise LaSAError(f"the spreadsheet has made a date of a cell, {cell}. Format it as text, and type it again.")
    return cell_text(cell)


def _written(cell: str | float, mark: str) -> str:
    if not isinstance(cell, str):
        return str(cell)
    text = f"'{cell}" if _FORMULA.match(cell) else cell
    # Quotes also keep a spreadsheet that splits at other marks from finding a formula inside a cell.
    return '"{}"'.format(text.replace('"', '""')) if mark == "," or _NEEDS_QUOTES.search(text) else text


def table_bytes(rows: Iterable[Iterable[Any]], suffix: str, header: Sequence[str] = ("term", "type")) -> bytes:
    """A `.csv` or `.tsv` file, of numbers and of texts without tabs or line breaks."""
    mark = "," if suffix == ".csv" else "\t"
    lines = (mark.join([_written(cell, mark) for cell in row]) + "\n" for row in chain([header], rows))
    # Without the byte order mark, Excel does not read CSV as UTF-8.
    return "".join(lines).encode("utf-8-sig" if suffix == ".csv" else "utf-8")
