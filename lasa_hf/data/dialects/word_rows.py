"""A word and its tag to a row. A column, or else blank rows, show where a sentence ends."""

import re
from collections.abc import Callable, Iterator
from itertools import groupby, pairwise
from statistics import mean

from ..formats.base import Request
from ..labels.tags import could_mark_entities
from ..names import name_key
from ..omissions import Omissions
from ..table import Row, Table, cell_text
from .base import Dialect, expected_task, rewritten

_WORDS = ("word", "words", "token", "tokens", "form")
_SENTENCE = re.compile(r"(sentence|sent|s)(id|idx|index|no|nr|num|number)?")
_NUMBERED_PLACE = re.compile(r"(?:line|row) (\d+)")
_MOST_NAME_WORDS = 2
_FULL_STOPS = tuple(".!?。！？")
_AT_FULL_STOPS = "at full stops"
_TYPED = re.compile(r"^[BIS][-_:]|[-_][BIS]$", re.IGNORECASE)

Opens = Callable[[Row, Row], bool]


def _values(table: Table, column: str) -> list[str]:
    return [cell_text(row.cells[column]).strip() for row in table.sample]


def _numbers_sentences(column: str, values: list[str]) -> bool:
    """Whether each value has one run of rows, or stands only in the first row of one."""
    runs = [value for value, _ in groupby(filter(None, values))]
    # Each document can number its sentences anew.
    is_ordered = len(set(runs)) == len(runs) or _SENTENCE.fullmatch(name_key(column)) is not None
    return bool(values[0]) and is_ordered and len(runs) <= len(values) / 2


def _counts_words(values: list[str]) -> bool:
    steps = list(pairwise(map(int, values))) if all(value.isdecimal() and len(value) < 9 for value in values) else []
    return any(b <= a for a, b in steps) and all(b in (a + 1, int(values[0])) for a, b in steps) and max(values) > "1"


def _line(row: Row) -> int:
    return int(match[1]) if (match := _NUMBERED_PLACE.search(row.place)) else 0


class _Layout:
    """The roles of a table's columns."""

    def __init__(self, table: Table):
        values = {column: _values(table, column) for column in table.columns}
        single = [name for name, cells in values.items() if sum(" " in cell for cell in cells) <= len(cells) / 10]
        named = [column for column in single if name_key(column) in _WORDS]
        self.tags = [
            name for name, cells in values.items() if could_mark_entities(cells, bool(named)) and _has_o(cells)
        ]
        free = [column for column in table.columns if column not in (*self.tags, *named)]
        self.sentences = [column for column in free if _numbers_sentences(column, values[column])]
        self.positions = [column for column in free if _counts_words(values[column])]
        wordy = [
            column
            for column in single
            if column in free and column not in self.sentences and any(map(str.isalpha, "".join(values[column])))
        ]
        self.words = next(iter(named), None) or max(wordy, key=lambda name: len(set(values[name])), default=None)
        own = [name for name in values if not (named and self.tags and name in self.sentences)]
        # Beside a text of its own, a word is what a class is asked about.
        has_prose = any(mean(len(cell.split()) for cell in values[name]) > _MOST_NAME_WORDS for name in own)
        is_numbered = any(_SENTENCE.fullmatch(name_key(column)) for column in self.sentences)
        self.fits = not has_prose and bool(self.tags or (named and is_numbered))


def _has_o(tags: list[str]) -> bool:
    return "O" in tags or "o" in tags


def _breaks(table: Table, layout: _Layout, words: str) -> tuple[str, Opens]:
    """What ends a sentence, in words, and whether a row begins a new one after the row before it."""
    if layout.positions:
        column, first = layout.positions[0], cell_text(table.sample[0].cells[layout.positions[0]])
        return f"where {column!r} starts again", lambda _, row: cell_text(row.cells[column]) == first
    varying = [column for column in layout.sentences if len(set(_values(table, column))) > 1]
    if not varying and any(_line(row) > _line(before) + 1 for before, row in pairwise(table.sample)):
        return "at blank rows", lambda before, row: _line(row) > _line(before) + 1
    if columns := varying or [name for name in layout.sentences if _SENTENCE.fullmatch(name_key(name))]:
        return f"by {' and '.join(map(repr, columns))}", lambda before, row: any(
            row.cells[column] not in (None, "", before.cells[column]) for column in columns
        )
    return _AT_FULL_STOPS, lambda before, _: before.cells[words] in _FULL_STOPS


class WordRows(Dialect):
    def claims(self, table: Table, request: Request) -> bool:
        task, first = expected_task(request), table.sample[0].cells.values()
        if (task and task.takes_pairs) or any(isinstance(cell, list | dict) for cell in first):
            return False
        layout = _Layout(table)
        if not (layout.words and layout.fits):
            return False
        # Without any sign of sentences, O is one class among others, unless those are like B-PER.
        has_sentences = _breaks(table, layout, layout.words)[0] != _AT_FULL_STOPS
        has_full_stops = any(word in _FULL_STOPS for word in _values(table, layout.words))
        are_typed = any(_TYPED.search(tag) for column in layout.tags for tag in _values(table, column))
        return bool(task) or has_sentences or has_full_stops or are_typed

    def read(self, table: Table, request: Request) -> Table:
        layout = _Layout(table)
        words = layout.words or ""
        how, opens = _breaks(table, layout, words)

        def sentence(rows: list[Row]) -> Row:
            kept = [row.cells for row in rows if cell_text(row.cells[words]).strip()]
            cells = {column: [cell_text(word[column]).strip() for word in kept] for column in table.columns}
            return Row(
                f"the sentence at {rows[0].place}", cells | {key: rows[0].cells[key] for key in layout.sentences}
            )

        def sentences(_: Omissions) -> Iterator[Row]:
            rows: list[Row] = []
            for row in table.rows():
                if rows and opens(rows[-1], row):
                    yield sentence(rows)
                    rows = []
                rows.append(row)
            yield sentence(rows)

        return rewritten(
            table,
            f"a word to a row, in sentences {how}",
            sentences,
            text=words,
            annotations=tuple(layout.tags),
            bookkeeping=frozenset(layout.sentences + layout.positions),
        )
