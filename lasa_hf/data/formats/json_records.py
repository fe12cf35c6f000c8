"""JSON, which is parsed whole, and JSON Lines, which is streamed."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from ...common.input_file import MAX_ROW_CHARACTERS, InputFile
from ...common.messages import quoted
from ...core.errors_lasa import LaSAError
from ..omissions import Omissions
from ..table import Row, Table, as_record, table_of_records
from .base import Format, Request
from .grid import grid_table
from .json_rows import as_rows, find_rows, is_array_row

_OBJECT_START = re.compile(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:|\s*(\[\s*){1,2}"(?:[^"\\\n]|\\.)*+"\s*,\s*\{')
# Python's own tools, from `repr` to `pickle`, fail at a few hundred levels.
MAX_DEPTH = 100
TOO_DEEP = f"is nested too deeply, over the limit of {MAX_DEPTH} levels"

# Makes an object of its keys and values.
Fields = Callable[[list[tuple[str, Any]]], dict[str, Any]]


def distinct_fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON parsers keep only the last value of a repeated key."""
    fields = dict(pairs)
    if len(fields) < len(pairs):
        for key, value in pairs:
            if value is not fields[key] and value != fields[key]:
                raise LaSAError(f"one object has {quoted(key)} twice, with different values. Rename or remove one")
    return fields


def check_depth(value: Any) -> None:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        if not (holders := [item for item in level if isinstance(item, dict | list)]):
            return
        level = [item for holder in holders for item in (holder.values() if isinstance(holder, dict) else holder)]
    raise RecursionError


def _parse(text: str, file: InputFile, line: int | None = None, fields: Fields = distinct_fields) -> Any:
    """The value of one line, or of the whole file."""
    where = f"{file.name}, line {line}" if line else file.name
    try:
        value = json.loads(text, strict=False, object_pairs_hook=fields)  # Raw tabs in strings are harmless.
        if text.count("[") + text.count("{") > MAX_DEPTH:
            check_depth(value)
    except json.JSONDecodeError as error:
        cause = "it is cut off" if error.pos >= len(text.rstrip()) else error.msg.removesuffix(" at")
        advice = " Put each row on one line, or all rows in one array." if cause == "Extra data" else ""
        if text[error.pos : error.pos + 1] in ("]", "}") and text[: error.pos].rstrip().endswith(","):
            advice = " Remove the comma before the closing bracket."
        raise LaSAError(f"{file.name}, line {line or error.lineno}: not valid JSON ({cause}).{advice}") from error
    except LaSAError as error:
        raise LaSAError(f"{where}: {error}.") from None
    except RecursionError:
        raise LaSAError(f"{where}: this JSON {TOO_DEEP}.") from None
    except ValueError as error:
        raise LaSAError(f"{where}: this JSON holds too long a number.") from error
    return value


def json_lines(file: InputFile) -> Iterator[tuple[str, Any]]:
    """Each line's place and value."""
    for number, line in enumerate(file.lines(), start=1):
        if text := line.strip().removesuffix(","):
            yield f"line {number}", _parse(text, file, number)


def is_json_lines(file: InputFile) -> bool:
    """Whether each line is a value, to judge by the first."""
    if file.suffix == ".json" and not file.head[1:] and file.path.stat().st_size > MAX_ROW_CHARACTERS:
        return False  # Without reading a first line that may be the whole file.
    file.line_limit = MAX_ROW_CHARACTERS  # A whole array can stand on one line.
    lines = list(islice(filter(str.strip, file.lines()), 2))
    if len(lines) < 2:
        return file.suffix != ".json" and "".join(lines).lstrip().startswith("{")
    with suppress(LaSAError):
        return _parse(lines[0].strip().removesuffix(","), file, fields=dict) is not None
    return False


def json_value(file: InputFile, fields: Fields = distinct_fields) -> Any:
    return _parse(file.whole(MAX_ROW_CHARACTERS, "JSON", "Use JSON Lines, in a .jsonl file."), file, fields=fields)


def placed(records: Iterable[Any]) -> Iterator[tuple[str, Any]]:
    return ((f"record {number}", record) for number, record in enumerate(records, start=1))


def keys_with_rows(file: InputFile) -> list[str]:
    """Those keys of a file's one object that could each be a split."""
    if not "".join(file.head[:10]).lstrip().startswith("{") or is_json_lines(file):
        return []
    whole = json_value(file)
    return [key for key in whole if as_rows(whole[key])] or [key for key in whole if isinstance(whole[key], list)]


def _table(file: InputFile, form: str, records: Callable[[], Iterator[tuple[str, Any]]], request: Request) -> Table:
    def refuse(place: str, record: Any) -> LaSAError:
        return LaSAError(f"{file.name}, {place}: expected an object with named fields, not {quoted(record)}.")

    def arrays() -> Iterator[tuple[int, list[Any]]]:
        for place, record in records():
            if not isinstance(record, list | None):
                raise refuse(place, record)
            yield int(place.split()[-1]), record or []

    place, first = next((item for item in records() if item[1] is not None), ("", None))
    if is_array_row(first):
        return grid_table(file.name, form, arrays, request, place.split()[0], "Give each row the same fields.")

    def objects(omissions: Omissions) -> Iterator[Row]:
        for place, record in records():
            if record is None:
                omissions.add("row", "of nothing but null", place)
            elif (fields := as_record(record)) is None:
                raise refuse(place, record)
            else:
                yield Row(place, fields)

    first_pass = iter([nulls := Omissions()])
    table = table_of_records(file.name, form, lambda: objects(next(first_pass, Omissions())))
    table.cautions += nulls.messages(file.name)
    return table


def table_of_value(file: InputFile, form: str, whole: Any, request: Request) -> Table:
    texts = (request.options.text,) if request.options.text else request.known.texts if request.known else ()
    records = find_rows(file.name, whole[request.split] if request.split else whole, texts, request.expected_columns)
    return _table(file, form, lambda: placed(records), request)


class JsonRecords(Format):
    name = "json"
    suffixes = (".json", ".jsonl", ".ndjson")

    def claims(self, file: InputFile, request: Request) -> bool:
        return file.suffix in self.suffixes or bool(_OBJECT_START.match("\n".join(file.head)))

    def read(self, file: InputFile, request: Request) -> Table:
        form = f"JSON, {file.encoding.upper()}"
        if is_json_lines(file):
            return _table(file, form, lambda: json_lines(file), request)
        under = f", under {quoted(request.split)}" if request.split else ""
        return table_of_value(file, form + under, json_value(file), request)
