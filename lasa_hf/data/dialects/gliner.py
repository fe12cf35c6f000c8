"""GLiNER's training data: `tokenized_text`, and in `ner` each entity's first word, last word and type."""

from collections.abc import Iterator
from dataclasses import replace

from ..formats.base import Request
from ..labels.offsets import Ruler
from ..lists import as_words
from ..omissions import Omissions
from ..spans import as_span, span_items
from ..table import Row, Table, cell_text
from .base import Dialect, rewritten

_WORDS, _SPANS = "tokenized_text", "ner"


class Gliner(Dialect):
    def claims(self, table: Table, request: Request) -> bool:
        return _WORDS in table.columns and all(span_items(row.cells.get(_SPANS)) is not None for row in table.sample)

    def read(self, table: Table, request: Request) -> Table:
        form = "for GLiNER"
        if not request.needs_labels:
            return replace(table, form=f"{table.form}, {form}", text=_WORDS)
        counting = "words" if request.options.offsets == "words" else "words-inclusive"

        def rows(omissions: Omissions) -> Iterator[Row]:
            for place, cells in table.rows():
                words = list(map(cell_text, as_words(cells[_WORDS])))
                ruler, entities = Ruler(" ".join(words), words), []
                for item in span_items(cells[_SPANS]) or ():
                    if (span := as_span(item)) and (found := ruler.locate(span, counting)):
                        start, end = found
                        entities.append(
                            {"start": start, "end": end, "label": span.label, "text": ruler.text[start:end]}
                        )
                    else:
                        omissions.add("span", "outside the words", f"{place} ({item})")
                yield Row(place, cells | {_WORDS: ruler.text, _SPANS: entities})

        return rewritten(table, form, rows, text=_WORDS, annotations=(_SPANS,))
