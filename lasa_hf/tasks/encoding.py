"""From texts to the model's inputs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from ..core.windows_lasa import Window, input_rows, window_batches

if TYPE_CHECKING:
    from torch import Tensor
    from transformers import PreTrainedTokenizerFast

IGNORED = -100
# A tokenizer encodes all of a text before it truncates, at hundreds of bytes for each character.
MOST_CHARACTERS = 1 << 18

Inputs = dict[str, Any]
Tokenizer: TypeAlias = "PreTrainedTokenizerFast"


class Model(Protocol):
    """A model as a task sees it. `losses` counts what could not be encoded so far, such as `truncated_rows`."""

    tokenizer: Tokenizer
    losses: Counter[str]

    @property
    def config(self) -> Any: ...

    def logits(self, rows: Sequence[Inputs]) -> list["Tensor"]: ...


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
    if not full:
        return rows, len(cut)
    longer = tokenizer(
        *([column[index] for index in full] for column in columns), truncation=True, max_length=limit + 1
    )
    return rows, len(cut | {index for index, ids in zip(full, longer["input_ids"], strict=True) if len(ids) > limit})


def read_windows(model: Model, texts: Sequence[Any]) -> Iterator[tuple[Window, "Tensor"]]:
    """Each window of whole texts with its logits."""
    for windows in window_batches(model.tokenizer, texts):
        yield from zip(windows, model.logits([window.inputs for window in windows]), strict=True)
