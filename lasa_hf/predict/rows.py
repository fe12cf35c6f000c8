"""Predictions as the rows that a user gets, beside the input's own columns."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import chain, count
from typing import Any

import regex

from ..core.linking_lasa import LINK_FIELDS
from ..core.term_list_lasa import TermList
from ..tasks.encoding import joined
from .inputs import Input, Inputs, lacks_text

Results = Iterator[tuple[Input, dict[str, Any]]]

_ENTITY_FIELDS = ("label", "score", "text", "start", "end")
# On each side of an entity, so that a document without full stops does not stand whole in each of its rows.
_MOST_CONTEXT = 300
_SENTENCE_END = regex.compile(
    r"""(?<! \b(?:\p{Lu}|Mrs?|Ms|Dr|St|Mt|Prof|vs?) | \.\p{L} ) [.!?] [)\]"'”’»]{0,3} \s++ (?! \p{Ll} )
      | [。！？।؟] [」』”]? | \n [^\S\n]{0,80} \n""",
    regex.VERBOSE,
)


class FailedRow(dict[str, Any]):
    """A row whose text could not be read, and that has an `error` in place of a prediction."""


def as_row(cells: dict[str, Any], result: dict[str, Any]) -> dict[str, Any]:
    if len(row := cells | result) < len(cells) + len(result):
        row = dict(zip(_kept_names(list(cells), list(result)), cells.values(), strict=True)) | result
    return FailedRow(row) if result.get("error") and not lacks_text(result["error"]) else row


class EntityRows(Iterator[dict[str, Any]]):
    """A row for each entity. Their `fields` are known even if there is none."""

    def __init__(self, results: Results, inputs: Inputs, terms: TermList | None):
        # A document's text, or its labelled entities, would stand again in each of its rows.
        lists = {name for row in inputs.table.sample for name, cell in row.cells.items() if isinstance(cell, list)}
        columns = [name for name in inputs.table.columns if name not in {*inputs.columns, *lists}]
        of_list = [] if terms is None else ["listed", *(LINK_FIELDS if terms.has_ids else ())]
        of_entity = [*_ENTITY_FIELDS, *of_list, "sentence"]
        added = ["row", *of_entity]
        self.fields = [*_kept_names(columns, added), *added]
        self._rows = _by_entity(results, of_entity, columns)

    def __next__(self) -> dict[str, Any]:
        return next(self._rows)


def _by_entity(results: Results, fields: Sequence[str], columns: Sequence[str]) -> Iterator[dict[str, Any]]:
    for number, (item, result) in enumerate(results, start=1):
        entities = result.pop("entities")
        for entity in [dict.fromkeys(fields)] if entities is None else _in_sentences(entities, joined(item.texts[0])):
            yield as_row({name: item.cells[name] for name in columns}, {"row": number} | entity | result)


def _in_sentences(entities: list[dict[str, Any]], text: str) -> Iterator[dict[str, Any]]:
    ends = [0, *(match.end() for match in _SENTENCE_END.finditer(text)), len(text)]
    for entity in entities:
        first = max(ends[bisect_right(ends, entity["start"]) - 1], entity["start"] - _MOST_CONTEXT)
        last = min(ends[bisect_left(ends, entity["end"])], entity["end"] + _MOST_CONTEXT)
        yield entity | {"sentence": text[first:last].strip()}


def _kept_names(columns: Sequence[str], added: Sequence[str]) -> list[str]:
    """The names of the input's columns beside the `added` ones. Those that clash share the first free prefix."""
    clashing = [column for column in columns if column in added]
    prefixes = chain(["input_", "previous_"], (f"previous_{number}_" for number in count(2)))
    prefix = next(each for each in prefixes if not any(each + column in columns for column in clashing))
    return [prefix + column if column in clashing else column for column in columns]
