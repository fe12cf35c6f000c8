"""Cutting documents into contiguous segments, on disk."""

import random
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from datasets import Dataset
from transformers import PreTrainedTokenizerFast

from .vocabulary import Vocabulary

# A document's number, and a part of its text: a line, or some of a long one.
Passage = tuple[int, str]

_SCHEMA = pa.schema([("input_ids", pa.list_(pa.int32())), ("document", pa.int64())])
_BATCH_CHARACTERS = 1 << 19
_HELD_OUT_SHARE = 0.05
_MOST_HELD_OUT = 500


def _batches(passages: Iterable[Passage]) -> Iterator[list[Passage]]:
    batch, size = [], 0
    for passage in passages:
        batch.append(passage)
        size += len(passage[1]) + 1
        if size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


class _Cutter:
    """Fills each segment up to `room` pieces, and ends it between two words or with its document."""

    def __init__(self, tokenizer: PreTrainedTokenizerFast, room: int):
        self._tokenizer, self._vocabulary, self._room = tokenizer, Vocabulary(tokenizer), room
        self._document = -1
        self._open: list[int] = []

    def add(self, passages: list[Passage]) -> Iterator[tuple[int, list[int]]]:
        earlier = [self._document, *(document for document, _ in passages)]
        # Byte-level BPE would otherwise join a passage's first word to the word before it.
        texts = [
            " " * (document == before) + text for (document, text), before in zip(passages, earlier, strict=False)
        ]
        encoded = self._tokenizer(texts, add_special_tokens=False, verbose=False)["input_ids"]
        for (document, _), ids in zip(passages, encoded, strict=True):
            if document != self._document:
                yield from self.close()
                self._document = document
            self._open += ids
            start = 0
            while len(self._open) - start > self._room:
                word_starts = self._vocabulary.word_starts(np.array(self._open[start : start + self._room + 1]))
                stop = start + (int(word_starts.nonzero()[0][-1]) or self._room)
                yield document, self._open[start:stop]
                start = stop
            del self._open[:start]

    def close(self) -> Iterator[tuple[int, list[int]]]:
        if self._open:
            yield self._document, self._open
        self._open = []


def write_segments(
    passages: Iterable[Passage], tokenizer: PreTrainedTokenizerFast, max_length: int, path: Path
) -> int:
    """Write an Arrow file of `input_ids` with their special tokens, and `document`. Return the number of segments."""
    framed = tokenizer(tokenizer.mask_token)["input_ids"]
    middle = framed.index(tokenizer.mask_token_id)
    opening, closing = framed[:middle], framed[middle + 1 :]
    cutter = _Cutter(tokenizer, max_length - len(opening) - len(closing))
    with pa.OSFile(str(path), "wb") as file, pa.ipc.new_stream(file, _SCHEMA) as writer:

        def write(segments: Iterable[tuple[int, list[int]]]) -> int:
            rows = [{"input_ids": [*opening, *ids, *closing], "document": document} for document, ids in segments]
            if rows:
                writer.write_batch(pa.RecordBatch.from_pylist(rows, _SCHEMA))
            return len(rows)

        return sum(write(cutter.add(batch)) for batch in _batches(passages)) + write(cutter.close())


def segment_lengths(segments: Dataset) -> np.ndarray:
    batches = segments.with_format("arrow").iter(10_000)
    return np.concatenate([pc.list_value_length(batch["input_ids"]).to_numpy() for batch in batches])


def split_segments(segments: Dataset, seed: int) -> tuple[Dataset, Dataset]:
    """Hold out a twentieth, up to 500 segments: whole documents, or the corpus's end if they are too long for that."""
    wanted = min(max(1, round(len(segments) * _HELD_OUT_SHARE)), _MOST_HELD_OUT)
    _, document, sizes = np.unique(segments.data["document"].to_numpy(), return_inverse=True, return_counts=True)
    short = np.flatnonzero(sizes <= wanted)
    chosen = short[random.Random(seed).sample(range(len(short)), min(wanted, len(short)))]
    held_out = np.isin(document, chosen[: np.searchsorted(sizes[chosen].cumsum(), wanted) + 1])
    lengths = segment_lengths(segments)
    # In pieces, because the only short documents may be headings.
    if 2 * lengths[held_out].sum() < wanted * lengths.mean():
        held_out = np.arange(len(segments)) >= len(segments) - wanted
    inputs = segments.select_columns("input_ids")
    train, held = (inputs.select(np.flatnonzero(rows), keep_in_memory=True) for rows in (~held_out, held_out))
    return train, held
