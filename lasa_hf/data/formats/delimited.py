"""CSV and TSV: finding the delimiter, and whether quotes enclose cells or belong to the text."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

from ...common.input_file import MAX_LINE_CHARACTERS, InputFile
from ...core.errors_lasa import LaSAError
from ..names import KNOWN, name_key
from ..table import Table, most_common
from .base import Format, Request
from .grid import grid_table
from .spilled_cells import Spills

_DELIMITERS = {"\t": "tab", ",": "comma", ";": "semicolon", "|": "bar"}
_EXCEL_HINT = re.compile(r'"?sep=(.)"?')
_QUOTED_CELL = re.compile(r'"(?:[^"]|"")*+"')
_LABEL = re.compile(r"-?\w[\w -]{0,40}")


class _Reading(NamedTuple):
    """The outcome of reading a whole file one way: a table or an error, and the number of good rows."""

    result: Table | LaSAError
    rows: int


def _reader(lines: Iterable[str], delimiter: str, quotes: bool, strict: bool = True) -> Any:
    # The limit is the whole process's, and by default lower than a long document.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    quoting: Any = csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE
    return csv.reader(lines, delimiter=delimiter, quoting=quoting, strict=strict, skipinitialspace=quotes)


def _regularity(file: InputFile, delimiter: str) -> float:
    """The share of the first rows that this delimiter cuts into the same number of cells, two or more."""
    shares = [0.0]
    for quotes in (True, False) if delimiter == "\t" else (True,):
        rows = [row for row in _reader(file.head, delimiter, quotes, strict=False) if "".join(row).strip()]
        if widths := [len(row) for row in rows if len(row) > 1]:
            shares.append(widths.count(most_common(widths)) / len(rows))
    return max(shares)


def _has_familiar_header(file: InputFile, delimiter: str, least: int = 1, names: Collection[str] = KNOWN) -> bool:
    rows = _reader(file.head[:20], delimiter, quotes=True, strict=False)
    return any(len(row) > 1 and sum(name_key(cell) in names for cell in row) >= least for row in rows)


def _find_delimiter(file: InputFile) -> str:
    if hint := _EXCEL_HINT.fullmatch(file.head[0]):
        return hint.group(1)
    usual = "\t" if file.suffix in (".tsv", ".tab") else ","
    shares = {mark: share for mark in _DELIMITERS if (share := _regularity(file, mark))}
    candidates = [mark for mark in shares if _has_familiar_header(file, mark)]
    if not candidates and name_key(file.head[0]) in KNOWN:
        return usual  # One column.
    candidates = candidates or [mark for mark in shares if shares[mark] > 0.5 and (usual == "," or shares[mark] > 0.9)]
    best = [mark for mark in candidates if shares[mark] == max(shares[other] for other in candidates)]
    if len(best) > 1 and "\t" not in best:
        raise LaSAError(f"{file.name} splits as well at {best[0]!r} as at {best[1]!r}. Name one with `delimiter`.")
    return best[0] if best else usual


def _read_through(file: InputFile, delimiter: str, quotes: bool, request: Request) -> _Reading:
    spills = Spills(file, delimiter)

    def grid() -> Iterator[tuple[int, list[str]]]:
        text = ""
        reader = _reader(((text := read) for read in file.lines()), delimiter, quotes)
        line = 1
        try:
            for cells in reader:
                if line > 1 or not _EXCEL_HINT.fullmatch(file.head[0]):
                    # Spaces alone would read like "".
                    yield line, spills.mended(cells, text, line) if text.strip() else []
                line = reader.line_num + 1
        except csv.Error as error:
            raise LaSAError(
                f"{file.name}, line {line}: a quoted cell does not end where it should ({error}). If quotes are part "
                "of the text, pass `quoting='none'`."
            ) from error

    name = _DELIMITERS.get(delimiter, repr(delimiter))
    form = f"{name}-separated{'' if quotes else ' with quotes as text'}, {file.encoding.upper()}"
    advice = f"Put quotes around a cell that holds a {name} or a line break, or name another `delimiter`."
    count = 0
    try:
        table = grid_table(file.name, form, grid, request, "line", advice)
        for _ in table.rows():
            count += 1
    except LaSAError as error:
        return _Reading(error, count)
    table.cautions += spills.cautions()
    table.decimal = "," if delimiter == ";" else None
    return _Reading(table, count)


def _quotes_are_text(literal: Table) -> bool:
    """Whether some cell has quotes that a CSV writer would have enclosed and doubled."""
    cells = (cell.strip() for row in literal.rows() for cell in row.cells.values() if '"' in cell)
    return any(not _QUOTED_CELL.fullmatch(cell) for cell in cells)


def _choose(standard: _Reading, literal: _Reading, is_tsv: bool) -> _Reading:
    """Quoting is the rule in CSV, while TSV is written both ways."""
    if isinstance(standard.result, LaSAError):
        literal_is_better = isinstance(literal.result, Table) or literal.rows >= standard.rows
        return literal if is_tsv and literal_is_better else standard
    if isinstance(literal.result, LaSAError):
        return standard
    if standard.rows < literal.rows:
        name = standard.result.name
        doubt = f"{name} has {standard.rows:,} rows if quotes enclose cells, and {literal.rows:,} if they are text."
        if is_tsv:
            raise LaSAError(f"{doubt} Pass `quoting='csv'` or `quoting='none'`.")
        standard.result.cautions.append(f"{doubt} For the latter, pass `quoting='none'`.")
    return literal if is_tsv and _quotes_are_text(literal.result) else standard


class Delimited(Format):
    name = "csv"
    suffixes = (".csv", ".tsv", ".tab")
    trusts_suffix = False

    def claims(self, file: InputFile, request: Request) -> bool:
        """Under another name, commas alone prove nothing: prose has them."""
        if file.suffix in self.suffixes:
            return True
        lines = [line.strip() for line in file.head if line.strip()]
        if sum("\t" in line for line in lines) > len(lines) / 3 and _regularity(file, "\t") > 0.6:
            return True
        return any(_has_familiar_header(file, mark, 2) and _regularity(file, mark) > 0.6 for mark in _DELIMITERS)

    def is_sure(self, file: InputFile, request: Request) -> bool:
        """In prose, tabs also follow bullets and the numbers of clauses."""
        options = request.options
        if options.delimiter:
            return _regularity(file, options.delimiter) > 0.6
        named = {name_key(name) for name in options.named_columns if not name.isdigit()}
        for mark in _DELIMITERS:
            has_header = _has_familiar_header(file, mark, least=2) or _has_familiar_header(file, mark, names=named)
            if has_header and _regularity(file, mark) > 0.6:
                return True
        rows = [line.split("\t") for line in file.head if line.strip()]
        if len(set(map(len, rows))) > 1 or len(rows[0]) < 2:
            return False
        if options.header is not None or options.quoting or (options.text or "").isdigit():
            return True
        return any(
            1 < len(set(column)) <= len(column) / 2 and all(map(_LABEL.fullmatch, column))
            for column in zip(*rows, strict=True)
        )

    def read(self, file: InputFile, request: Request) -> Table:
        csv.field_size_limit(max(csv.field_size_limit(), file.line_limit))
        delimiter = request.options.delimiter or _find_delimiter(file)
        reading = _read_through(file, delimiter, request.options.quoting != "none", request)
        if request.options.quoting is None and any('"' in line for line in file.lines()):
            reading = _choose(reading, _read_through(file, delimiter, False, request), delimiter == "\t")
        if isinstance(reading.result, LaSAError):
            raise reading.result
        return reading.result
