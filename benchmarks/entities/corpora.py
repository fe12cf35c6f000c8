"""The rows that every model gets, as words with tags and as text with offsets."""

import gzip
import json
import os
import random
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

from seqeval.metrics.sequence_labeling import get_entities

Row = dict[str, Any]

SCORED_ROWS = 1500
DOCUMENT_WORDS = 960


class Corpus(NamedTuple):
    """Flat entities, of which `rows` sentences are learned."""

    title: str
    folder: str
    rows: int

    def training(self, seed: int) -> list[Row]:
        return _sample(read(self.folder, "train"), self.rows, seed)

    def every_training_row(self) -> list[Row]:
        return _sample(rows := read(self.folder, "train"), len(rows), seed=0)

    def held_out(self, split: str, rows: int = SCORED_ROWS) -> list[Row]:
        return _sample(read(self.folder, split), rows, seed=0)


CORPORA = {
    "bc5cdr-200": Corpus("BC5CDR", "bc5cdr", 200),
    "conll-200": Corpus("CoNLL-2003", "conll2003", 200),
    "music": Corpus("CrossNER music", "crossner-music", 100),
    "conll-2000": Corpus("CoNLL-2003", "conll2003", 2000),
}


def read(folder: str, split: str) -> list[Row]:
    with gzip.open(Path(os.environ["LASA_DATA_DIR"], folder, f"{split}.jsonl.gz")) as file:
        return [json.loads(line) for line in file]


def _sample(rows: Sequence[Row], count: int, seed: int) -> list[Row]:
    """In the file's order."""
    chosen = (rows[number] for number in sorted(random.Random(seed).sample(range(len(rows)), min(count, len(rows)))))
    return [{"tokens": row["tokens"], "tags": row.get("tags") or row["ner_tags"]} for row in chosen]


def with_offsets(rows: Sequence[Row]) -> list[Row]:
    return list(map(_with_offsets, rows))


def _with_offsets(row: Row) -> Row:
    starts = list(accumulate((len(word) + 1 for word in row["tokens"]), initial=0))
    entities = [
        {"start": starts[first], "end": starts[last + 1] - 1, "label": label}
        for label, first, last in get_entities(row["tags"])
    ]
    return {"text": " ".join(row["tokens"]), "entities": entities}


def documents(rows: Sequence[Row]) -> Iterator[Row]:
    """Tagged sentences, joined until they reach `DOCUMENT_WORDS`."""
    words, tags = [], []
    for number, row in enumerate(rows, start=1):
        words += row["tokens"]
        tags += row["tags"]
        if len(words) >= DOCUMENT_WORDS or number == len(rows):
            yield {"tokens": words, "tags": tags}
            words, tags = [], []
