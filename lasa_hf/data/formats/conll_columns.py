"""Which of a CoNLL file's columns holds the words, and which the tags."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from ...common.messages import listed_quoted
from ...core.errors_lasa import LaSAError
from ...tasks.tags import OUTSIDE
from ..labels.tags import could_mark_entities, standard_spelling
from ..names import distinct_names, name_key
from ..table import most_common
from .base import Request

CONLLU_WIDTH = 10
_CONLLU_PART_OF_SPEECH = 3
_ENTITY_IN_MISC = re.compile(r"(?:^|\|)(?i:name|ner|ne|entity)=(O|[BIESLU]-[^|]+)(?:\||$)")
_WORD_NAMES = {"word", "words", "token", "tokens", "form", "text"}
_TAG_NAMES = {"tag", "tags", "label", "labels", "ner", "nertag", "nertags", "entity", "pos", "upos"}
# Those of CoNLL-2000 and of CoNLL-2003's German files.
_CHUNKS = {"NP", "VP", "PP", "ADJP", "ADVP", "SBAR", "PRT", "CONJP", "INTJ", "LST", "UCP", "NC", "VC", "PC"}


def entity_in_misc(cell: str) -> str | None:
    return match[1] if (match := _ENTITY_IN_MISC.search(cell)) else None


def _types(tags: Sequence[str]) -> list[str]:
    counts = Counter(tags)
    spelling = standard_spelling(counts)
    types = (spelling[tag][2:] if tag in spelling else tag for tag, _ in counts.most_common())
    return [name for name in dict.fromkeys(types) if name not in ("", OUTSIDE)]


def _are_chunks(tags: Sequence[str]) -> bool:
    return bool(types := _types(tags)) and sum(name in _CHUNKS for name in types) > len(types) / 2


def _is_header(first: Sequence[str], rest: Sequence[Sequence[str]]) -> bool:
    """Familiar names, or a word that stands above entity tags without being one."""
    keys = set(map(name_key, first))
    if keys & _WORD_NAMES and keys & _TAG_NAMES and not set(first[1:]) & {cell for row in rest for cell in row[1:]}:
        return True
    for name, *column in zip(first, *(row for row in rest if len(row) == len(first)), strict=True):
        spelling = standard_spelling(Counter([name, *column]))
        could_be_name = len(name) > 2 and (not name.isupper() or keys & _WORD_NAMES)
        if column and could_be_name and name not in column and spelling.keys() == set(column):
            return True
    return False


class Columns:
    """Inferred from the first words' cells."""

    def __init__(self, file_name: str, words: list[list[str]], request: Request):
        given = request.options.header
        has_header = _is_header(words[0], words[1:]) if given is None else given
        self.header = words[0] if has_header else None
        words = words[has_header:]
        self.width = most_common(map(len, words))
        self._cells = list(zip(*(cells for cells in words if len(cells) == self.width), strict=True))
        numbered = self.width > 2 and all(re.fullmatch(r"\d+([-.]\d+)?", cell) for cell in self._cells[0])
        self.is_conllu = numbered and self.width == CONLLU_WIDTH
        self.has_entities_in_misc = self.is_conllu and any(map(entity_in_misc, self._cells[-1]))
        if self.has_entities_in_misc:
            self._cells[-1] = tuple(entity_in_misc(cell) or OUTSIDE for cell in self._cells[-1])
        marking = [at for at, column in enumerate(self._cells) if could_mark_entities(column, plain=True)]
        marking = [
            at for at in marking if OUTSIDE in map(str.upper, self._cells[at]) or at == self.width - 1
        ] or marking
        self.word = self._find_words(marking, numbered)
        self.tags = self._find_tags(file_name, [at for at in marking if at != self.word], request)

        self.names = [str(number) for number in range(1, self.width + 1)]
        self.names[self.tags], self.names[self.word] = "tags", "tokens"
        if self.header and given is None and len(self.header) == self.width:
            self.names = distinct_names(self.header)

    def _find_words(self, marking: list[int], numbered: bool) -> int:
        """The first column that holds neither tags, nor numbers, nor the name of a document."""
        free = [at for at in range(numbered, self.width) if at not in marking] or [0]
        free = [at for at in free if any(map(str.isalpha, "".join(self._cells[at])))] or free
        first = self._cells[free[0]]
        is_named = len(free) > 1 and sum(1 for _ in groupby(first)) <= len(first) / 3
        return free[is_named]

    def _find_tags(self, file_name: str, marking: list[int], request: Request) -> int:
        usual = _CONLLU_PART_OF_SPEECH if self.is_conllu else self.width - 1
        best = marking[-1] if marking else usual
        if request.known and request.known.labels:
            # The column with most of the model's labels.
            known = {*request.known.labels, *_types(request.known.labels)}
            others = [at for at in (usual, *marking) if at != self.word]
            return max([best, *others], key=lambda at: len(known & set(_types(self._cells[at]))))
        rivals = [at for at in marking[:-1] if not _are_chunks(self._cells[at]) and _types(self._cells[at])]
        types = set(_types(self._cells[best]))
        if len(rivals) == 1 and not types:
            return rivals[0]
        # Entities stand after chunks in CoNLL-2003, and inner entities after outer ones in GermEval.
        in_doubt = _are_chunks(self._cells[best]) or any(types <= set(_types(self._cells[at])) for at in rivals)
        if rivals and in_doubt and request.needs_labels and not request.options.label:
            shown = [f"{listed_quoted(_types(self._cells[at]), 4) or 'none'} with `label={at + 1}`" for at in marking]
            raise LaSAError(f"{file_name} has several columns of tags. Choose {', or '.join(shown)}.")
        return best
