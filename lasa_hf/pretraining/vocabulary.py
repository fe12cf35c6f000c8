"""Finding words and phrases in token ids, whatever the kind of vocabulary."""

import numpy as np
import regex
from transformers import PreTrainedTokenizerFast

from ..core.dictionary_lasa import PhraseDictionary
from ..core.errors_lasa import LaSAError
from ..core.segmenters_lasa import span_ends

# Punctuation, symbols, Han and kana are words by themselves. U+FFFD is a part of a character, in byte-level BPE.
_ALONE = r"[[\p{P}\p{S}\p{Han}\p{Hiragana}\p{Katakana}]--[\ufffd]]"
_OPENS_WORD = regex.compile(rf"\s|{_ALONE}", regex.VERSION1)
_CLOSES_WORD = regex.compile(rf"{_ALONE}\Z", regex.VERSION1)


class Vocabulary:
    """What each piece reads as in running text. Rows are arrays of ids, so they need no offsets."""

    def __init__(self, tokenizer: PreTrainedTokenizerFast):
        if not getattr(tokenizer, "is_fast", False):
            raise LaSAError(f"Span masking needs a fast tokenizer, and {type(tokenizer).__name__} is none.")
        backend, size = tokenizer.backend_tokenizer, max(tokenizer.get_vocab().values()) + 1
        # Decoders drop the space before the first piece, so each piece is decoded after another.
        first = tokenizer.all_special_ids[0]
        skipped = len(backend.decode([first], skip_special_tokens=False))
        decoded = backend.decode_batch([[first, number] for number in range(size)], skip_special_tokens=False)
        self.is_special = np.isin(np.arange(size), tokenizer.all_special_ids)
        # As punctuation, a special token ends any phrase.
        self._texts = [
            " ; " if special else text[skipped:] for text, special in zip(decoded, self.is_special, strict=True)
        ]
        self._lengths = np.array(list(map(len, self._texts)))
        self._opens = np.array([bool(_OPENS_WORD.match(text)) for text in self._texts])
        self._closes = np.array([bool(_CLOSES_WORD.search(text)) for text in self._texts]) | self.is_special

    def word_starts(self, ids: np.ndarray) -> np.ndarray:
        """Whether each piece begins a word."""
        return self._opens[ids] | np.append(True, self._closes[ids[:-1]])[: len(ids)]

    def span_starts(self, ids: np.ndarray, word_starts: np.ndarray, dictionary: PhraseDictionary) -> np.ndarray:
        """Whether each piece begins a dictionary phrase, or a word outside any."""
        text, lengths = "".join(map(self._texts.__getitem__, ids.tolist())), self._lengths[ids]
        span = np.array(span_ends(text, dictionary)).searchsorted(lengths.cumsum() - lengths, side="right")
        starts = word_starts.copy()
        starts[1:] &= span[1:] != span[:-1]
        return starts
