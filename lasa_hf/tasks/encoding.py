"""From examples to the model's inputs."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from datasets import Dataset, concatenate_datasets
from tokenizers import Encoding
from transformers import BatchEncoding, PreTrainedTokenizerFast

from ..core.errors_lasa import LaSAError
from ..data.examples import TEXT_KEYS, names_in
from ..tables.options import CLASSES, MULTI_LABEL, REGRESSION, TAGGING, Schema
from .tags import continuation, marks_entities

IGNORED = -100

Inputs = dict[str, Any]

_BATCH_ROWS = 1000


class Window(NamedTuple):
    """A part of text number `row`. Windows overlap, and each piece is `owned` where it has the most context."""

    row: int
    inputs: Inputs
    encoding: Encoding
    owned: list[int]


def input_rows(tokenizer: PreTrainedTokenizerFast, encoded: BatchEncoding) -> list[Inputs]:
    names = [name for name in tokenizer.model_input_names if name in encoded]
    return [dict(zip(names, row, strict=True)) for row in zip(*(encoded[name] for name in names), strict=True)]


def shortened_pair(tokenizer: PreTrainedTokenizerFast, pair: tuple[str, ...]) -> tuple[str, ...]:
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


def encode_texts(tokenizer: PreTrainedTokenizerFast, columns: Sequence[list[str]]) -> tuple[list[Inputs], int]:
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


def encode_windows(tokenizer: PreTrainedTokenizerFast, texts: list[str] | list[list[str]]) -> list[Window]:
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


def _tagged_windows(
    tokenizer: PreTrainedTokenizerFast, batch: dict[str, list], ids: dict[str, int], every_piece: bool
) -> list[Inputs]:
    entities = marks_entities(ids)
    rows = []
    previous = None
    for window in encode_windows(tokenizer, batch["text"]):
        labels = [IGNORED] * len(window.inputs["input_ids"])
        words, tags = window.encoding.word_ids, batch["label"][window.row]
        for position in window.owned:
            word = words[position]
            if (window.row, word) != previous:
                labels[position] = ids[tags[word]]
            elif every_piece:
                labels[position] = ids[continuation(tags[word]) if entities else tags[word]]
            previous = window.row, word
        # The loss of a batch without a label is undefined.
        if window.owned:
            rows.append(window.inputs | {"labels": labels})
    return rows


def encode_examples(
    tokenizer: PreTrainedTokenizerFast,
    examples: Dataset,
    schema: Schema,
    scale: tuple[float, float] = (0.0, 1.0),
    every_piece: bool = True,
) -> tuple[Dataset, int]:
    """What the Trainer takes, and the number of rows that were cut.

    Args:
        scale: The mean and deviation by which to standardise regression targets.
        every_piece: Whether to tag each piece of a word, or its first alone. Running text is split at other places
            than the training words were, so a tagger has to know that the "S" of "U.S." goes on with the entity.
    """
    ids = {name: number for number, name in enumerate(schema.labels)}
    targets: dict[str, Callable[[Any], Any]] = {
        CLASSES: ids.get,
        MULTI_LABEL: lambda names: [float(name in names) for name in schema.labels],
        REGRESSION: lambda value: (value - scale[0]) / scale[1],
    }
    parts, truncated = [], 0
    for batch in examples.iter(_BATCH_ROWS):
        if schema.task in (CLASSES, TAGGING):
            # Held-out data can have labels that the model has no output for.
            usable = [row for row, value in enumerate(batch["label"]) if ids.keys() >= set(names_in(value))]
            batch = {key: [column[row] for row in usable] for key, column in batch.items()}
        if not batch["label"]:
            continue
        if schema.task == TAGGING:
            rows = _tagged_windows(tokenizer, batch, ids, every_piece)
        else:
            rows, cut = encode_texts(tokenizer, [batch[key] for key in TEXT_KEYS if key in batch])
            rows = [
                row | {"labels": targets[schema.task](value)} for row, value in zip(rows, batch["label"], strict=True)
            ]
            truncated += cut
        if rows:
            parts.append(Dataset.from_list(rows))
    if not parts:
        raise LaSAError("No row has both a text that the tokenizer can read and a label known from training.")
    return concatenate_datasets(parts), truncated
