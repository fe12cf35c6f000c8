"""fastText's lines: a text, and anywhere in it words such as `__label__a`."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from ...common.input_file import InputFile
from ...common.messages import quoted
from ...core.errors_lasa import LaSAError
from ..names import KNOWN, name_key
from ..table import Row, Table
from .base import Format, Request, filled_lines
from .delimited import Delimited

PREFIX = "__label__"

_LABEL = re.compile(rf"(?<![^\s,]){PREFIX}((?:(?!,{PREFIX})\S)*)")
# For files in which a comma stands between the labels and the text.
_LABEL_AND_COMMA = re.compile(rf"(?<![^\s,]){PREFIX}([^\s,]*)(?: *,)?")
_COMMA_AFTER = re.compile(rf"{PREFIX}[^\s,]*+ *+,(?! *{PREFIX})")
_COMMA_BEFORE = re.compile(rf", *{PREFIX}")
_LABEL_AND_WORD = re.compile(rf"{PREFIX}(\S+) (?!{PREFIX})(\w\S*) (\S)")
_COMMENTS = " __comment__"  # doccano's.
_TABS_BETWEEN = re.compile(rf"({PREFIX}\S*+)\t(?={PREFIX})")
_QUOTED_CELLS = re.compile(rf'(?:(?:"(?:[^"]|"")*+"|{PREFIX}[^\s"]*+)(?: |$))++')


def _unquoted(line: str) -> str:
    """A CSV writer puts quotes around the whole line if that has a comma, or around the cells between spaces."""
    return " ".join(next(csv.reader([line], delimiter=" "))) if _QUOTED_CELLS.fullmatch(line) else line


def _has_quotes(file: InputFile) -> bool:
    lines = [line for line in file.head if PREFIX in line]
    quoted = [line for line in lines if '"' in line and _QUOTED_CELLS.fullmatch(line)]
    return len(quoted) > 0.8 * len(lines) or any(PREFIX in line.split('"')[1] for line in quoted)


def _head(file: InputFile) -> list[str]:
    lines = map(_unquoted, file.head) if _has_quotes(file) else file.head
    return [line.strip() for line in lines if line.strip()]


def _is_table(lines: list[str]) -> bool:
    """Whether the lines have quoted cells, or more cells than labels and a text."""
    lines = [_TABS_BETWEEN.sub(r"\1 ", line) for line in lines]
    commas = {line.count(",") for line in lines}
    has_columns = len(commas) == 1 < len(lines) and min(commas) > 1 and not any(", " in line for line in lines)
    return has_columns or any(re.search(r'[,\t]"|"[,\t]|\t.*\t(?!__)|^__label__\w+[;|]', line) for line in lines)


def _check_spaces_in_labels(file: InputFile) -> None:
    """doccano writes such a label as it is, and a space after each text. Its second word would begin every text."""
    after = defaultdict(list)
    for line in file.head:
        if match := _LABEL_AND_WORD.match(line):
            after[match[1]].append((match[2], line.endswith(" ") or (match[2].islower() and match[3].isupper())))
    for label, found in after.items():
        words, signs = zip(*found, strict=True)
        if len(words) > 2 and len(set(words)) == 1 and sum(signs) > 0.8 * len(signs):
            raise LaSAError(
                f"{file.name}: {quoted(f'{label} {words[0]}')} seems to be one label, and in fastText's lines a label "
                "cannot hold a space. Join its words with _, or export JSON Lines. If the word belongs to the texts, "
                "pass `input_format='fasttext'`."
            )


class FastText(Format):
    name = "fasttext"
    names_columns = False

    def claims(self, file: InputFile, request: Request) -> bool:
        lines = _head(file)
        if not (labelled := list(filter(_LABEL.search, lines))):
            return False
        at_an_end = sum(line.startswith(PREFIX) or bool(_LABEL.search(line.split()[-1])) for line in labelled)
        if file.suffix in Delimited.suffixes or not lines[0].startswith(PREFIX):
            # A first line without a label is a header if it has a familiar name, or if no other line lacks one.
            names = [] if lines[0] == labelled[0] else re.split(r"[,;\t]", lines[0])
            has_header = len(names) > 1 and (lines[1:] == labelled or any(name_key(name) in KNOWN for name in names))
            return at_an_end >= len(lines) / 2 and not has_header and not _is_table(labelled)
        return True

    def read(self, file: InputFile, request: Request) -> Table:
        if request.needs_labels and not request.options.input_format:
            _check_spaces_in_labels(file)
        head, has_quotes = _head(file), _has_quotes(file)
        lines = list(filter(_LABEL.search, head))
        has_header = name_key(head[0]) in KNOWN if request.options.header is None else request.options.header
        comma_after, comma_before = (
            sum(bool(mark.search(line)) for line in lines) > 0.9 * len(lines) for mark in (_COMMA_AFTER, _COMMA_BEFORE)
        )
        pattern = _LABEL_AND_COMMA if comma_after else _LABEL
        is_first = not lines or lines[0].startswith(PREFIX)

        def rows() -> Iterator[Row]:
            for place, line in islice(filled_lines(file), has_header, None):
                parts = pattern.split((_unquoted(line) if has_quotes else line).partition(_COMMENTS)[0])
                labels = [label.rstrip(",") for label in parts[1::2]]
                text = " ".join(part.strip() for part in parts[::2] if part.strip(", \t"))
                text = text.removesuffix(",").rstrip() if comma_before and not is_first else text
                yield Row(place, {"label": labels if len(labels) > 1 else "".join(labels), "text": text})

        columns = ["label", "text"] if is_first else ["text", "label"]
        return Table(file.name, f"fastText's labels and a text to a line, {file.encoding.upper()}", columns, rows)
