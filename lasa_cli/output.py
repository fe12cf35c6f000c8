"""Where a command's result goes: standard output, or a file that is replaced only once it is complete."""

import argparse
import io
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from .messages import UsageError
from .reporting import utf8_output
from .terminal import printable_lines

if TYPE_CHECKING:
    from lasa_hf.common.output import Output

ROW_FORMATS = {".csv": "csv", ".xlsx": "xlsx", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "json", "": "jsonl"}

# The arguments, of any command, that name something to read.
_MODELS = ("model", "against", "fallback")
_DATA = ("data", "more", "corpus", "validation", "unlabelled", "descriptions", "file", "terms", "dictionary", "extend")


def add_output_flags(parser: argparse.ArgumentParser, purpose: str, required: bool = False) -> None:
    parser.add_argument("--output", metavar="FILE", type=Path, help=purpose, required=required)
    add_overwrite_flag(parser)


def add_overwrite_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--overwrite", action="store_true", help="replace that file if it exists")


def _named(args: argparse.Namespace, arguments: tuple[str, ...]) -> list[object]:
    values = (getattr(args, name, None) for name in arguments)
    return [each for value in values for each in (value if isinstance(value, list) else [value])]


def guarded_output(args: argparse.Namespace, *more_inputs: str) -> "Output | None":
    from lasa_hf.common.output import Output

    return args.output and Output(args.output, [*_named(args, _MODELS + _DATA), *more_inputs], args.overwrite)


def check_output_folder(args: argparse.Namespace) -> None:
    """The next run would read it as data. A model's folder is not read in depth, and may hold its own export."""
    from lasa_hf.common.output import check_apart

    if getattr(args, "output", None) and "overwrite" not in args:
        check_apart(args.output, _named(args, _DATA))


class _Terminal(io.StringIO):
    def write(self, text: str) -> int:
        return sys.stdout.write(printable_lines(text))


@contextmanager
def open_output(output: "Output | None", encoding: str) -> Iterator[TextIO]:
    if output is None:
        with utf8_output() as stream:
            yield _Terminal() if stream.isatty() else stream
    else:
        with output.open() as file:
            # What reads a pipe expects no byte order mark.
            text = io.TextIOWrapper(file, encoding if file.seekable() else "utf-8", newline="")
            yield text
            text.detach()


def write_rows(
    rows: Iterable[Mapping[str, Any]], output: "Output | None", form: str, fields: Iterable[str] = ()
) -> None:
    """In one of the `ROW_FORMATS`. A table without rows has the `fields` for its header."""
    from lasa_hf.data import writing

    if form == "xlsx":
        if output is None:
            raise UsageError("A workbook is a file. Name it with --output.")
        with output.open() as file:
            return writing.write_xlsx(rows, file, fields)
    # Without the byte order mark, Excel does not read CSV as UTF-8.
    with open_output(output, "utf-8-sig" if form == "csv" else "utf-8") as stream:
        if form == "csv":
            return writing.write_csv(rows, stream, fields)
        return (writing.write_json_array if form == "json" else writing.write_json_lines)(rows, stream)
