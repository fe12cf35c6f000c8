"""Finding a list's terms in a text."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .ngram_index_lasa import NgramIndex, leftmost_longest
from .term_units_lasa import INSIDE_CHARACTER, UNIT_READER, cased_key, read_units, term_key

_MAX_KEPT = 100_000
_MAX_KEPT_LENGTH = 100
# From this many characters on, searching with NumPy is quicker.
_LONG_TEXT = 1000

# A match's `types` and `cased_types`.
MatchTypes = tuple[tuple[str, ...], tuple[str, ...]]


class TermMatch(NamedTuple):
    """A term in a text, from `start` to before `end`. `cased_types` are the `types` whose letter case agrees too."""

    start: int
    end: int
    types: tuple[str, ...]
    cased_types: tuple[str, ...]


def to_entry(key: str, term: str, kind: str) -> str:
    """One line of a list. With a space after every unit, the terms that begin with the same units sort together."""
    return f"{key} \t{term}\t{kind}"


def starting_with(entries: Sequence[str], prefix: str) -> Sequence[str]:
    """The sorted entries with this prefix, which ends in a space or a tab."""
    start = bisect_left(entries, prefix)
    if start == len(entries) or not entries[start].startswith(prefix):
        return []
    beyond, reach = prefix[:-1] + chr(ord(prefix[-1]) + 1), 1
    # Most are few, and far steps through a large list miss the processor's cache.
    while start + reach < len(entries) and entries[start + reach] < beyond:
        reach *= 8
    return entries[start : bisect_left(entries, beyond, start, min(start + reach, len(entries)))]


def _case_agrees(written: str, listed: str) -> bool:
    """Whether they are the same, but perhaps for a first letter that the text has as a capital."""
    if (written := cased_key(written)) == (listed := cased_key(listed)):
        return True
    first = next((place for place, letter in enumerate(listed) if letter.lower() != letter.upper()), 0)
    return written == listed[:first] + listed[first : first + 1].title() + listed[first + 1 :]


class _Types(dict[str, MatchTypes]):
    """The `types` and `cased_types` of recent matches, by their text."""

    def __init__(self, entries: Sequence[str]):
        self._entries = entries

    def __missing__(self, written: str) -> MatchTypes:
        spellings = [entry.split("\t")[1:] for entry in starting_with(self._entries, f"{term_key(written)} \t")]
        agreeing = {kind for term, kind in spellings if term == written or _case_agrees(written, term)}
        types = tuple(sorted({kind for _, kind in spellings})), tuple(sorted(agreeing))
        if len(written) <= _MAX_KEPT_LENGTH:
            if len(self) >= _MAX_KEPT:
                self.clear()
            self[written] = types
        return types


class TermSearch:
    """Threads may share one: whatever they keep in it follows from the entries alone."""

    def __init__(self, sorted_entries: Sequence[str]):
        self._index = NgramIndex((entry.partition(" \t")[0] for entry in sorted_entries), len(sorted_entries))
        self._types = _Types(sorted_entries)

    def find(self, text: str, nested: bool) -> Iterator[TermMatch]:
        found = zip(*self.find_columns(text, nested), strict=True)
        return (TermMatch(start, end, *types) for start, end, types in found)

    def find_columns(self, text: str, nested: bool = False) -> tuple[list[int], list[int], Iterator[MatchTypes]]:
        """The matches' starts, ends and types."""
        in_bulk = len(text) >= _LONG_TEXT and not nested
        starts, ends = self._in_bulk(text) if in_bulk else self._unit_by_unit(text, nested)
        return starts, ends, map(self._types.__getitem__, map(text.__getitem__, map(slice, starts, ends)))

    def _unit_by_unit(self, text: str, nested: bool) -> tuple[list[int], list[int]]:
        units, lazy_bounds, _ = read_units(text)
        bounds, reached, starts, ends = list(lazy_bounds), 0, [], []
        for first, after in self._index.find(units):
            start, end = bounds[2 * first], bounds[2 * after - 1]
            if INSIDE_CHARACTER not in (start, end) and (nested or start >= reached):
                starts.append(start)
                ends.append(reached := end)
        return starts, ends

    def _in_bulk(self, text: str) -> tuple[list[int], list[int]]:
        starts, ends, hashes = UNIT_READER.words(text)
        lengths = np.zeros(len(hashes), np.int64)
        for length, firsts in self._index.find_by_length(hashes):
            whole = (starts[firsts] != INSIDE_CHARACTER) & (ends[firsts + length - 1] != INSIDE_CHARACTER)
            lengths[firsts[whole]] = length
        firsts = leftmost_longest(lengths)
        return starts[firsts].tolist(), ends[firsts + lengths[firsts] - 1].tolist()
