"""Reading entities: from offsets in any counting or from a tag for each word, and as such tags for a tagger."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import regex

from ...common.messages import counted, listed_quoted, logger, quoted, warn
from ...core.backend_lasa import UNIT
from ...core.errors_lasa import LaSAError
from ...tasks.tags import OUTSIDE, marks_entities, tagged_ranges, tags_of, word_starts
from ..lists import as_list, as_words
from ..omissions import Omissions
from ..spans import Span, as_span, holds_spans, span_items
from ..table import Row, Table, cell_text, row_text
from .cells import LabelCells, Labels, label_name
from .offsets import CHARACTERS, COUNTINGS, Ruler, choose_counting
from .tags import read_tags

Entity = dict[str, Any]

_PLAIN_KEYS = {"start", "end", "label"}
_BETWEEN_SPACES = regex.compile(r"\S+")
_WORD_OR_MARK = regex.compile(UNIT)


def listed_words(cell: Any) -> list[str] | None:
    # A footnote mark such as "[1]" is running text.
    is_written_list = isinstance(cell, str) and cell.lstrip().startswith(("['", '["'))
    items = as_list(cell) if is_written_list or isinstance(cell, list | tuple) else None
    return None if items is None else list(map(cell_text, items))


def entity_text(table: Table, row: Row, column: str) -> str:
    """The text that a row's offsets count: the cell with all its spaces, or its words joined by one each."""
    text = row_text(table, row, column)
    words = listed_words(row.cells[column])
    return text if words is None else " ".join(words)


def entities_of_tags(words: Sequence[str], tags: Sequence[str], starts: Sequence[int] = ()) -> list[Entity]:
    """The entities that IOB2 tags mark. Unless the words' `starts` are given, one space stands between them."""
    starts, entities = starts or word_starts(words), []
    for label, first, stop in tagged_ranges(tags):
        if filled := [at for at in range(first, stop) if words[at].strip()]:
            start = starts[filled[0]] + len(words[filled[0]]) - len(words[filled[0]].lstrip())
            end = starts[filled[-1]] + len(words[filled[-1]].rstrip())
            entities.append({"start": start, "end": end, "label": label})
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
        if (words := listed_words(cell)) is None:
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
        return Ruler(entity_text(self._source.table, row, self._column), listed_words(row.cells[self._column]))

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

    def _entities(self, row: Row, ruler: Ruler, items: list[Any], omissions: Omissions) -> dict[tuple[Any, ...], Span]:
        """Each entity's start, end and label, with the span that gives it."""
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
                entities.update({(*found, name): span for name in names})
        return entities

    def _survey(self) -> tuple[set[str], bool]:
        """Report what is wrong. Return the labels, and whether there are ids of things and not of annotations."""
        omissions, names = Omissions(), set()
        given = kept = cutting = agreement = 0
        ids: dict[str, str] = {}
        example = ""
        for row, items in self._rows():
            ruler = self._ruler(row)
            given += len(items or ())
            for (start, end, name), span in self._entities(row, ruler, items or [], omissions).items():
                kept += 1
                names.add(name)
                if span.id:
                    if (written := ruler.text[start:end]) in ids:
                        agreement += 1 if ids[written] == span.id else -1
                    ids[written] = span.id
                if span.surface is None and ruler.cuts_words(start, end):
                    cutting += 1
                    example = example or f"{quoted(ruler.text[start:end])} in {row.place}"
        advice = "Is `text` the right column? If so, `offsets` says what they count, such as `offsets='inclusive'`."
        messages = omissions.messages(self._name)
        if messages and kept < given / 2:
            raise LaSAError(f"Most entities do not fit their texts. {' '.join(messages)} {advice}")
        if cutting and not self._source.options.offsets:
            cut = f"{self._name}: {cutting:,} of the {kept:,} entities begin or end inside a word, as {example} does."
            if cutting > max(1, kept / 2):
                raise LaSAError(f"{cut} {advice} If they are meant so, pass `offsets={CHARACTERS!r}`.")
            messages.append(f"{cut} {advice if cutting > kept / 10 else 'Was the text changed after annotating?'}")
        if self._blank_is_empty and (blank := sum(not cell for cell in self._source.cells)):
            messages.append(
                f"{self._name}: read {counted(blank, 'row')} with nothing in {quoted(self._source.columns[0])} as "
                "having no entities. To leave out rows that nobody annotated, pass `no_label=''`."
            )
        if names and all(re.fullmatch(r"\d+", name) for name in names) and not self._source.known:
            messages.append(f"{self._name}: the entities' labels are numbers, whose names the file does not hold.")
        for message in messages:
            warn(message)
        return names, bool(ids) and agreement >= 0

    def read(self) -> Labels:
        names, has_ids = self._survey()
        spelling = self._source.respell(names)

        def answer(row: Row, items: list[Any]) -> list[Entity]:
            found = self._entities(row, self._ruler(row), items, Omissions())
            ids = {(start, end, spelling[name]): span.id or None for (start, end, name), span in found.items()}
            return [
                {"start": start, "end": end, "label": label} | ({"id": ids[start, end, label]} if has_ids else {})
                for start, end, label in sorted(ids)
            ]

        return (items and answer(row, items) for row, items in self._rows()), self._source.ordered(spelling.values())


def _stands_between_spaces(text: str, entity: Entity) -> bool:
    start, end = entity["start"], entity["end"]
    return not (text[max(0, start - 1) : start] + text[end : end + 1]).strip()


def tagged_rows(source: LabelCells) -> Iterator[Row]:
    """The rows with a list of words for their text, and IOB2 tags for their entities."""
    (text_column,), (column,) = source.texts, source.columns
    answers, _ = read_entities(replace(source, known=None))
    texts = [entity_text(source.table, row, text_column) for row in source.rows]
    read = list(zip(source.rows, texts, answers, strict=True))
    # One way for the whole file, since cutting at each entity's edges would give the answers away.
    is_split = all(_stands_between_spaces(text, entity) for _, text, entities in read for entity in entities or ())
    omissions = Omissions()
    for row, text, entities in read:
        words = list((_BETWEEN_SPACES if is_split else _WORD_OR_MARK).finditer(text))
        starts = {word.start(): at for at, word in enumerate(words)}
        ends = {word.end(): at + 1 for at, word in enumerate(words)}
        tags = [OUTSIDE] * len(words)
        for entity in sorted(entities or (), key=lambda entity: entity["start"] - entity["end"]):
            first, last = starts.get(entity["start"]), ends.get(entity["end"])
            if first is None or last is None or set(tags[first:last]) != {OUTSIDE}:
                place = f"{row.place} ({quoted(text[entity['start'] : entity['end']])})"
                reason = "that a tagger cannot mark, within a word or a longer entity"
                omissions.add("span", reason, place, source.choosing_task("A model for `task='entities'` can."))
            else:
                tags[first:last] = tags_of(entity["label"], last - first)
        cells = {text_column: [word[0] for word in words], column: None if entities is None else tags}
        yield Row(row.place, row.cells | cells)
    for message in omissions.messages(source.table.name):
        warn(message)
