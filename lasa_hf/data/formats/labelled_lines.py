"""A label and a text to a line."""

import re
from collections.abc import Collection, Iterator
from itertools import islice

from ...common.input_file import InputFile
from ..table import Row, Table
from .base import Format, Request, filled_lines
from .fasttext import PREFIX, FastText

_MOST_LABELS = 100
# Neither a bullet, a heading's mark, a tag nor a key with its colon.
_LABEL = re.compile(r"[+-]?\w(\S*\w)?")
# Questions and requests begin with few different words too, and so do the fields of records.
_OPENERS = {"i", "my", "we", "the", "please", "can", "do", "is", "how", "what", "when", "where", "who", "why", "text"}


def _first_words(file: InputFile) -> list[str]:
    return [line.split(maxsplit=1)[0] for line in file.head if line.strip()]


def starts_with_labels(file: InputFile, labels: Collection[str], least: int) -> bool:
    """Whether nearly all lines begin with one of these labels, and with `least` different ones."""
    words = _first_words(file)
    found = [word for word in words if word in labels]
    return len(found) >= 0.8 * len(words) and len(set(found)) >= least


def first_words_could_be_labels(file: InputFile) -> bool:
    """Whether lines begin with few different words, which are rare elsewhere, unlike "the" and "I"."""
    first_words = _first_words(file)
    labels = {word.casefold() for word in first_words}
    if labels & _OPENERS or not all(map(_LABEL.fullmatch, labels)):
        return False
    elsewhere = sum(word in labels for line in file.head for word in line.casefold().split()[1:])
    return len(labels) <= min(_MOST_LABELS, 0.7 * len(first_words)) and elsewhere < len(first_words) / 2


class LabelledLines(Format):
    name = "labelled-lines"
    names_columns = False

    def claims(self, file: InputFile, request: Request) -> bool:
        """The lines are plain ones until labels are needed."""
        return False

    def read(self, file: InputFile, request: Request) -> Table:
        if _first_words(file)[0].startswith(PREFIX):
            return FastText().read(file, request)

        def rows() -> Iterator[Row]:
            for place, line in islice(filled_lines(file), bool(request.options.header), None):
                label, text, *_ = [*line.split(maxsplit=1), ""]
                yield Row(place, {"label": label, "text": text})

        return Table(file.name, f"a label and a text to a line, {file.encoding.upper()}", ["label", "text"], rows)
