"""From texts to the model's inputs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias

from tokenizers import Encoding

if TYPE_CHECKING:
    from torch import Tensor
    from transformers import BatchEncoding, PreTrainedTokenizerFast

IGNORED = -100

Inputs = dict[str, Any]
Tokenizer: TypeAlias = "PreTrainedTokenizerFast"


class Model(Protocol):
    """A trained model as a task sees it. `truncated` counts the rows that were cut so far."""

    tokenizer: Tokenizer
    truncated: int

    def logits(self, rows: Sequence[Inputs]) -> list["Tensor"]: ...


class Window(NamedTuple):
    """A part of text number `row`. Windows overlap, and each piece is `owned` where it has the most context."""

    row: int
    inputs: Inputs
    encoding: Encoding
    owned: list[int]


def joined(text: str | list[str]) -> str:
    """Offsets into a list of words count a space between them."""
    return text if isinstance(text, str) else " ".join(text)


def input_rows(tokenizer: Tokenizer, encoded: "BatchEncoding") -> list[Inputs]:
    names = [name for name in tokenizer.model_input_names if name in encoded]
    return [dict(zip(names, row, strict=True)) for row in zip(*(encoded[name] for name in names), strict=True)]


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
    if len(columns) == 2:
        pairs = [shortened_pair(tokenizer, pair) for pair in zip(*columns, strict=True)]
        columns = [list(column) for column in zip(*pairs, strict=True)]
    rows = input_rows(tokenizer, tokenizer(*columns, truncation=True, max_length=limit))
    full = [index for index, row in enumerate(rows) if len(row["input_ids"]) == limit]
    if not full:
        return rows, 0
    longer = tokenizer(
        *([column[index] for index in full] for column in columns), truncation=True, max_length=limit + 1
    )
    return rows, sum(len(ids) > limit for ids in longer["input_ids"])


def encode_windows(tokenizer: Tokenizer, texts: list[str] | list[list[str]]) -> list[Window]:
    """Encode whole texts, or lists of words, in as many windows as each needs."""
    margin = (tokenizer.model_max_length - tokenizer.num_special_tokens_to_add()) // 8
    pre_split = not isinstance(texts[0], str)
    encoded = tokenizer(
        [text or [""] for text in texts] if pre_split else texts,
        is_split_into_words=pre_split,
        truncation=True,
        max_length=tokenizer.model_max_length,
        stride=2 * margin,
        return_overflowing_tokens=True,
    )
    owners = [-1, *encoded["overflow_to_sample_mapping"], -1]
    windows = []
    for index, (inputs, encoding) in enumerate(zip(input_rows(tokenizer, encoded), encoded.encodings, strict=True)):
        before, row, after = owners[index : index + 3]
        pieces = [position for position, side in enumerate(encoding.sequence_ids) if side is not None]
        owned = pieces[margin * (before == row) : len(pieces) - margin * (after == row)]
        windows.append(Window(row, inputs, encoding, owned))
    return windows
