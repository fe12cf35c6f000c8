"""Projecting spans from the text onto word pieces, through character offsets."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from tokenizers import Encoding

from .dictionary_lasa import PhraseDictionary
from .segmenters_lasa import span_ends

Text = str | Sequence[str]

# Below this many characters, segmenting all of a text is quicker than finding out which part truncation kept.
_SHORT_TEXT = 1000


class _Pieces(NamedTuple):
    """One row of input. `sides` is 0 or 1 for a pair's texts, and `None` for what the tokenizer added."""

    ids: list[int]
    sides: list[int | None]
    offsets: list[tuple[int, int]]


@dataclass(frozen=True)
class Aligner:
    """Writes `span_ids`. Pieces with an id in `special_ids`, and those past a cap, get 0."""

    dictionary: PhraseDictionary
    special_ids: Collection[int]
    max_spans: int | None
    max_span_length: int | None

    def align(self, texts: Sequence[Text], windows: Sequence[Encoding]) -> list[list[int]]:
        """The `span_ids` of each window of one example: a text or a pair, whole or split into words."""
        if isinstance(texts[0], str):
            rows = [_Pieces(window.ids, window.sequence_ids, window.offsets) for window in windows]
        else:
            word_starts = [list(accumulate((len(word) + 1 for word in words), initial=0)) for words in texts]
            rows = [_in_joined_text(window, word_starts) for window in windows]
        ends = [self._span_ends(text, side, rows) for side, text in enumerate(texts)]
        return [self._cap(self._number(row, ends)) for row in rows]

    def _span_ends(self, text: Text, side: int, rows: list[_Pieces]) -> list[int]:
        text = text if isinstance(text, str) else " ".join(text)
        if len(text) < _SHORT_TEXT:
            return span_ends(text, self.dictionary)
        kept = [start for row in rows for of, (start, _) in zip(row.sides, row.offsets, strict=True) if of == side]
        return span_ends(text, self.dictionary, min(kept), max(kept)) if kept else []

    def _number(self, row: _Pieces, ends_by_side: list[list[int]]) -> list[int]:
        """A piece belongs to the first span that ends after it starts, or else to the last one."""
        special_ids = self.special_ids
        span_ids = []
        number = 0
        open_side: int | None = None
        open_end: float = 0
        for piece, side, (start, _) in zip(*row, strict=True):
            if side is None or piece in special_ids or not (ends := ends_by_side[side]):
                open_side = None
                span_ids.append(0)
                continue
            if side != open_side or start >= open_end:
                index = bisect_right(ends, start)
                open_side, open_end = side, ends[index] if index < len(ends) - 1 else math.inf
                number += 1
            span_ids.append(number)
        return span_ids

    def _cap(self, span_ids: list[int]) -> list[int]:
        if self.max_spans is None and self.max_span_length is None:
            return span_ids
        lengths: Counter[int] = Counter()
        capped = []
        for number in span_ids:
            lengths[number] += 1
            within = number <= (self.max_spans or math.inf) and lengths[number] <= (self.max_span_length or math.inf)
            capped.append(number if within else 0)
        return capped


def _in_joined_text(window: Encoding, word_starts: list[list[int]]) -> _Pieces:
    """Turn offsets within pre-split words into offsets within those words joined by spaces."""
    sides = window.sequence_ids
    offsets = []
    for side, word, (start, end) in zip(sides, window.word_ids, window.offsets, strict=True):
        shift = 0 if side is None else word_starts[side][word]
        offsets.append((start + shift, end + shift))
    return _Pieces(window.ids, sides, offsets)
