"""CoNLL columns: a word to a line, and a blank line after each sentence."""

import re
from collections.abc import Iterator
from itertools import dropwhile, groupby, islice

from ...common.input_file import InputFile
from ...common.messages import counted
from ...core.errors_lasa import LaSAError
from ...tables.table import Row, Table, most_common
from ...tasks.tags import OUTSIDE, is_entity_tag
from .base import Format, Request

_DOCUMENT_START = "-DOCSTART-"
_METADATA = re.compile(r"# ?[\w.]+ = |# (newdoc|newpar|id)\b")
# CoNLL-U has ten columns, and extra lines for contractions (3-4) and elided words (5.1).
_CONLLU_WIDTH, _CONLLU_TAGS = 10, 3
_CONLLU_EXTRA = re.compile(r"\d+[-.]\d+")


def _cells(line: str) -> list[str]:
    """Only tabs and plain spaces separate: any other blank can be a word."""
    line = line.rstrip(" \t\n")
    if "\t" in line:
        return [cell.strip(" ") for cell in line.split("\t")]
    return [cell for cell in line.split(" ") if cell]


def _word_lines(file: InputFile) -> list[list[str]]:
    rows = (_cells(line) for line in file.head if not line.startswith(("#", _DOCUMENT_START)))
    return [cells for cells in rows if cells]


def _looks_like_conll(file: InputFile, surely: bool = False) -> bool:
    """With `surely`, short lines in stanzas are not enough: the last column has to look unlike words."""
    if any(line.startswith(_DOCUMENT_START) for line in file.head):
        return True
    words = _word_lines(file)
    if not words or (width := most_common(map(len, words))) < 2:
        return False
    regular = [cells for cells in words if len(cells) == width and not any(" " in cell for cell in cells[:2])]
    if len(regular) < 0.7 * len(words):
        return False
    tags = {cells[-1] for cells in regular}
    sentences = sum(filled for filled, _ in groupby(file.head, lambda line: bool(line.strip())))
    if sum(is_entity_tag(cells[-1]) for cells in regular) >= 0.7 * len(words):
        # I-95 is a road, and O a blood group.
        typed = any(is_entity_tag(tag) and tag[2:3].isalpha() for tag in tags)
        if typed + (OUTSIDE in tags) + (sentences > 1) >= 2 and sentences < len(words):
            return True
    if len(regular) < 0.95 * len(words) or len(tags) > len(regular) / 2 or not 2 < sentences <= len(words) / 2:
        return False
    capitals = not any(map(str.islower, "".join(tags))) and any(cells[0].islower() for cells in regular)
    return not surely or capitals or sum("\t" in line.strip() for line in file.head) >= len(regular)


def _read(file: InputFile, header: bool) -> Table:
    words = _word_lines(file)[header:]
    if not words:
        raise LaSAError(f"{file.name} holds no rows.")
    width = most_common(map(len, words))
    numbered = width > 2 and all(re.fullmatch(r"\d+([-.]\d+)?", cells[0]) for cells in words)
    is_conllu = numbered and width == _CONLLU_WIDTH
    columns = [str(number) for number in range(1, width + 1)]
    columns[_CONLLU_TAGS if is_conllu else -1] = "tags"
    columns[1 if numbered else 0] = "tokens"

    def is_comment(line: str, cells: list[str]) -> bool:
        """A hashtag or a lone "#" with the usual columns is a word."""
        return line.startswith("#") and (numbered or len(cells) != width or _METADATA.match(line) is not None)

    def rows() -> Iterator[Row]:
        lines = ((number, line, _cells(line)) for number, line in enumerate(file.lines(), start=1))
        body = islice(dropwhile(lambda item: not item[2], lines), header, None)
        for filled, block in groupby(body, lambda item: bool(item[2]) and item[2][0] != _DOCUMENT_START):
            sentence: list[list[str]] = []
            for number, line, cells in block if filled else ():
                if (not sentence and is_comment(line, cells)) or (is_conllu and _CONLLU_EXTRA.fullmatch(cells[0])):
                    continue
                if len(cells) != width:
                    raise LaSAError(
                        f"{file.name}, line {number}: {counted(len(cells), 'column')} where the other words have "
                        f"{width}. If this is not a CoNLL file, name its `input_format`."
                    )
                if not sentence:
                    place = f"the sentence at line {number}"
                sentence.append(cells)
            if sentence:
                yield Row(place, dict(zip(columns, map(list, zip(*sentence, strict=True)), strict=True)))

    return Table(file.name, f"CoNLL columns, {file.encoding.upper()}", columns, rows)


class Conll(Format):
    name = "conll"
    suffixes = (".conll", ".conllu", ".iob", ".iob2", ".bio")
    names_columns = False

    def claims(self, file: InputFile, request: Request) -> bool:
        return file.suffix in self.suffixes or (file.suffix != ".csv" and _looks_like_conll(file))

    def is_sure(self, file: InputFile, request: Request) -> bool:
        return file.suffix in self.suffixes or _looks_like_conll(file, surely=True)

    def read(self, file: InputFile, request: Request) -> Table:
        if not (request.needs_labels or request.options.input_format or self.is_sure(file, request)):
            raise LaSAError(
                f"{file.name} could hold a text to a line, or a word and its tag. "
                "Pass `input_format='text'` or `input_format='conll'`."
            )
        return _read(file, bool(request.options.header))
