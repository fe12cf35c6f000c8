"""Entities with offsets as words with tags, for a tagger."""

from collections.abc import Iterator
from dataclasses import replace

import regex

from ...common.messages import quoted, warn
from ...core.backend_lasa import UNIT
from ...tasks.tags import OUTSIDE
from ..omissions import Omissions
from ..table import Row
from .cells import LabelCells
from .entities import Entity, entity_text, read_entities

_BETWEEN_SPACES = regex.compile(r"\S+")
_WORD_OR_MARK = regex.compile(UNIT)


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
                tags[first:last] = [f"B-{entity['label']}", *[f"I-{entity['label']}"] * (last - first - 1)]
        cells = {text_column: [word[0] for word in words], column: None if entities is None else tags}
        yield Row(row.place, row.cells | cells)
    for message in omissions.messages(source.table.name):
        warn(message)
