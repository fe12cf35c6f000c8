"""Projecting spans from the text onto word pieces, through character offsets, a whole batch at once."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain, pairwise
from operator import itemgetter, sub
from typing import Any, NamedTuple, cast

import numpy as np
from tokenizers import Encoding

from .dictionary_lasa import PhraseDictionary
from .errors_lasa import LaSAError
from .segmenters_lasa import Segmenter, end_to_end, supplied_ends
from .term_ids_lasa import find_terms, mark_pieces
from .term_list_lasa import TermList

Text = str | Sequence[str]
Example = Sequence[Text]

# Below this many characters, segmenting all of a text is quicker than finding out which part truncation kept.
_SHORT_TEXT = 1000
# Setting a batch's texts this far apart lets one search serve them all.
_TEXT_SPACING = 1 << 36
_START, _END = itemgetter(0), itemgetter(1)


class _Pieces(NamedTuple):
    """The pieces that come from texts: each one's row, place in the rows laid end to end, text, and range in it."""

    row: np.ndarray
    place: np.ndarray
    text: np.ndarray
    start: np.ndarray
    end: np.ndarray


class Segmented(NamedTuple):
    """The span ends of a batch's texts, `end_to_end`, and the numbers of the texts that are still to be read."""

    ends: np.ndarray
    unread: Sequence[int] = ()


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

    @cached_property
    def _texts(self) -> list[str]:
        return list(map(_joined, chain.from_iterable(self.examples)))

    def segment_short_texts(self) -> Segmented:
        """Where the spans end. A long text is left unread, since truncation decides which part of it matters."""
        texts = self._texts
        if unread := [number for number, text in enumerate(texts) if len(text) >= _SHORT_TEXT]:
            texts = [text if len(text) < _SHORT_TEXT else "" for text in texts]
        return Segmented(self.segmenter.all_span_ends(texts, self.dictionary, _TEXT_SPACING), unread)

    def read_supplied(self, sides: Sequence[Sequence[Any]]) -> Segmented:
        """The same from a user's spans: for the first texts and for the second, a list of spans for each example."""
        if any(len(example) != len(sides) for example in self.examples):
            raise LaSAError("Pass `spans=` for single texts, and both `spans=` and `pair_spans=` for pairs.")
        if any(len(side) != len(self.examples) for side in sides):
            raise LaSAError(f"There are {len(self.examples)} texts, so `spans` needs as many lists of spans.")
        texts = zip(chain.from_iterable(self.examples), chain.from_iterable(zip(*sides, strict=True)), strict=True)
        ends = [supplied_ends(_joined(text), _in_characters(text, spans)) for text, spans in texts]
        return Segmented(end_to_end(ends, _TEXT_SPACING))

    def find_terms(self) -> np.ndarray | None:
        return None if self.terms is None else find_terms(self._texts, self.terms, self.term_types, _TEXT_SPACING)

    def align(
        self,
        rows: Sequence[Encoding],
        owners: Sequence[int],
        known: Segmented,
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
            span, pieces = _project(self._segment_long_texts(known, pieces), len(self._texts), pieces)
        numbers = self._number(span, pieces.row, pieces.place)
        return {"span_ids": _in_rows(numbers, pieces.place, row_bounds), **term_ids}

    def _find_pieces(self, rows: Sequence[Encoding], owners: Sequence[int], row_bounds: list[int]) -> _Pieces:
        examples, wants_ends = self.examples, self.terms is not None
        first_texts = list(accumulate(map(len, examples), initial=0))
        is_ordinary = self.special_ids.isdisjoint
        word_starts: dict[int, list[int]] = {}
        runs: list[int] = []
        starts: list[int] = []
        ends: list[int] = []
        special: list[int] = []
        for row, (encoding, owner) in enumerate(zip(rows, owners, strict=True)):
            sides, ids, example = encoding.sequence_ids, encoding.ids, examples[owner]
            left = len(sides) - sides.count(None)
            # `offsets` makes a tuple for each place, which is slower where most are padding.
            row_offsets = encoding.offsets if 4 * left > len(sides) else None
            for side, text in enumerate(example):
                if not (count := sides.count(side) if side + 1 < len(example) else left):
                    continue
                number, place = first_texts[owner] + side, sides.index(side)
                stop, left = place + count, left - count
                runs += (row, row_bounds[row] + place - len(starts), number, count)
                if not is_ordinary(ids[place:stop]):
                    special += (at for at, id_ in enumerate(ids[place:stop], len(starts)) if id_ in self.special_ids)
                offsets: list[Any] = (
                    row_offsets[place:stop] if row_offsets else list(map(encoding.token_to_chars, range(place, stop)))
                )
                if isinstance(text, str):
                    starts += map(_START, offsets)
                    if wants_ends:
                        ends += map(_END, offsets)
                    continue
                if number not in word_starts:
                    word_starts[number] = list(accumulate((len(word) + 1 for word in text), initial=0))
                in_words = zip(cast(list[int], encoding.word_ids[place:stop]), offsets, strict=True)
                starts += (word_starts[number][word] + start for word, (start, _) in in_words)
                if wants_ends:
                    ends += (start + 1 for start in starts[-count:])  # Even a word's leading space is part of it.

        table = _to_array(runs).reshape(-1, 4).T
        row_of, shift, text_of = table[:3].repeat(table[3], axis=1)
        first = _to_array(starts)
        pieces = _Pieces(row_of, shift + np.arange(len(first)), text_of, first, _to_array(ends) if ends else first)
        return _Pieces(*(np.delete(column, special) for column in pieces)) if special else pieces

    def _segment_long_texts(self, known: Segmented, pieces: _Pieces) -> np.ndarray:
        if not known.unread:
            return known.ends
        first, last = np.full(len(self._texts), _TEXT_SPACING), np.full(len(self._texts), -1)
        np.minimum.at(first, pieces.text, pieces.start)
        np.maximum.at(last, pieces.text, pieces.start)
        ends: list[list[int]] = [[] for _ in self._texts]
        for number in known.unread:
            if (start := int(first[number])) <= (stop := int(last[number])):
                ends[number] = self.segmenter.span_ends(self._texts[number], self.dictionary, start, stop)
        return np.sort(np.concatenate([known.ends, end_to_end(ends, _TEXT_SPACING)]))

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


def _to_array(values: list[int]) -> np.ndarray:
    """Read-only, and in a third of the time that `np.array` takes."""
    return np.frombuffer(struct.pack(f"{len(values)}q", *values), np.int64)


def _in_rows(values: np.ndarray, places: np.ndarray, row_bounds: list[int]) -> list[list[int]]:
    laid_out = np.zeros(row_bounds[-1], np.int64)
    laid_out[places] = values
    if len(widths := set(map(sub, row_bounds[1:], row_bounds))) == 1:
        return laid_out.reshape(len(row_bounds) - 1, *widths).tolist()
    flat = laid_out.tolist()
    return [flat[start:stop] for start, stop in pairwise(row_bounds)]


def _project(ends: np.ndarray, text_count: int, pieces: _Pieces) -> tuple[np.ndarray, _Pieces]:
    """The pieces that lie in a span, and each one's span, counted through all the texts."""
    first_spans = ends.searchsorted(np.arange(0, (text_count + 1) * _TEXT_SPACING, _TEXT_SPACING))
    if not (has_spans := first_spans[1:] > first_spans[:-1]).all():
        pieces = _Pieces(*(column[has_spans[pieces.text]] for column in pieces))
    # A piece belongs to the first span that ends after it starts, or else to its text's last one.
    span = ends.searchsorted(pieces.text * _TEXT_SPACING + pieces.start, side="right")
    return np.minimum(span, first_spans[1:][pieces.text] - 1), pieces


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
    steps = values + 1
    steps[1:] = values[1:] - values[:-1]
    return steps
