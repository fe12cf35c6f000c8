"""Reading entities: from offsets in any counting, or from a tag for each word."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

from ...common.messages import counted, listed_quoted, logger, quoted, warn
from ...core.errors_lasa import LaSAError
from ...tasks.tags import OUTSIDE, marks_entities
from ..lists import as_list, as_words
from ..omissions import Omissions
from ..spans import Span, as_span, holds_spans, span_items
from ..table import Row, Table, cell_text, row_text
from .cells import LabelCells, Labels, label_name
from .offsets import CHARACTERS, COUNTINGS, Ruler, choose_counting
from .tags import read_tags

Entity = dict[str, Any]

_PLAIN_KEYS = {"start", "end", "label"}


def _listed_words(cell: Any) -> list[str] | None:
    # A footnote mark such as "[1]" is running text.
    is_written_list = isinstance(cell, str) and cell.lstrip().startswith(("['", '["'))
    items = as_list(cell) if is_written_list or isinstance(cell, list | tuple) else None
    return None if items is None else list(map(cell_text, items))


def entity_text(table: Table, row: Row, column: str) -> str:
    """The text that a row's offsets count: the cell with all its spaces, or its words joined by one each."""
    text = row_text(table, row, column)
    words = _listed_words(row.cells[column])
    return text if words is None else " ".join(words)


def entities_of_tags(words: Sequence[str], tags: Sequence[str], starts: Sequence[int] = ()) -> list[Entity]:
    """The entities that IOB2 tags mark. Unless the words' `starts` are given, one space stands between them."""
    starts = starts or list(accumulate((len(word) + 1 for word in words), initial=0))
    entities: list[Entity] = []
    opens = True
    for word, tag, start in zip(words, tags, starts, strict=False):
        opens = opens or not tag.startswith("I-")
        if tag != OUTSIDE and word.strip():
            if opens:
                entities.append({"start": start + len(word) - len(word.lstrip()), "end": 0, "label": tag[2:]})
            entities[-1]["end"] = start + len(word.rstrip())
            opens = False
    return entities


def read_entities(source: LabelCells) -> Labels:
    """Each row's entities in the plain form: sorted, each once, in code points, and without spaces around them."""
    if any(map(holds_spans, source.cells)) or not any(span_items(cell) != [] and cell for cell in source.cells):
        return _SpanReader(source).read()
    return _from_tags(source)


def _from_tags(source: LabelCells) -> Labels:
    answers, names = read_tags(source)
    if not marks_entities(names):
        raise LaSAError(
            f"{source.table.name}: {quoted(source.columns[0])} holds neither offsets nor tags such as B-PER, but "
            f"{listed_quoted(names, 5)}. {source.other_label}"
        )

    def entities(row: Row, tags: list[str]) -> list[Entity]:
        cell, starts = row.cells[source.texts[0]], []
        if (words := _listed_words(cell)) is None:
            words = list(map(cell_text, as_words(cell)))
            starts = _starts_in(cell_text(cell), words)
        if len(words) != len(tags):
            raise source.error(row, f"{counted(len(words), 'word')} and {counted(len(tags), 'tag')}.")
        return entities_of_tags(words, tags, starts)

    rows = zip(source.rows, answers, strict=True)
    return (tags and entities(row, tags) for row, tags in rows), [name[2:] for name in names if name[:2] == "B-"]


def _starts_in(text: str, words: Sequence[str]) -> list[int]:
    starts, position = [], 0
    for word in words:
        starts.append(text.find(word, position))
        position = starts[-1] + len(word)
    return starts


class _SpanReader:
    def __init__(self, source: LabelCells):
        self._source, self._column, self._name = source, source.texts[0], source.table.name
        if source.options.offsets not in (None, *COUNTINGS):
            choices = ", ".join(map(repr, COUNTINGS))
            raise LaSAError(f"`offsets` has to be one of {choices}, not {source.options.offsets!r}.")
        # Where no row says [], an empty cell is the only way to say it.
        self._blank_is_empty = source.options.no_label != "" and not any(span_items(c) == [] for c in source.cells)
        self._counting = source.options.offsets or self._infer_counting()

    def _ruler(self, row: Row) -> Ruler:
        return Ruler(entity_text(self._source.table, row, self._column), _listed_words(row.cells[self._column]))

    def _rows(self) -> Iterator[tuple[Row, list[Any] | None]]:
        for row, cell in zip(self._source.rows, self._source.cells, strict=True):
            if (items := span_items(cell)) is None and self._source.name(row, cell):
                raise self._source.error(row, f"{quoted(cell)} is not a list of entities like the others. Correct it.")
            yield row, [] if items is None and self._blank_is_empty and not label_name(cell) else items

    def _infer_counting(self) -> str:
        verdict = choose_counting(
            (row.place, self._ruler(row), list(filter(None, map(as_span, items))))
            for row, items in self._rows()
            if items
        )
        meaning = COUNTINGS[verdict.counting].meaning
        if verdict.rival and not (verdict.counting == CHARACTERS and self._is_plain_form()):
            raise LaSAError(
                f"{self._name}, {verdict.place}: the offsets could count {meaning} or "
                f"{COUNTINGS[verdict.rival].meaning}. Pass `offsets={verdict.counting!r}` or "
                f"`offsets={verdict.rival!r}`."
            )
        if verdict.counting != CHARACTERS and verdict.is_verified:
            logger.info(f"{self._name}: the offsets count {meaning}, as the quoted entities show.")
        elif verdict.counting != CHARACTERS:
            warn(
                f"{self._name}: the offsets are taken to count {meaning}, which fits the words best. If they count "
                f"characters, pass `offsets={CHARACTERS!r}`."
            )
        return verdict.counting

    def _is_plain_form(self) -> bool:
        return all(
            isinstance(item, dict) and item.keys() >= _PLAIN_KEYS for _, items in self._rows() for item in items or ()
        )

    def _place(self, ruler: Ruler, span: Span) -> tuple[int, int] | str:
        """Where a span is, or else the reason to leave it out."""
        counting: str | None = self._counting
        if span.surface is not None and not ruler.quotes(span, self._counting):
            counting = next((name for name in COUNTINGS if ruler.quotes(span, name)), None)
        if counting is None:
            return "whose quoted text does not stand at the offsets"
        if (found := ruler.locate(span, counting)) is None:
            return "whose offsets are empty or outside the text"
        surface = ruler.text[slice(*found)]
        start = found[0] + len(surface) - len(surface.lstrip())
        return (start, start + len(surface.strip())) if surface.strip() else "of nothing but spaces"

    def _entities(self, row: Row, ruler: Ruler, items: list[Any], omissions: Omissions) -> dict[tuple[Any, ...], bool]:
        """Each entity's start, end and label, and whether a quoted surface confirms it."""
        entities = {}
        for item in items:
            if (span := as_span(item)) is None:
                omissions.add("annotation", "without offsets", f"{row.place} ({quoted(item)})")
                continue
            # Of [0, 3, "Ann", "PER"] and [0, 3, "PER", "Ann"], only the text tells which is the label.
            edges = ruler.locate(span, self._counting) if isinstance(span.spare, str) else None
            if edges and ruler.text[slice(*edges)] == span.label:
                span = span._replace(label=span.spare)
            labels = span.label if isinstance(span.label, list) else [span.label]
            names = [name for label in labels if (name := self._source.name(row, label))]
            found = self._place(ruler, span) if names else "without a label"
            if isinstance(found, str):
                surface = "" if span.surface is None else f", {quoted(span.surface)}"
                omissions.add("span", found, f"{row.place} ({span.start} to {span.end}{surface})")
            else:
                entities.update({(*found, name): span.surface is not None for name in names})
        return entities

    def _survey(self) -> set[str]:
        """Report what is wrong, and return the labels."""
        omissions, names = Omissions(), set()
        given = kept = cutting = 0
        example = ""
        for row, items in self._rows():
            ruler = self._ruler(row)
            given += len(items or ())
            for (start, end, name), is_quoted in self._entities(row, ruler, items or [], omissions).items():
                kept += 1
                names.add(name)
                if not is_quoted and ruler.cuts_words(start, end):
                    cutting += 1
                    example = example or f"{quoted(ruler.text[start:end])} in {row.place}"
        advice = "Is `text` the right column? If so, `offsets` says what they count, such as `offsets='inclusive'`."
        messages = omissions.messages(self._name)
        if messages and kept < given / 2:
            raise LaSAError(f"Most entities do not fit their texts. {' '.join(messages)} {advice}")
        if cutting and not self._source.options.offsets:
            messages.append(
                f"{self._name}: {cutting:,} of the {kept:,} entities begin or end inside a word, as {example} does. "
                + (advice if cutting > kept / 10 else "Was the text changed after it was annotated?")
            )
        if self._blank_is_empty and (blank := sum(not cell for cell in self._source.cells)):
            messages.append(
                f"{self._name}: read {counted(blank, 'row')} with nothing in {quoted(self._source.columns[0])} as "
                "having no entities. To leave out rows that nobody annotated, pass `no_label=''`."
            )
        if names and all(re.fullmatch(r"\d+", name) for name in names) and not self._source.known:
            messages.append(f"{self._name}: the entities' labels are numbers, whose names the file does not hold.")
        for message in messages:
            warn(message)
        return names

    def read(self) -> Labels:
        spelling = self._source.respell(self._survey())

        def answer(row: Row, items: list[Any]) -> list[Entity]:
            found = self._entities(row, self._ruler(row), items, Omissions())
            distinct = sorted({(start, end, spelling[name]) for start, end, name in found})
            return [{"start": start, "end": end, "label": label} for start, end, label in distinct]

        return (items and answer(row, items) for row, items in self._rows()), self._source.ordered(spelling.values())
