"""fastText's lines: a text, and anywhere in it words such as `__label__a`."""

import re
from collections.abc import Iterator
from itertools import islice

from ...common.input_file import InputFile
from ...tables.table import Row, Table
from .base import Format, Request, filled_lines
from .delimited import Delimited

PREFIX = "__label__"

_LABEL = re.compile(rf"(?<![^\s,]){PREFIX}((?:(?!,{PREFIX})\S)*)")
# For files in which a comma stands between the labels and the text.
_LABEL_AND_COMMA = re.compile(rf"(?<![^\s,]){PREFIX}([^\s,]*)(?: *,)?")
_COMMA_AFTER = re.compile(rf"{PREFIX}[^\s,]*+ *+,(?! *{PREFIX})")
_COMMA_BEFORE = re.compile(rf", *{PREFIX}")
_COMMENTS = " __comment__"  # doccano's.


def _labelled(file: InputFile) -> list[str]:
    return [line.strip() for line in file.head if _LABEL.search(line)]


def _is_table(lines: list[str]) -> bool:
    """Whether the lines have quoted cells, or more cells than labels and a text."""
    commas = {line.count(",") for line in lines}
    has_columns = len(commas) == 1 < len(lines) and min(commas) > 1 and not any(", " in line for line in lines)
    return has_columns or any(re.search(r'[,\t]"|"[,\t]|\t.*\t(?!__)|^__label__\w+[;|]', line) for line in lines)


class FastText(Format):
    name = "fasttext"
    names_columns = False

    def claims(self, file: InputFile, request: Request) -> bool:
        lines, labelled = [line.strip() for line in file.head if line.strip()], _labelled(file)
        if not labelled:
            return False
        at_an_end = sum(line.startswith(PREFIX) or bool(_LABEL.search(line.split()[-1])) for line in labelled)
        if file.suffix in Delimited.suffixes or not lines[0].startswith(PREFIX):
            # A first line without a label is a header, unless others lack theirs too.
            has_header = lines[1:] == labelled and bool(re.search(r"[,\t]", lines[0]))
            return at_an_end >= len(lines) / 2 and not has_header and not _is_table(labelled)
        return True

    def read(self, file: InputFile, request: Request) -> Table:
        lines = _labelled(file)
        comma_after, comma_before = (
            sum(bool(mark.search(line)) for line in lines) > 0.9 * len(lines) for mark in (_COMMA_AFTER, _COMMA_BEFORE)
        )
        pattern = _LABEL_AND_COMMA if comma_after else _LABEL
        is_first = not lines or lines[0].startswith(PREFIX)

        def rows() -> Iterator[Row]:
            for place, line in islice(filled_lines(file), bool(request.options.header), None):
                parts = pattern.split(line.partition(_COMMENTS)[0])
                labels = [label.rstrip(",") for label in parts[1::2]]
                text = " ".join(part.strip() for part in parts[::2] if part.strip(", \t"))
                text = text.removesuffix(",").rstrip() if comma_before and not is_first else text
                yield Row(place, {"label": labels if len(labels) > 1 else "".join(labels), "text": text})

        columns = ["label", "text"] if is_first else ["text", "label"]
        return Table(file.name, f"fastText's labels and a text to a line, {file.encoding.upper()}", columns, rows)
