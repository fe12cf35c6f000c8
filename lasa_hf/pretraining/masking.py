"""SpanBERT's span masking, as a collator."""

import os
import random
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from transformers import PreTrainedTokenizerFast

from ..core.dictionary_lasa import PhraseDictionary
from ..core.errors_lasa import LaSAError
from ..core.files_lasa import StrPath
from ..phrases import english_dictionary
from ..phrases.dictionary import to_dictionary
from .spans import SpanChoice
from .vocabulary import Vocabulary

IGNORED = -100
MASKINGS = ("geometric", "phrases")

_MASK_SHARE, _RANDOM_SHARE = 0.8, 0.1

Examples = Sequence[Mapping[str, Any] | Sequence[int]]


class DataCollatorForSpanMasking:
    """Pads tokenized examples and masks spans of whole words, for any masked language model.

    Each span as a whole becomes mask tokens (80%), becomes pieces drawn from the batch (10%) or stays (10%). Special
    tokens and padding are never masked. A batch has `input_ids`, `attention_mask`, `labels`, and `token_type_ids` if
    the examples have them.

    Args:
        tokenizer: The fast tokenizer that made the examples.
        mlm_probability: The share of pieces to mask.
        masking: `"geometric"` draws each span's length in words. `"phrases"` masks the dictionary's phrases.
        geometric_p: The chance that a geometric span ends after each word.
        max_span_words: The most words in a geometric span.
        dictionary: For `"phrases"`. By default a `LaSATokenizer`'s own, or else the English one.
        pad_to_multiple_of: As for the stock collators.
        return_tensors: `"pt"` or `"np"`.
        seed: Makes the masks repeatable. Without it, and in a loader's workers, they follow torch's seed, which the
            Trainer sets. Either way, they differ between epochs, workers and processes.

    Example:
        >>> collator = DataCollatorForSpanMasking(tokenizer)
        >>> masked_lm(**collator([tokenizer("She moved to New York.")])).loss
    """

    def __init__(
        self,
        tokenizer: PreTrainedTokenizerFast,
        mlm_probability: float = 0.15,
        *,
        masking: str = "geometric",
        geometric_p: float = 0.2,
        max_span_words: int = 10,
        dictionary: PhraseDictionary | StrPath | None = None,
        pad_to_multiple_of: int | None = None,
        return_tensors: str = "pt",
        seed: int | None = None,
    ):
        if tokenizer.mask_token_id is None or tokenizer.pad_token_id is None:
            raise LaSAError("Span masking needs a tokenizer with a mask token and a padding token.")
        if masking not in MASKINGS:
            raise LaSAError(f"`masking` has to be one of {MASKINGS}, not {masking!r}.")
        if dictionary is not None and masking != "phrases":
            raise LaSAError('A dictionary is used only with masking="phrases".')
        if not 0 < mlm_probability <= 0.5:
            raise LaSAError(f"Spans never touch, so mask a share above 0 and up to 0.5, not {mlm_probability}.")
        if not 0 < geometric_p <= 1 or max_span_words < 1:
            raise LaSAError("`geometric_p` has to be above 0 and up to 1, and `max_span_words` at least 1.")
        if return_tensors not in ("pt", "np"):
            raise LaSAError(f'`return_tensors` has to be "pt" or "np", not {return_tensors!r}.')
        self.tokenizer = tokenizer
        self.return_tensors = return_tensors
        self.mlm_probability = mlm_probability
        self._geometric = geometric_p, max_span_words
        self._dictionary = None
        if masking == "phrases":
            dictionary = getattr(tokenizer, "dictionary", None) if dictionary is None else dictionary
            self._dictionary = english_dictionary() if dictionary is None else to_dictionary(dictionary)
        self._multiple = pad_to_multiple_of or 1
        self._seed = seed
        self._batches = 0
        self._vocabulary = Vocabulary(tokenizer)

    def __call__(self, examples: Examples) -> dict[str, Any]:
        rows = [row if isinstance(row, Mapping) else {"input_ids": row} for row in examples]
        if not rows or "input_ids" not in rows[0]:
            raise LaSAError("Span masking takes tokenized examples, each with its `input_ids`.")
        ids = self._pad([row["input_ids"] for row in rows], self.tokenizer.pad_token_id)
        if ids.size and not 0 <= ids.min() <= ids.max() < len(self._vocabulary.is_special):
            raise LaSAError("The examples hold ids that this tokenizer lacks. Pass the tokenizer that made them.")
        batch = {"attention_mask": self._pad([row.get("attention_mask", _ones(row)) for row in rows], 0)}
        if "token_type_ids" in rows[0]:
            batch["token_type_ids"] = self._pad([row["token_type_ids"] for row in rows], 0)
        maskable = (batch["attention_mask"] != 0) & ~self._vocabulary.is_special[ids]
        if "special_tokens_mask" in rows[0]:
            maskable &= self._pad([row["special_tokens_mask"] for row in rows], 1) == 0
        batch["input_ids"], batch["labels"] = self._mask(ids, maskable, self._generator(ids))
        return batch if self.return_tensors == "np" else {name: torch.from_numpy(rows) for name, rows in batch.items()}

    def _pad(self, rows: list[Any], filler: int) -> np.ndarray:
        width = max(map(len, rows))
        padded = np.full((len(rows), width + -width % self._multiple), filler, np.int64)
        on_left = self.tokenizer.padding_side == "left"
        for target, row in zip(padded, rows, strict=True):
            start = len(target) - len(row) if on_left else 0
            target[start : start + len(row)] = np.asarray(row)
        return padded

    def _generator(self, ids: np.ndarray) -> random.Random:
        rank = os.environ.get("RANK", "0")
        if self._seed is None:
            return random.Random(f"{rank} {torch.randint(1 << 62, ()).item()}")
        # Each epoch's workers get a fresh copy of this object, so only the loader's own seed tells epochs apart.
        worker = torch.utils.data.get_worker_info()
        self._batches += 1
        return random.Random(f"{rank} {self._seed} {worker and worker.seed} {self._batches}")

    def _mask(self, ids: np.ndarray, maskable: np.ndarray, generator: random.Random) -> tuple[np.ndarray, np.ndarray]:
        masked, labels = ids.copy(), np.full_like(ids, IGNORED)
        pieces = ids[maskable]  # They stand in for the corpus's unigram distribution.
        for row, (row_ids, allowed) in enumerate(zip(ids, maskable, strict=True)):
            for start, stop in self._choose(row_ids, allowed, generator):
                labels[row, start:stop] = row_ids[start:stop]
                draw = generator.random()
                if draw < _MASK_SHARE:
                    masked[row, start:stop] = self.tokenizer.mask_token_id
                elif draw < _MASK_SHARE + _RANDOM_SHARE:
                    masked[row, start:stop] = pieces[generator.choices(range(len(pieces)), k=stop - start)]
        return masked, labels

    def _choose(self, ids: np.ndarray, maskable: np.ndarray, generator: random.Random) -> list[tuple[int, int]]:
        if not maskable.any():
            return []
        # Padding is left out, or most starts would fall on it.
        first, last = maskable.nonzero()[0][[0, -1]].tolist()
        ids, choice = ids[first : last + 1], SpanChoice(maskable[first : last + 1], self.mlm_probability, generator)
        word_starts = self._vocabulary.word_starts(ids)
        if self._dictionary is None:
            choice.add_geometric(word_starts, *self._geometric)
        else:
            choice.add_phrases(self._vocabulary.span_starts(ids, word_starts, self._dictionary), word_starts)
        return [(first + start, first + stop) for start, stop in choice.spans]


def _ones(row: Mapping[str, Any]) -> np.ndarray:
    return np.ones(len(row["input_ids"]), np.int64)
