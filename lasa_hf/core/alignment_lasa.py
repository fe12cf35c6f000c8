"""Projecting spans from the text onto word pieces, through character offsets."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, repeat
from operator import ne
from typing import NamedTuple

from tokenizers import Encoding

from .dictionary_lasa import PhraseDictionary
from .segmenters_lasa import span_ends

Text = str | Sequence[str]

# Below this many characters, segmenting all of a text is quicker than finding out which part truncation kept.
_SHORT_TEXT = 1000


class _Pieces(NamedTuple):
    """The pieces of one text in one row: the place of the first, and each one's start in the text."""

    place: int
    starts: list[int]


@dataclass(frozen=True)
class Aligner:
    """Writes `span_ids`. Pieces with an id in `special_ids`, and those past a cap, get 0."""

    dictionary: PhraseDictionary
    special_ids: frozenset[int]
    max_spans: int | None
    max_span_length: int | None

    def align(self, texts: Sequence[Text], windows: Sequence[Encoding]) -> list[list[int]]:
        """The `span_ids` of each window of one example: a text or a pair, whole or split into words."""
        rows = [[0] * len(window) for window in windows]
        last_numbers = [0] * len(windows)
        for side, text in enumerate(texts):
            pieces = _find_pieces(text, side, windows)
            ends = self._span_ends(text if isinstance(text, str) else " ".join(text), pieces)
            if not ends:
                continue
            ends.pop()  # A piece belongs to the first span that ends after it starts, or else to the last one.
            for index, (place, starts) in enumerate(pieces):
                if starts:
                    stop = place + len(starts)
                    spans = list(map(bisect_right, repeat(ends), starts))
                    numbers = self._number(spans, windows[index].ids[place:stop], last_numbers[index])
                    rows[index][place:stop] = numbers
                    last_numbers[index] = numbers[-1] or max(last_numbers[index], *numbers)
        return rows if self.max_spans is None and self.max_span_length is None else list(map(self._cap, rows))

    def _span_ends(self, text: str, pieces: list[_Pieces]) -> list[int]:
        if len(text) < _SHORT_TEXT:
            return span_ends(text, self.dictionary)
        kept = [start for _, starts in pieces for start in starts]
        return span_ends(text, self.dictionary, min(kept), max(kept)) if kept else []

    def _number(self, spans: list[int], ids: list[int], last_number: int) -> list[int]:
        """Count on from `last_number`, by one wherever the span changes."""
        if self.special_ids.isdisjoint(ids):
            return list(accumulate(map(ne, spans[1:], spans), initial=last_number + 1))
        numbers = []
        previous = None
        for span, piece in zip(spans, ids, strict=True):
            current = None if piece in self.special_ids else span
            last_number += current not in (None, previous)
            numbers.append(0 if current is None else last_number)
            previous = current
        return numbers

    def _cap(self, span_ids: list[int]) -> list[int]:
        lengths: Counter[int] = Counter()
        capped = []
        for number in span_ids:
            lengths[number] += 1
            within = number <= (self.max_spans or math.inf) and lengths[number] <= (self.max_span_length or math.inf)
            capped.append(number if within else 0)
        return capped


def _find_pieces(text: Text, side: int, windows: Sequence[Encoding]) -> list[_Pieces]:
    """Each window's pieces of one text. Pre-split words count as joined by spaces."""
    word_starts = None if isinstance(text, str) else list(accumulate((len(word) + 1 for word in text), initial=0))
    found = []
    for window in windows:
        sides = window.sequence_ids
        count = sides.count(side)
        place = sides.index(side) if count else 0
        starts = [start for start, _ in window.offsets[place : place + count]]
        if word_starts is not None:
            words = window.word_ids[place : place + count]
            starts = [word_starts[word] + start for word, start in zip(words, starts, strict=True)]
        found.append(_Pieces(place, starts))
    return found
