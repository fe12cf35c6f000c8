"""Reading much text into arrays of its words, with no step in Python for a word that was seen before."""

from array import array
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, repeat
from struct import Struct
from typing import NamedTuple

import numpy as np

from .ngram_index_lasa import hash_words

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
