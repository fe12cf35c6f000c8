"""Tokenizing for a distilled table, which would otherwise wait on its tokenizer for nine tenths of the time."""

import copy
from array import array
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from ...core.backend_lasa import apply_settings

# Among a tokenizer's saved settings: whether it cuts a word alike wherever it stands.
BY_WORDS = "cuts_by_words"

# Stands between the texts of a batch, which are split all at once.
_BREAK = "\0"
_MOST_WORDS, _LONGEST_WORD = 200_000, 40
_MOST_CHARACTERS_A_TOKEN = 16
# Larger batches outgrow the CPU's cache.
_BATCH_PIECES = 4096


def special_ids(backend: Any) -> tuple[list[int], list[int]]:
    """Those that a `tokenizers.Tokenizer` puts before a text, and after it. It is left not to pad or truncate."""
    apply_settings(backend, {})
    row = backend.encode("a")
    start = row.sequence_ids.index(0)
    return row.ids[:start], row.ids[start + row.sequence_ids.count(0) :]


class Words(dict[str, bytes]):
    """The ids of each word met so far, packed."""

    def __init__(self, tokenizer: Any):
        # Its own, so that no other call's settings reach it and no lock is needed.
        self._backend, self._limit = copy.deepcopy(tokenizer.backend_tokenizer), tokenizer.model_max_length
        self._backend.encode_special_tokens = tokenizer.backend_tokenizer.encode_special_tokens
        before, after = special_ids(self._backend)
        self._between = [*after, -1, *before]
        added = (token.content for token in self._backend.get_added_tokens_decoder().values())
        self._spaced = [token for token in added if " " in token]

    @classmethod
    def of(cls, config: Any, tokenizer: Any) -> Self | None:
        """For a student. Trained on, it may have gained terms or a head that reads spans."""
        is_student = getattr(config, "head_type", None) == "mean" and tokenizer.init_kwargs.get(BY_WORDS)
        return cls(tokenizer) if is_student and not config.term_types else None

    def __missing__(self, word: str) -> bytes:
        ids = self._between if word == _BREAK else self._backend.encode(word, add_special_tokens=False).ids
        packed = array("q", ids).tobytes()
        if len(self) >= _MOST_WORDS:
            self.clear()
        if len(word) <= _LONGEST_WORD:
            self[word] = packed
        return packed

    def batches(self, texts: Sequence[str]) -> Iterator[tuple[np.ndarray, dict[str, np.ndarray]]]:
        """The numbers and inputs of texts of like length. Those left out, such as long ones, need the tokenizer."""
        most = _MOST_CHARACTERS_A_TOKEN * self._limit
        texts = [text if len(text) <= most and _BREAK not in text else "" for text in texts]
        for token in self._spaced:
            texts = ["" if token.lower() in text.lower() else text for text in texts]
        words = f" {_BREAK} ".join(["", *texts, ""]).split(" ")
        ids = np.frombuffer(b"".join(map(self.__getitem__, words)), np.int64)
        breaks = np.flatnonzero(ids < 0)
        starts, lengths = breaks + 1, (np.diff(breaks) - 1) * np.fromiter(map(bool, texts), bool)
        order = lengths.argsort()
        order = order[slice(*lengths[order].searchsorted([1, self._limit + 1]))]
        firsts = np.unique(lengths[order].cumsum() // _BATCH_PIECES, return_index=True)[1]
        for members in np.split(order, firsts)[1:]:
            columns = np.arange(lengths[members[-1]])
            mask = (columns < lengths[members, None]).astype(np.int64)
            padded = ids.take(starts[members, None] + columns, mode="clip") * mask
            yield members, {"input_ids": padded, "attention_mask": mask, "span_ids": mask}
