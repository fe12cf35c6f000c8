"""From texts to the model's inputs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import numpy as np

from ..core.windows_lasa import Window, halves, input_rows, text_windows, window_batches

if TYPE_CHECKING:
    import torch
    from transformers import PreTrainedTokenizerFast

IGNORED = -100
# A tokenizer encodes all of a text before it truncates, at hundreds of bytes for each character.
MOST_CHARACTERS = 1 << 18
_WINDOWS_AT_ONCE = 512

Inputs = dict[str, Any]
# Each with the number of the row that it comes from.
Encoded = Iterator[tuple[int, Inputs]]
# By name only, since an export runs the tasks without these libraries.
Tensor: TypeAlias = "torch.Tensor"
Linear: TypeAlias = "torch.nn.Linear"
Logits: TypeAlias = "np.ndarray | Tensor"
Tokenizer: TypeAlias = "PreTrainedTokenizerFast"


class Model(Protocol):
    """A model as a task sees it. `losses` counts what could not be encoded so far, such as `truncated_rows`."""

    tokenizer: Tokenizer
    losses: Counter[str]

    @property
    def config(self) -> Any: ...

    def logits(self, rows: Sequence[Inputs]) -> Sequence[Logits]: ...


def arrays(model: Model, rows: Sequence[Inputs]) -> list[np.ndarray]:
    """Each row's logits, whichever library runs the model."""
    return list(map(np.asarray, model.logits(rows)))


def joined(text: str | list[str]) -> str:
    """Offsets into a list of words count a space between them."""
    return text if isinstance(text, str) else " ".join(text)


def shortened_pair(tokenizer: Tokenizer, pair: tuple[str, ...]) -> tuple[str, ...]:
    """Drop most of what truncation would, because `tokenizers` pairs up every leftover of two long texts."""
    limit = tokenizer.model_max_length
    if min(map(len, pair)) <= 4 * limit:
        return pair
    both = tokenizer(list(pair), add_special_tokens=False, return_offsets_mapping=True, verbose=False)[
        "offset_mapping"
    ]
    texts = []
    for text, offsets in zip(pair, both, strict=True):
        # The longer text has to stay the longer one, since it gets the odd piece.
        kept = limit * (3 if len(offsets) > min(map(len, both)) else 2)
        if len(offsets) > kept:
            text = text[: offsets[kept][0]] if tokenizer.truncation_side == "right" else text[offsets[-kept][0] :]
        texts.append(text)
    return tuple(texts)


def encode_texts(tokenizer: Tokenizer, columns: Sequence[list[str]]) -> tuple[list[Inputs], int]:
    """Encode texts or pairs at up to the tokenizer's `model_max_length`, and count those that were cut."""
    rows, are_cut = encode_and_mark(tokenizer, columns)
    return rows, sum(are_cut)


def encode_and_mark(tokenizer: Tokenizer, columns: Sequence[list[str]]) -> tuple[list[Inputs], list[bool]]:
    limit = tokenizer.model_max_length
    most = max(MOST_CHARACTERS, 16 * limit)
    cut = {index for column in columns for index, text in enumerate(column) if len(text) > most}
    kept = slice(most) if tokenizer.truncation_side == "right" else slice(-most, None)
    columns = [[text[kept] for text in column] for column in columns]
    if len(columns) == 2:
        pairs = [shortened_pair(tokenizer, pair) for pair in zip(*columns, strict=True)]
        columns = [list(column) for column in zip(*pairs, strict=True)]
    rows = input_rows(tokenizer, tokenizer(*columns, truncation=True, max_length=limit))
    full = [index for index, row in enumerate(rows) if len(row["input_ids"]) == limit]
    if full:
        longer = tokenizer(
            *([column[index] for index in full] for column in columns), truncation=True, max_length=limit + 1
        )
        cut |= {index for index, ids in zip(full, longer["input_ids"], strict=True) if len(ids) > limit}
    return rows, [index in cut for index in range(len(rows))]


def fitting_windows(tokenizer: Tokenizer, text: str, length: int) -> Iterator[tuple[str, Inputs]]:
    """All of a text, in windows of about `length` characters that each fit the model."""

    def fitting(windows: list[str]) -> Iterator[tuple[str, Inputs]]:
        for window, row, is_cut in zip(windows, *encode_and_mark(tokenizer, [windows]), strict=True):
            yield from fitting(halves(window)) if is_cut and len(window) > 1 else [(window, row)]

    windows = text_windows(text, length)
    while batch := list(islice(windows, _WINDOWS_AT_ONCE)):
        yield from fitting(batch)


def window_logits(model: Model, texts: Sequence[str], length: int) -> list[list[np.ndarray]]:
    """For each text, the logits of its windows. Those of several texts share batches."""
    windows = ((at, row) for at, text in enumerate(texts) for _, row in fitting_windows(model.tokenizer, text, length))
    found: list[list[np.ndarray]] = [[] for _ in texts]
    while batch := list(islice(windows, _WINDOWS_AT_ONCE)):
        for (at, _), logits in zip(batch, arrays(model, [row for _, row in batch]), strict=True):
            found[at].append(logits)
    return found


def read_windows(model: Model, texts: Sequence[Any]) -> Iterator[tuple[Window, np.ndarray]]:
    """Each window of whole texts with its logits."""
    for windows in window_batches(model.tokenizer, texts):
        yield from zip(windows, arrays(model, [window.inputs for window in windows]), strict=True)
