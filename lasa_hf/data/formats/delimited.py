"""CSV and TSV."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator
from functools import partial
from typing import Any

from ...common.input_file import InputFile
from ...common.messages import listed_quoted
from ...core.errors_lasa import LaSAError
from ..names import KNOWN, name_key
from ..table import Table
from .base import Format, Request
from .grid import grid_table, is_blank
from .headers import MOST_TITLE_ROWS

_DELIMITERS = {"\t": "tab", ",": "comma", ";": "semicolon", "|": "bar"}
_EXCEL_HINT = re.compile(r'"?sep=(.)"?')
_QUOTED_CELL = re.compile(r'"((?:[^"]|"")*+)"')
_ENCLOSED = re.compile(r'(?<![^\n\t,;|]) ?"(?:[^"]|"")*+"(?![^\n\t,;|])')
_LABEL = re.compile(r"-?\w[\w -]{0,40}")
_UNNAMED = re.compile(r"(Unnamed: )?\d+")  # By pandas, or by `distinct_names`.
_SAMPLE_LINES = 100
_SAMPLE_CHARACTERS = 1 << 16
_QUOTES_AS_TEXT = "If quotes are part of the text, pass `quoting='none'`."


def unquoted(cell: str) -> str:
    return match[1].replace('""', '"') if (match := _QUOTED_CELL.fullmatch(cell.strip())) else cell


def header_delimiters(lines: list[str], names: Collection[str], least: int = 1) -> list[str]:
    """The delimiters at which one of the first lines splits into cells, of which `least` have these names."""
    rows = ((mark, line[:_SAMPLE_CHARACTERS].split(mark)) for mark in _DELIMITERS for line in lines[:MOST_TITLE_ROWS])
    found = (mark for mark, row in rows if len(row) > 1 and sum(name_key(cell) in names for cell in row) >= least)
    return list(dict.fromkeys(found))


def _is_table(lines: list[str], delimiter: str) -> bool:
    """Whether most rows have the delimiter, and the same number of times."""
    rows = list(filter(str.strip, _ENCLOSED.sub("x", "\n".join(lines)).split("\n")))
    counts = Counter(row.count(delimiter) for row in rows if delimiter in row)
    return max(counts.values(), default=0) > 0.6 * len(rows)


def _usual_delimiter(file: InputFile) -> str:
    return "\t" if file.suffix in (".tsv", ".tab") else ","


def find_delimiter(file: InputFile, lines: list[str], names: Collection[str], advice: str) -> str | None:
    """What parts the cells of a file's first lines, or `None` if they are one column. `names` are a header's."""
    import clevercsv  # Slow to import, and not every file is a table.

    first = "".join(lines[:1])
    if hint := _EXCEL_HINT.fullmatch(first):
        return hint[1]
    marks = header_delimiters(lines, names)
    if not marks and name_key(first) in names:
        return None
    sample = "\n".join(lines[:_SAMPLE_LINES])[:_SAMPLE_CHARACTERS].replace("\0", "")  # CleverCSV refuses NUL.
    # Given the choice, CleverCSV splits one column of prose at its few commas.
    marks = marks or [mark for mark in _DELIMITERS if _is_table(lines, mark)]
    marks = marks or [mark for mark in _usual_delimiter(file) if mark in sample]
    if "\t" in marks and _is_table(lines, "\t"):  # Texts are full of the other marks, and seldom hold this one.
        return "\t"
    dialect = clevercsv.Detector().detect(sample, marks) if marks else None
    if dialect is None and len(marks) > 1:
        raise LaSAError(f"{file.name} could be split at each of {listed_quoted(marks)}. {advice}")
    return (dialect.delimiter if dialect else "".join(marks)) or None


def delimited_rows(
    file: InputFile, delimiter: str, quotes: bool, advice: str = _QUOTES_AS_TEXT, keep_spaces: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Each row's first line, and its cells. `advice` is for a quote that does not close."""
    # The limit is the whole process's, and by default lower than a long document.
    csv.field_size_limit(max(csv.field_size_limit(), file.line_limit))
    quoting: Any = csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE
    lines = (line.lstrip(" ") if line.isspace() else line for line in file.lines())  # Spaces alone would read like "".
    reader = csv.reader(
        lines, delimiter=delimiter, quoting=quoting, strict=True, skipinitialspace=quotes and not keep_spaces
    )
    line = 1
    try:
        for cells in reader:
            if line > 1 or not _EXCEL_HINT.fullmatch(file.head[0]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        problem = f"a quoted cell does not end where it should ({error})"
        raise LaSAError(f"{file.name}, line {line}: {problem}. {advice}") from error


def quotes_enclose_cells(file: InputFile, delimiter: str) -> bool | None:
    """TSV is written both with CSV's quoting and with none, and one late quote can be all that shows which.

    Returns `None` if both readings give a regular table, with different rows.
    """
    quoted_lines = (line for line in file.lines() if '"' in line)
    cells = (cell.strip() for line in quoted_lines for cell in line.split(delimiter) if '"' in cell)
    if all(map(_QUOTED_CELL.fullmatch, cells)):
        return True
    try:
        standard, literal = (
            Counter(len(row) for _, row in delimited_rows(file, delimiter, quotes) if not is_blank(row))
            for quotes in (True, False)
        )
    except LaSAError:
        return False
    odd, odd_if_literal = (widths.total() - max(widths.values(), default=0) for widths in (standard, literal))
    if odd != odd_if_literal:
        return odd < odd_if_literal
    return None if standard.total() < literal.total() else standard != literal


def _check_unnamed_columns(file: InputFile, columns: list[str], delimiter: str) -> None:
    """A spreadsheet pads the header of a file whose commas were not quoted. In prose, a space follows each."""
    width = max((number for number, name in enumerate(columns, start=1) if not _UNNAMED.fullmatch(name)), default=0)
    if not 1 < width < len(columns):
        return
    for line, cells in delimited_rows(file, delimiter, quotes=True, keep_spaces=True):
        if not is_blank(cells[width:]) and any(cell.startswith(" ") and cell.strip() for cell in cells[1:]):
            raise LaSAError(
                f"{file.name}, line {line}: a text seems to run on into columns without a name. Put quotes around a "
                f"text that holds a {_DELIMITERS[delimiter]}, or name those columns."
            )


def _has_header(file: InputFile, names: Collection[str], least: int) -> bool:
    return any(_is_table(file.head, mark) for mark in header_delimiters(file.head, names, least))


class Delimited(Format):
    name = "csv"
    suffixes = (".csv", ".tsv", ".tab")
    trusts_suffix = False

    def claims(self, file: InputFile, request: Request) -> bool:
        """Under another name, commas alone prove nothing: prose has them."""
        if file.suffix in self.suffixes:
            return True
        lines = [line.strip() for line in file.head if line.strip()]
        has_tabs = sum("\t" in line for line in lines) > len(lines) / 3 and _is_table(file.head, "\t")
        return has_tabs or _has_header(file, KNOWN, least=2)

    def is_sure(self, file: InputFile, request: Request) -> bool:
        """In prose, tabs also follow bullets and the numbers of clauses."""
        options = request.options
        if options.delimiter:
            return _is_table(file.head, options.delimiter)
        named = {name_key(name) for name in options.named_columns if not name.isdigit()}
        if _has_header(file, KNOWN, least=2) or _has_header(file, named, least=1):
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
        options = request.options
        delimiter = options.delimiter or find_delimiter(file, file.head, KNOWN, "Name one with `delimiter`.")
        delimiter = delimiter or _usual_delimiter(file)
        enclose = options.quoting == "csv" if options.quoting else quotes_enclose_cells(file, delimiter)
        doubt = f"{file.name} has fewer rows if quotes enclose cells than if they are text."
        if enclose is None and delimiter == "\t":
            raise LaSAError(f"{doubt} Pass `quoting='csv'` or `quoting='none'`.")
        # Outside TSV, quoting is the rule.
        quotes = bool(enclose) or (delimiter != "\t" and not options.quoting)
        name = _DELIMITERS.get(delimiter, repr(delimiter))
        form = f"{name}-separated{'' if quotes else ' with quotes as text'}, {file.encoding.upper()}"
        advice = f"Put quotes around a cell that holds a {name} or a line break, or name another `delimiter`."
        if any(f"{delimiter}'" in f"{delimiter}{line}" for line in file.head):
            advice += " Single quotes do not enclose a cell: import the file with ' as its quote, and save it again."
        table = grid_table(file.name, form, partial(delimited_rows, file, delimiter, quotes), request, "line", advice)
        for _ in table.rows():  # A bad row is met now, and not an hour into the work.
            pass
        if quotes and delimiter in ",;":
            _check_unnamed_columns(file, table.columns, delimiter)
        if enclose is None:
            table.cautions.append(f"{doubt} For the latter, pass `quoting='none'`.")
        table.decimal = "," if delimiter == ";" else None
        return table
