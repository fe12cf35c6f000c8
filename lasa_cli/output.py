"""Where a command's result goes: standard output, or a file that is replaced only once it is complete."""

import argparse
import io
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .messages import UsageError
from .reporting import utf8_output
from .terminal import printable_lines

if TYPE_CHECKING:
    from lasa_hf.common.output import Output

ROW_FORMATS = {".csv": "csv", ".xlsx": "xlsx", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "json", "": "jsonl"}

# The arguments, of any command, that name something to read.
_MODELS = ("model", "fallback")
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


def write_rows(
    rows: Iterable[Mapping[str, Any]], output: "Output | None", form: str, fields: Iterable[str] = ()
) -> None:
    """In one of the `ROW_FORMATS`, and without an `output` to standard output."""
    from lasa_hf.data.writing import save_rows, write_text

    if output:
        return save_rows(rows, output, form, fields)
    if form == "xlsx":
        raise UsageError("A workbook is a file. Name it with --output.")
    with utf8_output() as stream:
        return write_text(rows, _Terminal() if stream.isatty() else stream, form, fields)
