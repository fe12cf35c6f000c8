"""Turning text into arrays of word numbers."""

import threading
from array import array
from collections import defaultdict
from itertools import count

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..core.words_lasa import LINE_END, NOT_A_WORD, lookup_key, split_tokens

BREAK = 0

_KEPT_SPACE = "\0"
_MAX_CACHED_CHUNKS = 1_000_000
# Most chunks are one such word with, at most, some of this punctuation around it. Arrow reads those alone.
_SIMPLE_WORD = r"^([A-Za-z0-9]+([-'][A-Za-z0-9]+)*|[0-9]+([,.][0-9]+)+)$"
_OPENING, _CLOSING = '"([', '")],.;:!?'
_BREAK_BYTES = array("i", [BREAK]).tobytes()


class WordCoder:
    """Numbers words from 1. Punctuation and line ends are `BREAK`. Threads can share it."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = defaultdict(count(BREAK + 1).__next__, {NOT_A_WORD: BREAK})
        self._chunks: dict[str, bytes] = {}
        self._lock = threading.Lock()

    def words(self) -> list[str]:
        """The look-up key of each number."""
        return list(self._numbers)

    def encode(self, block: str) -> np.ndarray:
        """The word numbers of some whole lines, ending in `BREAK`."""
        chunks = _cut_into_chunks(block).dictionary_encode()
        numbers = self._encode_distinct(chunks.dictionary).take(chunks.indices)
        size = pc.sum(pc.binary_length(numbers)).as_py()
        return np.frombuffer(numbers.buffers()[2], np.int32, count=size // 4)

    def _encode_distinct(self, chunks: pa.Array) -> pa.Array:
        """Each chunk's word numbers, as bytes."""
        opened = pc.ascii_ltrim(chunks, _OPENING)
        bare = pc.ascii_rtrim(opened, _CLOSING)
        simple = pc.match_substring_regex(bare, _SIMPLE_WORD)
        keys = pc.if_else(simple, pc.ascii_lower(bare), NOT_A_WORD).dictionary_encode()
        others = pc.invert(simple)

        with self._lock:
            numbers = np.fromiter(map(self._numbers.__getitem__, _to_strings(keys.dictionary)), np.int32)
            if len(self._chunks) > _MAX_CACHED_CHUNKS:
                self._chunks.clear()
            coded = [self._chunks.get(chunk) or self._split(chunk) for chunk in _to_strings(chunks.filter(others))]

        words = pa.array(numbers).view(pa.binary(4)).cast(pa.binary()).take(keys.indices)
        before, after = (pc.if_else(pc.equal(a, b), b"", _BREAK_BYTES) for a, b in ((chunks, opened), (opened, bare)))
        joined = pc.binary_join_element_wise(before, words, after, b"")
        return pc.replace_with_mask(joined, others, pa.array(coded, pa.binary()))

    def _split(self, chunk: str) -> bytes:
        keys = map(lookup_key, split_tokens(chunk.replace(_KEPT_SPACE, " ")))
        coded = array("i", [BREAK if key == LINE_END else self._numbers[key] for key in keys]).tobytes()
        self._chunks[chunk] = coded
        return coded


def _cut_into_chunks(block: str) -> pa.Array:
    """Cut at spaces, into chunks that split alone as they do in place, so that each distinct one is split once."""
    # To the splitter, one control character is as blank as another.
    data = block.encode(errors="replace").replace(_KEPT_SPACE.encode(), b"\t").replace(b"\n", b" \n ") + b" \n"
    text = pa.array([data], pa.binary()).view(pa.string())
    # A word holds a space only in pre-tokenised text: "a @-@ b", "do n't", "it 's".
    if b"@ " in data:
        text = pc.replace_substring_regex(text, " (@[-,.]@) ", rf"{_KEPT_SPACE}\1{_KEPT_SPACE}")
    text = pc.replace_substring_regex(text, " ([nN]?['’])", rf"{_KEPT_SPACE}\1")
    return pc.split_pattern(text, " ").flatten()


def _to_strings(strings: pa.Array) -> np.ndarray:
    return strings.to_numpy(zero_copy_only=False)  # Several times as fast as `to_pylist`.
