"""Turning text into arrays of word numbers."""

import re
from array import array

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..core.words_lasa import LINE_END, NOT_A_WORD, compute_key, split_tokens

BREAK = 0

# A word holds a space only in pre-tokenised text ("do n't", "it 's", "a @-@ b"). Cutting at all other spaces gives
# chunks that split alone as they do in place, so the splitter has to see each distinct chunk only once.
_SPACE_IN_WORD = re.compile(r" (?:(?=['’]|[nN]['’]|@[-,.]@ )|(?<=@[-,.]@ ))")
_KEPT_SPACE = "\0"
_MAX_CACHED_CHUNKS = 1_000_000


class WordCoder:
    """Numbers words from 1 in order of appearance. Punctuation and line ends are `BREAK`."""

    def __init__(self) -> None:
        self._numbers = {NOT_A_WORD: BREAK}
        self._chunks: dict[str, bytes] = {}

    def words(self) -> list[str]:
        """The look-up key of each number."""
        return list(self._numbers)

    def encode(self, block: str) -> np.ndarray:
        """The word numbers of some whole lines, ending in `BREAK`."""
        # To the splitter, one control character is as blank as another.
        block = _SPACE_IN_WORD.sub(_KEPT_SPACE, block.replace(_KEPT_SPACE, "\t")).replace("\n", " \n ") + " \n"
        text = pa.array([block.encode(errors="replace")], pa.binary()).view(pa.string())
        chunks = pc.split_pattern(text, " ").flatten().dictionary_encode()

        if len(self._chunks) > _MAX_CACHED_CHUNKS:
            self._chunks.clear()
        known = self._chunks.get
        coded = [known(chunk) or self._encode_chunk(chunk) for chunk in chunks.dictionary.to_pylist()]
        numbers = pa.array(coded, pa.binary()).take(chunks.indices)
        size = pc.sum(pc.binary_length(numbers)).as_py()
        return np.frombuffer(numbers.buffers()[2], np.int32, count=size // 4)

    def _encode_chunk(self, chunk: str) -> bytes:
        numbers = self._numbers
        parts = []
        for token in split_tokens(chunk.replace(_KEPT_SPACE, " ")):
            key = compute_key(token)
            parts.append(BREAK if key == LINE_END else numbers.setdefault(key, len(numbers)))
        coded = self._chunks[chunk] = array("i", parts).tobytes()
        return coded
