"""Finding words and phrases in token ids, whatever the kind of vocabulary."""

from itertools import accumulate

import numpy as np
import regex
from transformers import PreTrainedTokenizerFast

from ..core.dictionary_lasa import PhraseDictionary
from ..core.segmenters_lasa import span_ends

# Punctuation, symbols, Han and kana are words by themselves. U+FFFD is a part of a character, in byte-level BPE.
_ALONE = r"[[\p{P}\p{S}\p{Han}\p{Hiragana}\p{Katakana}]--[\ufffd]]"
_OPENS_WORD = regex.compile(rf"\s|{_ALONE}", regex.VERSION1)
_CLOSES_WORD = regex.compile(rf"{_ALONE}\Z", regex.VERSION1)


class Vocabulary:
    """What each piece reads as in running text. Rows are arrays of ids, so they need no offsets."""

    def __init__(self, tokenizer: PreTrainedTokenizerFast):
        if not getattr(tokenizer, "is_fast", False):
            raise ValueError(f"Span masking needs a fast tokenizer, and {type(tokenizer).__name__} is none.")
        backend, size = tokenizer.backend_tokenizer, max(tokenizer.get_vocab().values()) + 1
        # Decoders drop the space before the first piece, so each piece is decoded after another.
        first = tokenizer.all_special_ids[0]
        skipped = len(backend.decode([first], skip_special_tokens=False))
        decoded = backend.decode_batch([[first, number] for number in range(size)], skip_special_tokens=False)
        self._texts = [text[skipped:] for text in decoded]
        self.is_special = np.isin(np.arange(size), tokenizer.all_special_ids)
        self._opens = np.array([bool(_OPENS_WORD.match(text)) for text in self._texts]) | self.is_special
        self._closes = np.array([bool(_CLOSES_WORD.search(text)) for text in self._texts]) | self.is_special

    def word_starts(self, ids: np.ndarray) -> np.ndarray:
        """Whether each piece begins a word."""
        return self._opens[ids] | np.append(True, self._closes[ids[:-1]])[: len(ids)]

    def span_starts(self, ids: np.ndarray, dictionary: PhraseDictionary) -> np.ndarray:
        """Whether each piece begins a dictionary phrase, or a word outside any."""
        texts = [" ; " if self.is_special[number] else self._texts[number] for number in ids.tolist()]
        offsets = list(accumulate(map(len, texts), initial=0))[:-1]
        span = np.searchsorted(span_ends("".join(texts), dictionary), offsets, side="right")
        return (np.diff(span, prepend=-1) != 0) & self.word_starts(ids)
