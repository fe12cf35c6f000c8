"""Files with one text to a line, after its label or alone."""

from collections.abc import Collection, Iterator
from itertools import islice

from ...tables.table import Row, Table
from ..files import DataFile

_FASTTEXT_PREFIX = "__label__"
_MOST_LABELS = 100


def _first_words(file: DataFile) -> list[str]:
    return [line.split(maxsplit=1)[0] for line in file.head if line.strip()]


def is_fasttext(file: DataFile) -> bool:
    return _first_words(file)[0].startswith(_FASTTEXT_PREFIX)


def starts_with_labels(file: DataFile, labels: Collection[str], least: int) -> bool:
    """Whether nearly all lines begin with one of these labels, and with `least` different ones."""
    words = _first_words(file)
    found = [word for word in words if word in labels]
    return len(found) >= 0.8 * len(words) and len(set(found)) >= least


def first_words_could_be_labels(file: DataFile) -> bool:
    """Whether lines begin with few different words, which are rare elsewhere, unlike "the" and "I"."""
    first_words = _first_words(file)
    labels = {word.casefold() for word in first_words}
    elsewhere = sum(word in labels for line in file.head for word in line.casefold().split()[1:])
    return len(labels) <= min(_MOST_LABELS, 0.7 * len(first_words)) and elsewhere < len(first_words) / 2


def _filled_lines(file: DataFile) -> Iterator[tuple[str, str]]:
    numbered = enumerate(file.lines(), start=1)
    return ((f"line {number}", line.removesuffix("\n")) for number, line in numbered if line.strip())


def _take_word(text: str) -> tuple[str, str]:
    word, rest, *_ = [*text.split(maxsplit=1), "", ""]
    return word, rest


def read_labelled_lines(file: DataFile, header: bool) -> Table:
    prefixed = is_fasttext(file)

    def rows() -> Iterator[Row]:
        for place, text in islice(_filled_lines(file), header, None):
            labels = []
            if not prefixed:
                label, text = _take_word(text)
                labels.append(label)
            while prefixed and text.lstrip().startswith(_FASTTEXT_PREFIX):
                label, text = _take_word(text)
                labels.append(label.removeprefix(_FASTTEXT_PREFIX))
            yield Row(place, {"label": labels if len(labels) > 1 else "".join(labels), "text": text})

    return Table(file.name, f"a label and a text to a line, {file.encoding.upper()}", ["label", "text"], rows)


def read_plain_lines(file: DataFile, header: bool) -> Table:
    column = next(_filled_lines(file))[1].strip() if header else "text"

    def rows() -> Iterator[Row]:
        return (Row(place, {column: line}) for place, line in islice(_filled_lines(file), header, None))

    return Table(file.name, f"a text to a line, {file.encoding.upper()}", [column], rows)
