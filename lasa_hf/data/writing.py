"""Writing rows as JSON Lines, as a JSON array, or as a table that a spreadsheet will not run."""

import codecs
import csv
import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice
from typing import Any, TextIO

from ..common.output import Output
from .table import cell_text
from .workbooks import workbook_bytes

# JSON allows these raw, but terminals obey them, or line readers split at them.
_UNSAFE_IN_JSON = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# Refuses the rare values that need converting, and is quick for the rest.
_PLAIN_JSON = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode
# With any apostrophes before it, so that adding one can always be undone.
_FORMULA = re.compile(r"'*(?:[\t\r]|[\s\0]*[=+\-@＝＋－＠])")
_NEEDS_QUOTES = re.compile(rf'"|[,;]{_FORMULA.pattern}')
_SIGNED_NUMBER = re.compile(r"[+-]\d+([.,]\d+)?([eE][+-]?\d+)?", re.ASCII)


def _finite(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def to_json(value: Any, indent: int | None = None) -> str:
    try:
        text = _PLAIN_JSON(value) if indent is None else None
    except (TypeError, ValueError):
        text = None
    text = text or json.dumps(_finite(value), ensure_ascii=False, default=str, indent=indent)
    if text.isascii() and "\x7f" not in text:
        return text
    return _UNSAFE_IN_JSON.sub(lambda match: f"\\u{ord(match.group()):04x}", text)


def write_json_lines(rows: Iterable[Mapping[str, Any]], stream: TextIO) -> None:
    for row in rows:
        stream.write(to_json(row) + "\n")


def write_json_array(rows: Iterable[Mapping[str, Any]], stream: TextIO) -> None:
    stream.write("[")
    for number, row in enumerate(rows):
        stream.write((",\n" if number else "\n") + to_json(row))
    stream.write("\n]\n")


def _flat(value: Any) -> Any:
    return to_json(value) if isinstance(value, list | tuple | Mapping) else value


def _csv_cell(value: Any) -> Any:
    if type(value) in (int, float) and _finite(value) is not None:
        return value
    text = cell_text(_flat(value))
    return f"'{text}" if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text


def unguarded(cell: Any) -> Any:
    """A cell without the apostrophe that writing puts before a formula."""
    return cell[1:] if isinstance(cell, str) and cell[:1] == "'" and _FORMULA.match(cell, 1) else cell


def _as_table(rows: Iterable[Mapping[str, Any]], fields: Iterable[str]) -> tuple[list[str], Iterable[Iterable[Any]]]:
    """The header is the first row's keys or, if there is no row, the `fields`."""
    rest = iter(rows)
    first = list(islice(rest, 1))
    return list(first[0] if first else fields), (map(_flat, row.values()) for row in chain(first, rest))


def write_csv(rows: Iterable[Mapping[str, Any]], stream: TextIO, fields: Iterable[str] = ()) -> None:
    # Quoting all text keeps a spreadsheet that splits at semicolons from finding a formula inside a cell.
    writer = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    header, lines = _as_table(rows, fields)
    writer.writerows(map(_csv_cell, line) for line in chain([header] if header else [], lines))


def write_text(rows: Iterable[Mapping[str, Any]], stream: Any, form: str, fields: Iterable[str] = ()) -> None:
    if form == "csv":
        return write_csv(rows, stream, fields)
    return (write_json_array if form == "json" else write_json_lines)(rows, stream)


def save_rows(rows: Iterable[Mapping[str, Any]], output: Output, form: str, fields: Iterable[str] = ()) -> None:
    """As "jsonl", "json", "csv" or "xlsx". A table without rows has the `fields` for its header."""
    with output.open() as stream:
        if form == "xlsx":
            stream.write(workbook_bytes(*_as_table(rows, fields)))
        else:  # Without the byte order mark, Excel does not read CSV as UTF-8. What reads a pipe expects none.
            encoding = "utf-8-sig" if form == "csv" and stream.seekable() else "utf-8"
            write_text(rows, codecs.getwriter(encoding)(stream), form, fields)


def table_bytes(rows: Iterable[Iterable[Any]], suffix: str, header: Sequence[str] = ("term", "type")) -> bytes:
    """A `.csv`, `.tsv` or `.xlsx` file, of numbers and of texts without tabs or line breaks."""
    if suffix == ".xlsx":
        return workbook_bytes(header, rows)
    mark = "," if suffix == ".csv" else "\t"

    def written(cell: Any) -> str:
        needs_quotes = isinstance(cell, str) and (mark == "," or _NEEDS_QUOTES.search(cell))
        return '"{}"'.format(cell.replace('"', '""')) if needs_quotes else str(cell)

    lines = (mark.join(map(written, map(_csv_cell, row))) + "\n" for row in chain([header], rows))
    # Without the byte order mark, Excel does not read CSV as UTF-8.
    return "".join(lines).encode("utf-8-sig" if suffix == ".csv" else "utf-8")
