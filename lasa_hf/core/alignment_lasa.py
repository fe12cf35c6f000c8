"""Projecting spans from the text onto word pieces, through character offsets, a whole batch at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, pairwise
from operator import itemgetter
from typing import Any, NamedTuple, cast

import numpy as np
from tokenizers import Encoding

from .dictionary_lasa import PhraseDictionary
from .errors_lasa import LaSAError
from .segmenters_lasa import Segmenter, supplied_ends
from .term_ids_lasa import find_terms, mark_pieces
from .term_list_lasa import TermList

Text = str | Sequence[str]
Example = Sequence[Text]

# Below this many characters, segmenting all of a text is quicker than finding out which part truncation kept.
_SHORT_TEXT = 1000
# Setting a batch's texts this far apart lets one search serve them all.
_TEXT_SPACING = 1 << 36


class _Pieces(NamedTuple):
    """The pieces that come from texts: each one's row, place in the rows laid end to end, text, and range in it."""

    row: np.ndarray
    place: np.ndarray
    text: np.ndarray
    start: np.ndarray
    end: np.ndarray


@dataclass(frozen=True)
class Aligner:
    """Writes `span_ids` and `term_ids` for examples: each a text or a pair, whole or split into words.

    Pieces with an id in `special_ids`, and those past a cap, get 0.
    """

    examples: Sequence[Example]
    segmenter: Segmenter
    dictionary: PhraseDictionary
    special_ids: frozenset[int]
    max_spans: int | None
    max_span_length: int | None
    terms: TermList | None = None
    term_types: Sequence[str] = ()

    def segment_short_texts(self) -> list[list[int] | None]:
        """Each text's span ends. A long text gets `None`, since truncation decides which part of it matters."""
        texts = map(_joined, chain.from_iterable(self.examples))
        span_ends, dictionary = self.segmenter.span_ends, self.dictionary
        return [span_ends(text, dictionary) if len(text) < _SHORT_TEXT else None for text in texts]

    def read_supplied(self, sides: Sequence[Sequence[Any]]) -> list[list[int] | None]:
        """The same from a user's spans: for the first texts and for the second, a list of spans for each example."""
        if any(len(example) != len(sides) for example in self.examples):
            raise LaSAError("Pass `spans=` for single texts, and both `spans=` and `pair_spans=` for pairs.")
        if any(len(side) != len(self.examples) for side in sides):
            raise LaSAError(f"There are {len(self.examples)} texts, so `spans` needs as many lists of spans.")
        texts = zip(chain.from_iterable(self.examples), chain.from_iterable(zip(*sides, strict=True)), strict=True)
        return [supplied_ends(_joined(text), _in_characters(text, spans)) for text, spans in texts]

    def find_terms(self) -> np.ndarray | None:
        texts = map(_joined, chain.from_iterable(self.examples))
        return None if self.terms is None else find_terms(texts, self.terms, self.term_types, _TEXT_SPACING)

    def align(
        self,
        rows: Sequence[Encoding],
        owners: Sequence[int],
        known: list[list[int] | None],
        matches: np.ndarray | None,
    ) -> dict[str, list[list[int]]]:
        """The inputs of each row, given the example that it came from, `segment_short_texts()` and `find_terms()`."""
        row_bounds = list(accumulate(map(len, rows), initial=0))
        pieces = self._find_pieces(rows, owners, row_bounds)
        term_ids = {}
        if matches is not None:
            shift = pieces.text * _TEXT_SPACING
            marks = mark_pieces(matches, shift + pieces.start, shift + pieces.end, pieces.place)
            term_ids["term_ids"] = _in_rows(marks, pieces.place, row_bounds)
        if self.segmenter.by_piece:
            span = np.arange(len(pieces.place))
        else:
            span, pieces = _project(self._segment_long_texts(known, pieces), pieces)
        numbers = self._number(span, pieces.row, pieces.place)
        return {"span_ids": _in_rows(numbers, pieces.place, row_bounds), **term_ids}

    def _find_pieces(self, rows: Sequence[Encoding], owners: Sequence[int], row_bounds: list[int]) -> _Pieces:
        first_texts = list(accumulate(map(len, self.examples), initial=0))
        word_starts: dict[int, list[int]] = {}
        runs: list[int] = []
        starts: list[int] = []
        ends: list[int] = []  # Only terms need them.
        ids: list[int] = []
        for row, (encoding, owner) in enumerate(zip(rows, owners, strict=True)):
            sides, row_offsets, row_ids = encoding.sequence_ids, encoding.offsets, encoding.ids
            for side, text in enumerate(self.examples[owner]):
                if not (count := sides.count(side)):
                    continue
                number, place = first_texts[owner] + side, sides.index(side)
                run = slice(place, place + count)
                runs += (row, row_bounds[row] + place - len(ids), number, count)
                ids += row_ids[run]
                if isinstance(text, str):
                    starts += map(itemgetter(0), row_offsets[run])
                    if self.terms is not None:
                        ends += map(itemgetter(1), row_offsets[run])
                    continue
                if number not in word_starts:
                    word_starts[number] = list(accumulate((len(word) + 1 for word in text), initial=0))
                in_words = zip(cast(list[int], encoding.word_ids[run]), row_offsets[run], strict=True)
                starts += (word_starts[number][word] + start for word, (start, _) in in_words)
                if self.terms is not None:
                    ends += (start + 1 for start in starts[-count:])  # Even a word's leading space is part of it.

        table = np.array(runs, np.int64).reshape(-1, 4).T
        row_of, shift, text_of = table[:3].repeat(table[3], axis=1)
        first = np.array(starts, np.int64)
        pieces = _Pieces(row_of, shift + np.arange(len(ids)), text_of, first, np.array(ends) if ends else first)
        if self.special_ids.isdisjoint(ids):
            return pieces
        ordinary = ~np.isin(ids, list(self.special_ids))
        return _Pieces(*(column[ordinary] for column in pieces))

    def _segment_long_texts(self, known: list[list[int] | None], pieces: _Pieces) -> list[list[int]]:
        if None not in known:
            return [ends or [] for ends in known]
        first, last = np.full(len(known), _TEXT_SPACING), np.full(len(known), -1)
        np.minimum.at(first, pieces.text, pieces.start)
        np.maximum.at(last, pieces.text, pieces.start)
        texts = zip(chain.from_iterable(self.examples), known, first.tolist(), last.tolist(), strict=True)
        return [
            self.segmenter.span_ends(_joined(text), self.dictionary, start, stop)
            if ends is None and start <= stop
            else ends or []
            for text, ends, start, stop in texts
        ]

    def _number(self, span: np.ndarray, row: np.ndarray, place: np.ndarray) -> np.ndarray:
        """Count from 1 in each row, wherever the span changes or a piece without one came between."""
        opens_row = _steps(row) != 0
        opens_span = opens_row | (_steps(span) != 0) | (_steps(place) != 1)
        numbers = opens_span.cumsum()
        numbers -= np.maximum.accumulate(numbers * opens_row) - 1
        if self.max_spans is not None:
            numbers[numbers > self.max_spans] = 0
        if self.max_span_length is not None:
            numbers[place - np.maximum.accumulate(place * opens_span) >= self.max_span_length] = 0
        return numbers


def _in_rows(values: np.ndarray, places: np.ndarray, row_bounds: list[int]) -> list[list[int]]:
    laid_out = np.zeros(row_bounds[-1], np.int64)
    laid_out[places] = values
    flat = laid_out.tolist()
    return [flat[start:stop] for start, stop in pairwise(row_bounds)]


def _project(ends: list[list[int]], pieces: _Pieces) -> tuple[np.ndarray, _Pieces]:
    """The pieces that lie in a span, and each one's span, counted through all the texts."""
    counts = np.fromiter(map(len, ends), np.int64)
    all_ends = np.fromiter(chain.from_iterable(ends), np.int64)
    all_ends += np.arange(len(ends)).repeat(counts) * _TEXT_SPACING
    if not counts.all():
        has_span = counts[pieces.text] > 0
        pieces = _Pieces(*(column[has_span] for column in pieces))
    # A piece belongs to the first span that ends after it starts, or else to its text's last one.
    span = all_ends.searchsorted(pieces.text * _TEXT_SPACING + pieces.start, side="right")
    return np.minimum(span, counts.cumsum()[pieces.text] - 1), pieces


def _in_characters(text: Text, spans: Any) -> Any:
    """Spans of pre-split text count words."""
    if isinstance(text, str):
        return spans
    starts = dict(enumerate(accumulate((len(word) + 1 for word in text), initial=0)))
    try:
        return [(starts[int(first)], starts[int(stop)] - 1) for first, stop in spans]
    except (KeyError, TypeError, ValueError):
        raise LaSAError(f"Spans of {len(text)} words are (start, end) pairs from 0 to {len(text)}.") from None


def _joined(text: Text) -> str:
    """Pre-split words count as joined by spaces."""
    return text if isinstance(text, str) else " ".join(text)


def _steps(values: np.ndarray) -> np.ndarray:
    """Each value less the one before it. The first comes after -1."""
    return values - np.concatenate([[-1], values[:-1]])
