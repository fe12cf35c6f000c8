"""How a classifier reads a text of any length. Every way to predict goes through this, so that all agree."""

from collections.abc import Callable, Iterator, Sequence
from itertools import compress, islice
from typing import Any

import numpy as np

from .windows_lasa import halves, input_rows, merge_windows, placed_windows, window_length

# A tokenizer encodes all of a text before it truncates, at hundreds of bytes for each character.
MOST_CHARACTERS = 1 << 18
_WINDOWS_AT_ONCE = 512

Inputs = dict[str, Any]
# From encoded rows to the logits of each.
Run = Callable[[list[Inputs]], Sequence[np.ndarray]]


def shortened_pair(tokenizer: Any, pair: tuple[str, ...]) -> tuple[str, ...]:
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


def encode_and_mark(tokenizer: Any, columns: Sequence[list[str]]) -> tuple[list[Inputs], list[bool]]:
    """Texts or pairs at up to the tokenizer's `model_max_length`, and whether each was cut."""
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


def takes_windows(tokenizer: Any, texts: Sequence[str]) -> bool:
    """Whether this text or pair, if it is too long, is read in windows. Otherwise it is cut."""
    return len(texts) == 1 and window_length(tokenizer) is not None and not texts[0].isspace()


def placed_fitting_windows(tokenizer: Any, text: str, length: int) -> Iterator[tuple[int, str, Inputs]]:
    """All of a text, in windows of about `length` characters that each fit the model, with where each starts."""

    def fitting(placed: list[tuple[int, str]]) -> Iterator[tuple[int, str, Inputs]]:
        encoded = encode_and_mark(tokenizer, [[window for _, window in placed]])
        for (start, window), row, is_cut in zip(placed, *encoded, strict=True):
            if is_cut and len(window) > 1:
                first, second = halves(window)
                yield from fitting([(start, first), (start + len(first), second)])
            else:
                yield start, window, row

    windows = placed_windows(text, length)
    while batch := list(islice(windows, _WINDOWS_AT_ONCE)):
        yield from fitting(batch)


def fitting_windows(tokenizer: Any, text: str, length: int) -> Iterator[tuple[str, Inputs]]:
    return ((window, row) for _, window, row in placed_fitting_windows(tokenizer, text, length))


def windowed_logits(tokenizer: Any, texts: Sequence[str], run: Run, problem_type: str | None) -> list[np.ndarray]:
    """Each text's logits, from those of its windows. The windows of several texts share batches."""
    length = window_length(tokenizer) or 0
    windows = ((at, row) for at, text in enumerate(texts) for _, row in fitting_windows(tokenizer, text, length))
    found: list[list[np.ndarray]] = [[] for _ in texts]
    while batch := list(islice(windows, _WINDOWS_AT_ONCE)):
        for (at, _), logits in zip(batch, run([row for _, row in batch]), strict=True):
            found[at].append(logits)
    return [merge_windows(np.stack(each), problem_type) for each in found]


def whole_logits(
    tokenizer: Any, columns: Sequence[list[str]], run: Run, problem_type: str | None
) -> tuple[list[np.ndarray], list[bool]]:
    """The logits of texts or pairs, and whether each was cut because it could not be read in windows."""
    rows, are_long = encode_and_mark(tokenizer, columns)
    windowed = [
        takes_windows(tokenizer, texts) and is_long for is_long, *texts in zip(are_long, *columns, strict=True)
    ]
    short = iter(run([row for row, in_windows in zip(rows, windowed, strict=True) if not in_windows]))
    long = iter(windowed_logits(tokenizer, list(compress(columns[0], windowed)), run, problem_type))
    are_cut = [is_long and not in_windows for is_long, in_windows in zip(are_long, windowed, strict=True)]
    return [next(long if in_windows else short) for in_windows in windowed], are_cut
