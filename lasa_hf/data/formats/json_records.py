"""JSON and JSON Lines, streamed a record at a time."""

import json
import re
from collections.abc import Collection, Iterator
from itertools import chain, islice
from typing import Any, TextIO

from ...common.input_file import MAX_ROW_CHARACTERS, InputFile
from ...common.messages import listed_quoted, quoted
from ...core.errors_lasa import LaSAError
from ..names import LIKELY_TEXTS, SURE_TEXTS, name_key
from ..spans import holds_spans
from ..table import Row, Table, as_record, table_of_records
from .base import Format, Request

_BLOCK_SIZE = 1 << 16
_OBJECT_START = re.compile(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:|\s*(\[\s*){1,2}"(?:[^"\\\n]|\\.)*+"\s*,\s*\{')
_PAIR_START = re.compile(r'\s*\[\s*"(?:[^"\\\n]|\\.)*+"\s*,\s*\{.*\}\s*\]\s*(\n|$)')
_BLANK = re.compile(r"[\s\ufeff]*")


def _fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON parsers keep only the last value of a repeated key."""
    fields = dict(pairs)
    if len(fields) < len(pairs):
        for key, value in pairs:
            if value is not fields[key] and value != fields[key]:
                raise LaSAError(f"one object has {quoted(key)} twice, with different values. Rename or remove one")
    return fields


# Raw tabs in strings are common and harmless.
_DECODER = json.JSONDecoder(strict=False, object_pairs_hook=_fields)
# Finds where a value ends, several times faster and without building it.
_SKIMMER = json.JSONDecoder(strict=False, object_pairs_hook=len)


class _Scanner:
    """Feeds the standard parser one value at a time, counting lines.

    ijson would stream too, but it knows no line numbers, refuses NaN, raw tabs and numbers over 64 bits, turns half an
    emoji into "?", and takes quadratic time over a long string. `benchmarks/reading.py` shows each.
    """

    def __init__(self, name: str, text: TextIO):
        self._name, self._text = name, text
        self._buffer, self._position = "", 0
        self.line = 1

    def _read_more(self) -> bool:
        rest = self._buffer[self._position :]
        if len(rest) > MAX_ROW_CHARACTERS:
            raise self.error(f"one value is over the limit of {MAX_ROW_CHARACTERS:,} characters. Use JSON Lines")
        # Growing by a factor keeps the repeated attempts at a long value linear.
        block = self._text.read(min(max(_BLOCK_SIZE, 3 * len(rest)), MAX_ROW_CHARACTERS + 1 - len(rest)))
        self._buffer, self._position = rest + block, 0
        return bool(block)

    def _advance(self, position: int) -> None:
        self.line += self._buffer.count("\n", self._position, position)
        self._position = position

    def error(self, problem: str, lines_on: int = 0) -> LaSAError:
        return LaSAError(f"{self._name}, line {self.line + lines_on}: {problem}.")

    def peek(self) -> str:
        """The next visible character, or "" at the end."""
        while True:
            self._advance(_BLANK.match(self._buffer, self._position).end())  # type: ignore[union-attr]
            if self._position < len(self._buffer) or not self._read_more():
                return self._buffer[self._position : self._position + 1]

    def take(self, mark: str) -> bool:
        found = self.peek() == mark
        self._position += found
        return found

    def value(self) -> Any:
        decoder = _DECODER
        while True:
            try:
                value, end = decoder.raw_decode(self._buffer, self._position)
            except json.JSONDecodeError as error:
                lines_on = self._buffer.count("\n", self._position, error.pos)
                may_go_on = error.msg.startswith("Unterminated") or len(self._buffer) - error.pos < 16
                if not (may_go_on and self._read_more()):
                    raise self.error(f"not valid JSON ({error.msg.removesuffix(' at')})", lines_on) from error
                decoder = _SKIMMER
            except LaSAError as error:
                raise self.error(str(error)) from None
            except (RecursionError, ValueError) as error:
                raise self.error("this JSON is nested too deeply, or holds too long a number") from error
            else:
                # A number may go on, and a value that fills the buffer may be over the limit.
                length = end - self._position
                if end < len(self._buffer) or not self._read_more():
                    if decoder is _DECODER:
                        self._advance(self._position + length)
                        return value
                    decoder = _DECODER


def _values(file: InputFile) -> Iterator[tuple[int, Any]]:
    """The items of a top-level array, or else the top-level values, each with its line."""
    with file.text() as text:
        scanner = _Scanner(file.name, text)
        # In JSON Lines, a row can be a pair of a text and its annotations.
        in_array = not _PAIR_START.match("\n".join(file.head)) and scanner.take("[")
        while not (in_array and scanner.take("]")) and scanner.peek():
            yield scanner.line, scanner.value()
            scanner.take(",")
            if in_array and not scanner.peek():
                raise scanner.error("the file ends inside its array, so it is cut off")
        if scanner.peek():
            raise scanner.error("more follows the array. Each row has to be an object with named fields")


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


class JsonRecords(Format):
    name = "json"
    suffixes = (".json", ".jsonl", ".ndjson")

    def claims(self, file: InputFile, request: Request) -> bool:
        return file.suffix in self.suffixes or bool(_OBJECT_START.match("\n".join(file.head)))

    def records(self, file: InputFile, request: Request) -> Iterator[tuple[str, Any]]:
        """Each row's place and value."""
        texts = (request.options.text,) if request.options.text else request.known.texts if request.known else ()
        values = _values(file)
        first = list(islice(values, 2))
        is_one_object = len(first) == 1 and "".join(file.head).lstrip().startswith("{") and file.suffix == ".json"
        if is_one_object and (records := _unwrap(file, first[0][1], texts)) is not None:
            yield from ((f"record {number}", record) for number, record in enumerate(records, start=1))
            return
        for number, (line, value) in enumerate(chain(first, values), start=1):
            # A whole array can stand on one line.
            yield f"line {line}" if line >= number else f"record {number}", value

    def read(self, file: InputFile, request: Request) -> Table:
        def objects() -> Iterator[Row]:
            for place, record in self.records(file, request):
                if (fields := as_record(record)) is None:
                    problem = f"expected an object with named fields, not {quoted(record)}"
                    raise LaSAError(f"{file.name}, {place}: {problem}.")
                yield Row(place, fields)

        return table_of_records(file.name, f"JSON, {file.encoding.upper()}", objects)
