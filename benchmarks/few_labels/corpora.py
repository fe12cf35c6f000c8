"""The rows that every model gets, in the plain form."""

import csv
import random
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..entities.corpora import Row, read

EMOTIONS = ("admiration", "gratitude", "amusement", "approval", "disapproval", "annoyance")
"""GoEmotions' six commonest among the rows with one label, without "neutral"."""


class Corpus(NamedTuple):
    """`training` gives the rows for a seed, and `scored` those that the figures are for."""

    title: str
    training: Callable[[int], list[Row]]
    scored: Callable[[], list[Row]]
    out_of_scope: Callable[[], list[Row]] | None = None
    pool: Callable[[], list[Row]] | None = None


def shots(rows: list[Row], count: int, seed: int) -> list[Row]:
    by_label = defaultdict(list)
    for row in rows:
        by_label[row["label"]].append(row)
    generator = random.Random(seed)
    return [row for _, members in sorted(by_label.items()) for row in generator.sample(members, count)]


def sst2(split: str) -> list[Row]:
    labels = ("negative", "positive")
    return [{"text": row["sentence"].strip(), "label": labels[row["label"]]} for row in read("glue/sst2", split)]


def emotions(split: str) -> list[Row]:
    rows = (row for row in read("goemotions", split) if len(row["labels"]) == 1)
    return [{"text": row["text"].strip(), "label": row["labels"][0]} for row in rows if row["labels"][0] in EMOTIONS]


def reviews() -> list[Row]:
    with (Path(__file__).parents[2] / "examples" / "reviews.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def skewed(rows: list[Row], most: int = 100, ratio: int = 20) -> list[Row]:
    """The labels, in random order, get from `most` rows down to a `ratio`-th of that."""
    generator, labels = random.Random(0), sorted({row["label"] for row in rows})
    generator.shuffle(labels)
    rows, sizes = generator.sample(rows, len(rows)), np.geomspace(most, most / ratio, len(labels)).round().astype(int)
    sized = zip(labels, sizes, strict=True)
    return [row for label, size in sized for row in [row for row in rows if row["label"] == label][:size]]


def half_foreign(rows: list[Row], each: int = 1500) -> list[Row]:
    """Beside CLINC150's requests, some of which are about banking too."""
    return [row for part in (rows, read("clinc150", "train")) for row in random.Random(0).sample(part, each)]


def _intents(title: str, folder: str, split: str) -> Corpus:
    """The published few-shot rows are the same for each seed."""
    out_of_scope = partial(read, folder, "oos_test") if folder == "clinc150" else None
    return Corpus(
        title,
        lambda _: read(folder, split),
        partial(read, folder, "test"),
        out_of_scope,
        partial(read, folder, "train"),
    )


CORPORA = {
    "banking77-5": _intents("Banking77, 5 a label", "banking77", "train_5"),
    "banking77-10": _intents("Banking77, 10 a label", "banking77", "train_10"),
    "clinc150-5": _intents("CLINC150, 5 a label", "clinc150", "train_5"),
    "clinc150-10": _intents("CLINC150, 10 a label", "clinc150", "train_10"),
    "sst2-16": Corpus(
        "SST-2, 16 a label",
        lambda seed: shots(sst2("train"), 16, seed),
        partial(sst2, "validation"),
        pool=partial(sst2, "train"),
    ),
    "emotions-16": Corpus(
        "Six emotions, 16 a label",
        lambda seed: shots(emotions("train"), 16, seed),
        partial(emotions, "test"),
        pool=partial(emotions, "train"),
    ),
    "reviews": Corpus(
        "The sample reviews",
        lambda _: [row for number, row in enumerate(reviews()) if number % 4],
        lambda: reviews()[::4],
        lambda: random.Random(0).sample(read("clinc150", "test"), 1000),
    ),
    "goemotions-400": Corpus(
        "GoEmotions, 400 rows",
        lambda seed: random.Random(seed).sample(read("goemotions", "train"), 400),
        partial(read, "goemotions", "test"),
        pool=partial(read, "goemotions", "train"),
    ),
}
