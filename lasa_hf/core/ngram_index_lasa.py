"""Searching much text for many phrases at once, with NumPy and no step in Python for a word that was seen before.

`BulkReader` turns text into arrays of its words' hashes, and `NgramIndex` finds the runs of them that are in a set.
The hashes have 64 bits and Python salts them, so with a million keys one look-up in 10¹³ goes wrong. They hold only
in this process, and are never saved.
"""

from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, repeat
from struct import Struct
from typing import NamedTuple

import numpy as np

# A run's hash starts at 1, and each word multiplies it by this and adds its own.
_FACTOR = 0x9E3779B97F4A7C15
_MASK = (1 << 64) - 1
_MAY_END, _MAY_GO_ON = 1, 2
_FLAGS_PER_KEY = 8
# The table of hashes has a place for every four flags, so it is at most half full.
_TABLE_SHIFT = 2
_KEYS_AT_ONCE = 20_000
_LONG_RUN = 24


def hash_words(words: Iterable[str]) -> Iterator[int]:
    """By their UTF-8. A `str` is hashed as it lies in memory, where "of" and "景" are the same two bytes."""
    return map(hash, map(str.encode, words, repeat("utf-8"), repeat("surrogatepass")))


class NgramIndex:
    """Holds keys of words with a space between them, in room for `count` keys of up to three words or so."""

    def __init__(self, keys: Iterable[str], count: int):
        bits = (_FLAGS_PER_KEY * max(count, 1)).bit_length()
        self._shift, self._longest = 64 - bits, 0
        # By a hash's highest bits. One look here rules out most runs, where a search would miss the cache many times.
        self._flags = np.zeros(1 << bits, np.uint8)
        parts, remaining = [np.zeros(0, np.uint64)], iter(keys)
        while block := list(islice(remaining, _KEYS_AT_ONCE)):
            parts += self._add(block)
        hashes = np.sort(np.concatenate(parts))
        hashes = np.delete(hashes, np.flatnonzero(hashes[1:] == hashes[:-1]))
        # In order, each at the place that its highest bits name or the next free one. A free place ends a search.
        ranks = np.arange(len(hashes))
        places = np.maximum.accumulate((self._slots(hashes) >> _TABLE_SHIFT) - ranks) + ranks
        self._table = np.full(places.max(initial=len(self._flags) >> _TABLE_SHIFT) + 2, _MASK, np.uint64)
        self._table[places] = hashes

    def _add(self, keys: list[str]) -> Iterator[np.ndarray]:
        """Set the flags of these keys, and give their hashes."""
        encoded = " \n ".join([*keys, ""]).encode().split(b" ")[:-1]
        words = np.fromiter(map(hash, encoded), np.int64).view(np.uint64)
        is_break = words == words[-1]
        places = np.flatnonzero(np.concatenate([[True], is_break[:-1]]))
        runs = np.ones(len(places), np.uint64)
        self._longest = max(self._longest, int(np.diff(places, append=len(words)).max()) - 1)
        while len(places):
            runs = runs * np.uint64(_FACTOR) + words[places]
            ended = is_break[places + 1]
            yield (whole := runs[ended])
            places, runs = places[~ended] + 1, runs[~ended]
            self._flags[self._slots(whole)] |= _MAY_END
            self._flags[self._slots(runs)] |= _MAY_GO_ON

    def _slots(self, runs: np.ndarray) -> np.ndarray:
        return (runs >> np.uint64(self._shift)).view(np.int64)

    def find(self, words: Sequence[str]) -> list[tuple[int, int]]:
        """The first word of each key among `words`, and the one after its last: by start, and the longer first."""
        flags, table, shift = self._flags.data, self._table.data, self._shift
        found: list[tuple[int, int]] = []
        hashes, count = list(hash_words(words)), len(words)
        for first in range(count):
            run, flag, after, shorter = 1, _MAY_GO_ON, first, len(found)
            while flag & _MAY_GO_ON and after < count:
                run = (run * _FACTOR + hashes[after]) & _MASK
                flag = flags[run >> shift]
                after += 1
                if flag & _MAY_END:
                    place = run >> shift + _TABLE_SHIFT
                    while table[place] < run:
                        place += 1
                    if table[place] == run:
                        found.insert(shorter, (first, after))
            if after - first > _LONG_RUN:  # Every word may begin such a run, and NumPy follows them all at once.
                by_length = self.find_by_length(np.array(hashes))
                ranges = ((at, at + length) for length, firsts in by_length for at in firsts.tolist())
                return sorted(ranges, key=lambda each: (each[0], -each[1]))
        return found

    def find_by_length(self, word_hashes: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """The same for many words, given `hash_words`: each length from 1 up, and where the keys of that one start."""
        words = word_hashes.view(np.uint64)
        firsts, runs, length = np.arange(len(words)), words + np.uint64(_FACTOR), 1
        # Flags are shared, so they alone might let a run go on to the end of the text.
        while len(firsts) and length <= self._longest:
            flags = self._flags.take(self._slots(runs))
            likely = (flags & _MAY_END).view(bool).nonzero()[0]
            yield length, firsts[likely[self._holds(runs[likely])]]
            going_on = ((flags >= _MAY_GO_ON) & (firsts < len(words) - length)).nonzero()[0]
            firsts = firsts[going_on]
            runs = runs[going_on] * np.uint64(_FACTOR) + words[firsts + length]
            length += 1

    def _holds(self, runs: np.ndarray) -> np.ndarray:
        places = self._slots(runs) >> _TABLE_SHIFT
        early = (self._table[places] < runs).nonzero()[0]
        while len(early):
            places[early] += 1
            early = early[self._table[places[early]] < runs[early]]
        return self._table[places] == runs


def leftmost_longest(lengths: np.ndarray) -> np.ndarray:
    """Where the matches start that reading from left to right takes, given the longest one's length at each word."""
    firsts = lengths.nonzero()[0]
    afters = firsts + lengths[firsts]
    # A match that no earlier one reaches into is taken, and each taken one leads to the first that starts after it.
    taken = np.concatenate([[0], np.maximum.accumulate(afters)]) <= np.append(firsts, len(lengths))
    following = (lengths > 0).cumsum()[afters - 1]
    newest = taken[:-1].nonzero()[0]
    while len(newest):
        newest = following[newest]
        newest = newest[~taken[newest]]
        taken[newest] = True
    return firsts[taken[:-1]]


_MAX_KEPT = 100_000
_MAX_KEPT_LENGTH = 32
# In all, since a short chunk of Chinese can be 32 words.
_MAX_KEPT_BYTES = 8 << 20
# Joining takes over 100 bytes a chunk, and each space of a run makes one.
_CHUNKS_AT_ONCE = 1 << 16
# A word's start and end in its chunk, its key's hash, and how far the next word's chunk is from this one.
_pack = Struct("4q").pack

Reading = tuple[Sequence[int], Sequence[int], Sequence[str]]


class Words(NamedTuple):
    """Each word's offsets, and what `hash_words` gives for its key."""

    starts: np.ndarray
    ends: np.ndarray
    hashes: np.ndarray


class BulkReader(dict[str, bytes]):
    """Cuts text into chunks at spaces, and keeps what recent short ones read as. Threads may share one.

    Args:
        cut: Splits a text at those spaces where both sides read the same alone.
        read: The starts, the ends and the keys of a chunk's words. A negative offset stays as it is. ASCII letters
            and digits alone are taken for one word, whose key is in lower case.
    """

    def __init__(self, cut: Callable[[str], list[str]], read: Callable[[str], Reading]):
        self._cut, self._read = cut, read
        self._kept_bytes = 0

    def __missing__(self, chunk: str) -> bytes:
        length = len(chunk)
        if chunk.isascii() and chunk.isalnum():
            records = _pack(0, length, hash(chunk.lower().encode()), length + 1)
        else:
            starts, ends, keys = self._read(chunk)
            fields = array("q", chain.from_iterable(zip(starts, ends, hash_words(keys), repeat(0))))
            fields = fields or array("q", _pack(0, 0, 0, 0))  # No word ends at 0, so this only carries the length.
            fields[-1] = length + 1
            records = fields.tobytes()
        if length <= _MAX_KEPT_LENGTH:
            if len(self) >= _MAX_KEPT or self._kept_bytes >= _MAX_KEPT_BYTES:
                self._kept_bytes = 0
                self.clear()
            self._kept_bytes += len(records)
            self[chunk] = records
        return records

    def words(self, text: str) -> Words:
        blocks = list(self._read_blocks(self._cut(text)))
        return blocks[0] if len(blocks) == 1 else Words(*map(np.concatenate, zip(*blocks, strict=True)))

    def _read_blocks(self, chunks: list[str]) -> Iterator[Words]:
        reached = 0
        for first in range(0, len(chunks), _CHUNKS_AT_ONCE):
            records = b"".join(map(self.__getitem__, chunks[first : first + _CHUNKS_AT_ONCE]))
            starts, ends, hashes, steps = np.frombuffer(records, np.int64).reshape(-1, 4).T
            origins = steps.cumsum() - steps + reached
            reached = origins[-1] + steps[-1]
            words = Words(starts + origins * (starts >= 0), ends + origins * (ends >= 0), hashes)
            yield words if ends.all() else Words(*(column[ends != 0] for column in words))


def spread(offsets: np.ndarray, texts: Sequence[str], separator: str, spacing: int) -> np.ndarray:
    """Ascending offsets in `separator.join(texts)`, as they would be with each text `spacing` after the one before."""
    lengths = np.fromiter(map(len, texts), np.int64, len(texts)) + len(separator)
    origins = lengths.cumsum() - lengths
    counts = np.diff(offsets.searchsorted(origins), append=len(offsets))
    return offsets + (np.arange(len(texts)) * spacing - origins).repeat(counts)
