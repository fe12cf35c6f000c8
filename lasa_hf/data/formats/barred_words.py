"""A sentence to a line, each word with its tag after a bar, as in spaCy's .iob files: `Ann|B-PER left|O`."""

from collections.abc import Iterator

from ...common.input_file import InputFile
from ...common.messages import quoted
from ...core.errors_lasa import LaSAError
from ..labels.tags import could_mark_entities
from ..table import Row, Table, most_common
from .base import Format, Request, filled_lines


def _separator(file: InputFile) -> str | None:
    """A slash or an underscore does as well as a bar."""
    words = " ".join(file.head).split()
    for mark in "|/_" if len(words) > sum(map(bool, file.head)) else "":
        tags = [word.rpartition(mark)[2] for word in words if mark in word]
        if len(tags) >= 0.9 * len(words) and could_mark_entities(tags, plain=True):
            return mark
    return None


class BarredWords(Format):
    name = "iob"
    suffixes = (".iob", ".iob2", ".bio")
    names_columns = False

    def claims(self, file: InputFile, request: Request) -> bool:
        return _separator(file) is not None

    def read(self, file: InputFile, request: Request) -> Table:
        mark = _separator(file) or "|"
        bars = most_common(word.count(mark) for word in " ".join(file.head).split()) or 1
        columns = ["tokens", *map(str, range(2, bars + 1)), "tags"]

        def rows() -> Iterator[Row]:
            for place, line in filled_lines(file):
                words = [word.rsplit(mark, bars) for word in line.split()]
                if odd := next((word for word in words if len(word) <= bars), None):
                    raise LaSAError(f"{file.name}, {place}: {quoted(mark.join(odd))} is not like word{mark}TAG.")
                cells = zip(*(word for word in words if word[0]), strict=True)
                yield Row(place, dict.fromkeys(columns, ()) | dict(zip(columns, map(list, cells), strict=False)))

        return Table(file.name, f"a sentence of word{mark}TAG to a line, {file.encoding.upper()}", columns, rows)
