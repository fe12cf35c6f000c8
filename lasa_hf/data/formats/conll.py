"""CoNLL columns: a word to a line, and a blank line after each sentence."""

import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile, groupby, islice

from ...common.input_file import InputFile
from ...common.messages import counted
from ...core.errors_lasa import LaSAError
from ...tasks.tags import OUTSIDE, is_entity_tag
from ..labels.tags import could_mark_entities
from ..table import Row, Table, most_common
from .base import Format, Request
from .conll_columns import CONLLU_WIDTH, Columns, entity_in_misc

_DOCUMENT_START = "-DOCSTART-"
_METADATA = re.compile(r"# ?[\w.]+ = |# (newdoc|newpar|id)\b")
_WORD_AND_TAG = re.compile(r"([^,;|]+|.)[,;|](O|[BIESLU]-\w+|(?i:tags?|labels?))")
# CoNLL-U has extra lines for contractions (3-4) and elided words (5.1).
_CONLLU_EXTRA = re.compile(r"\d+[-.]\d+")


def _cells(line: str, width: int = 0) -> list[str]:
    """Only tabs and plain spaces separate: any other blank can be a word."""
    line = line.rstrip(" \t\n")
    if "\t" in line:
        return [cell.strip(" ") for cell in line.split("\t")]
    cells = [cell for cell in line.split(" ") if cell]
    if len(cells) == 1 and (joined := _WORD_AND_TAG.fullmatch(line)):
        return list(joined.groups())
    if cells and len(cells) == width - 1 and line.startswith(" "):
        return ["", *cells]  # spaCy makes a word of a second space.
    tag, *rest = cells[width - 1 :] or [OUTSIDE]
    if width > 1 and rest and tag != OUTSIDE and is_entity_tag(tag) and not any(map(is_entity_tag, rest)):
        return [*cells[: width - 1], " ".join([tag, *rest])]  # A type such as "Person Name".
    return cells


def _word_lines(file: InputFile) -> list[list[str]]:
    lines = [line for line in file.head if not line.startswith(("#", _DOCUMENT_START))]
    words = list(filter(None, map(_cells, lines)))
    outside = [cells for cells in words if cells[-1] == OUTSIDE and len(cells) > 1]
    width = most_common(map(len, outside if len(outside) > len(words) / 10 else words)) if words else 0
    return [cells for line in lines if (cells := _cells(line, width))]


def _marks_entities(tags: Sequence[str], sentences: int) -> bool:
    if not could_mark_entities(tags, plain=sentences > 1):
        return False
    # I-95 is a road, and O a blood group.
    typed = any(sum(map(str.isalpha, tag)) > 1 and not tag[2:3].isdigit() for tag in tags)
    return typed + any(tag in (OUTSIDE, "o", "0") for tag in tags) + (sentences > 1) >= 2 and sentences < len(tags)


def _looks_like_conll(file: InputFile, surely: bool = False) -> bool:
    """With `surely`, short lines in stanzas are not enough: a column has to look unlike words."""
    if any(line.startswith(_DOCUMENT_START) for line in file.head):
        return True
    words = _word_lines(file)
    if not words or (width := most_common(map(len, words))) < 2:
        return False
    regular = [
        cells
        for cells in words
        if len(cells) == width and not any(" " in cell and not is_entity_tag(cell) for cell in cells[:2])
    ]
    if len(regular) < 0.7 * len(words):
        return False
    sentences = sum(filled for filled, _ in groupby(file.head, lambda line: bool(line.strip())))
    tabbed = sum("\t" in line.strip() for line in file.head) >= len(regular)
    runs = sum(1 for _ in groupby(cells[0] for cells in regular))
    if sentences == 1 and tabbed and width > 2 and 1 < runs <= len(regular) / 2:
        return False  # A table, whose first column numbers the sentences.
    if any(_marks_entities(column, sentences) for column in zip(*regular, strict=True)):
        return True
    tags = {cells[-1] for cells in regular}
    if len(regular) < 0.95 * len(words) or len(tags) > len(regular) / 2 or not 2 < sentences <= len(words) / 2:
        return False
    capitals = not any(map(str.islower, "".join(tags))) and any(cells[0].islower() for cells in regular)
    return not surely or capitals or tabbed


def _read(file: InputFile, request: Request) -> Table:
    words = _word_lines(file)
    if not words[bool(request.options.header) :]:
        raise LaSAError(f"{file.name} holds no rows.")
    layout = Columns(file.name, words, request)
    width = layout.width
    if sum(len(cells) == width and " O " in cells[layout.tags] for cells in words) > len(words) / 2:
        raise LaSAError(f"{file.name} has a sentence to a line, not a word. Pass `input_format='csv'`.")

    def is_comment(line: str, cells: list[str]) -> bool:
        """A hashtag or a lone "#" with the usual columns is a word."""
        could_be_word = layout.word == 0 and len(cells) == width and not _METADATA.match(line)
        return line.startswith("#") and not could_be_word

    def rows() -> Iterator[Row]:
        lines = ((number, line, _cells(line, width)) for number, line in enumerate(file.lines(), start=1))
        above = dropwhile(lambda item: not item[2] or (layout.header not in (None, item[2])), lines)
        body = islice(above, layout.header is not None, None)
        for filled, block in groupby(body, lambda item: bool(item[2]) and item[2][0] != _DOCUMENT_START):
            sentence: list[list[str]] = []
            for number, line, cells in block if filled else ():
                is_extra = layout.is_conllu and _CONLLU_EXTRA.fullmatch(cells[0])
                if is_extra or (not sentence and is_comment(line, cells)):
                    continue
                if len(cells) != width:
                    raise LaSAError(
                        f"{file.name}, line {number}: {counted(len(cells), 'column')} where the other words have "
                        f"{width}. If this is not a CoNLL file, name its `input_format`."
                    )
                if not sentence:
                    place = f"the sentence at line {number}"
                if layout.has_entities_in_misc:
                    cells[CONLLU_WIDTH - 1] = entity_in_misc(cells[CONLLU_WIDTH - 1]) or OUTSIDE
                if cells[layout.word]:
                    sentence.append(cells)
            if sentence:
                yield Row(place, dict(zip(layout.names, map(list, zip(*sentence, strict=True)), strict=True)))

    form = f"CoNLL columns (words in {layout.word + 1}, tags in {layout.tags + 1}), {file.encoding.upper()}"
    names = layout.names
    return Table(file.name, form, names, rows, text=names[layout.word], annotations=(names[layout.tags],))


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
        return _read(file, request)
