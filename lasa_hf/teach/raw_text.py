"""The texts that a teacher labels."""

import random
from collections.abc import Iterator, Mapping
from itertools import islice

from ..common.messages import listed
from ..core.errors_lasa import LaSAError
from ..core.windows_lasa import passages
from ..data.columns import find_texts
from ..data.examples import describe_columns
from ..data.labels.reading import read_text
from ..data.options import ReadOptions
from ..data.parts import several
from ..data.sources import Data, Source
from ..tasks import Entities, Tagging
from ..tasks.encoding import joined

_SENTENCE_CHARACTERS = 200
_MOST_READ_SENTENCES = 200_000


class RawText:
    """The distinct sentences of some data or, if `whole`, its texts, shuffled.

    `columns` are where the labelled rows have their text.
    """

    def __init__(
        self, data: Data, options: ReadOptions, seed: int, columns: tuple[str, ...] = (), whole: bool = False
    ):
        self._known, self._whole = Entities(columns), whole
        self.readings: list[str] = []
        self._names: list[str] = []
        self.sentences = list(dict.fromkeys(islice(self._read(data, options), _MOST_READ_SENTENCES)))
        self.name = listed(self._names)
        if not self.sentences:
            raise LaSAError(f"{self.name} holds no text.")
        random.Random(seed).shuffle(self.sentences)

    def _read(self, data: Data, options: ReadOptions) -> Iterator[str]:
        for item in several(data):
            source = Source(item, options)
            split = source.choose(None, "train", "Name the file to read.")
            table = source.open(split, None, needs_labels=False)
            (column,) = find_texts(table, options, self._known)
            self.readings.append(describe_columns(table, [column]))
            self._names.append(table.name if isinstance(item, Mapping) else source.origin(split).name)
            for text in (joined(read_text(Tagging, table, row, column)) for row in table.rows()):
                parts = (text[part.start : part.stop].strip() for part in passages(text, _SENTENCE_CHARACTERS))
                yield from filter(None, [text.strip()] if self._whole else parts)
