"""JSON, which is parsed whole, and JSON Lines, which is streamed."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from ...common.input_file import MAX_ROW_CHARACTERS, InputFile
from ...common.messages import listed_quoted, quoted
from ...core.errors_lasa import LaSAError
from ..names import LIKELY_TEXTS, SURE_TEXTS, name_key
from ..spans import holds_spans
from ..table import Row, Table, as_record, table_of_records
from .base import Format, Request

_OBJECT_START = re.compile(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:|\s*(\[\s*){1,2}"(?:[^"\\\n]|\\.)*+"\s*,\s*\{')
# Python's own tools, from `repr` to `pickle`, fail at a few hundred levels.
MAX_DEPTH = 100
TOO_DEEP = f"is nested too deeply, over the limit of {MAX_DEPTH} levels"

# Makes an object of its keys and values.
Fields = Callable[[list[tuple[str, Any]]], dict[str, Any]]


def _fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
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


def _parse(text: str, file: InputFile, line: int | None = None, fields: Fields = _fields) -> Any:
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
    file.line_limit = MAX_ROW_CHARACTERS  # A whole array can stand on one line.
    lines = list(islice(filter(str.strip, file.lines()), 2))
    if len(lines) < 2:
        return file.suffix != ".json" and "".join(lines).lstrip().startswith("{")
    with suppress(LaSAError):
        return _parse(lines[0].strip().removesuffix(","), file, fields=dict) is not None
    return False


def json_value(file: InputFile, fields: Fields = _fields) -> Any:
    with file.text() as stream:
        text = stream.read(MAX_ROW_CHARACTERS + 1)
    if len(text) > MAX_ROW_CHARACTERS:
        raise LaSAError(f"{file.name} is over the limit of {MAX_ROW_CHARACTERS:,} characters of JSON. Use JSON Lines.")
    return _parse(text, file, fields=fields)


def placed(records: Iterable[Any]) -> Iterator[tuple[str, Any]]:
    return ((f"record {number}", record) for number, record in enumerate(records, start=1))


def _text_rank(record: dict[str, Any], texts: Collection[str]) -> int:
    """How surely a record has a text of its own: 3 under an expected name, down to 0 under no familiar one."""
    firsts = {key: value[0] if isinstance(value, list) and value else value for key, value in record.items()}
    keys = {name_key(key) for key, value in firsts.items() if isinstance(value, str)}
    ranked = enumerate((LIKELY_TEXTS, SURE_TEXTS, set(map(name_key, texts))), start=1)
    return max((rank for rank, names in ranked if keys & names), default=0)


def _unwrap(file: InputFile, whole: dict[str, Any], texts: Collection[str]) -> list[Any] | None:
    """The records in a file that is one object: under a key, or column by column as pandas writes them."""
    if isinstance(whole.get("data"), dict) and whole.keys() & {"annotations", "completions", "predictions"}:
        return None  # One task of Label Studio's.
    holders = [key for key, value in whole.items() if isinstance(value, list) and value and as_record(value[0])]
    holders = [key for key in holders if not isinstance(whole[key][0], str) and not holds_spans(whole[key])]
    own = _text_rank(whole, texts)
    nested = max((_text_rank(as_record(whole[key][0]) or {}, texts) for key in holders), default=0)
    # A data set has a "title" or a "description" too, so such a name alone settles nothing.
    if own > max(nested, 1):
        holders = []
    elif holders and (own > nested or own == nested > 1):
        raise LaSAError(
            f"{file.name} could be one row, or hold its rows in {listed_quoted(holders)}. Name the text with `text`; "
            "if both have that field, save the rows as an array or as .jsonl."
        )
    if len(holders) > 1:
        raise LaSAError(f"{file.name} holds several lists of rows: {listed_quoted(holders)}. Give each its own file.")
    if holders:
        return whole[holders[0]]
    columns = list(whole.values())
    if columns and all(isinstance(column, dict) and column.keys() == columns[0].keys() for column in columns):
        if all(key.isdigit() for key in columns[0]):
            return [{name: column[key] for name, column in whole.items()} for key in columns[0]]
        return columns
    same_length = all(isinstance(column, list) and len(column) == len(columns[0]) for column in columns)
    if same_length and not whole.keys() & {"tokens", "words", "tokenized_text"}:
        return [dict(zip(whole, cells, strict=True)) for cells in zip(*columns, strict=True)]
    return None


def _records(file: InputFile, request: Request) -> list[Any]:
    whole = json_value(file)
    texts = (request.options.text,) if request.options.text else request.known.texts if request.known else ()
    if isinstance(whole, dict) and (records := _unwrap(file, whole, texts)) is not None:
        return records
    return whole if isinstance(whole, list) and as_record(whole) is None else [whole]


class JsonRecords(Format):
    name = "json"
    suffixes = (".json", ".jsonl", ".ndjson")

    def claims(self, file: InputFile, request: Request) -> bool:
        return file.suffix in self.suffixes or bool(_OBJECT_START.match("\n".join(file.head)))

    def read(self, file: InputFile, request: Request) -> Table:
        records = None if is_json_lines(file) else _records(file, request)

        def objects() -> Iterator[Row]:
            for place, record in json_lines(file) if records is None else placed(records):
                if (fields := as_record(record)) is None:
                    problem = f"expected an object with named fields, not {quoted(record)}"
                    raise LaSAError(f"{file.name}, {place}: {problem}.")
                yield Row(place, fields)

        return table_of_records(file.name, f"JSON, {file.encoding.upper()}", objects)
