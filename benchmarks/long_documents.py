"""Measure classifying long texts, on one thread, and write its table in docs/results.md.

Each finished run is kept in outputs/long_documents, and a restart goes on from there. LASA_DATA_DIR holds the data.
"""

import lzma
import os
import random
from functools import cache, partial
from pathlib import Path

import torch

from lasa_hf.core.windows_lasa import WINDOW_LENGTH
from lasa_hf.data import load_data
from lasa_hf.workflows import TrainedModel

from .entities.corpora import Row
from .pages import Summary, fill_page, markdown_table, seed_runs, spread
from .review import accuracy, draw, intents, trained
from .store import SEEDS, Result, Store

LABELS, ROWS_A_LABEL, SCORED, UNRELATED_WORDS = 8, 6, 48, 600


@cache
def openings() -> list[str]:
    """Of Wikipedia's articles. Most end in the middle of a sentence."""
    part = min(Path(os.environ["LASA_DATA_DIR"], "text", "enwiki-2015-first-articles").glob("*.xz"))
    with lzma.open(part, "rt", encoding="utf-8") as file:
        articles = [article.split() for article in file.read(6_000_000).split("\n\n")]
    return [" ".join(words[:UNRELATED_WORDS]) for words in articles if len(words) > UNRELATED_WORDS]


def buried(rows: list[Row], unrelated: list[str]) -> list[Row]:
    return [row | {"text": f"{opening} {row['text']}"} for row, opening in zip(rows, unrelated, strict=True)]


def cutting(model: TrainedModel) -> TrainedModel:
    del model.tokenizer.init_kwargs[WINDOW_LENGTH]
    return model


def late_topics(seed: int, folder: Path) -> Result:
    labels, rows, others = draw(seed, LABELS, ROWS_A_LABEL)
    generator = random.Random(seed)
    test, unrelated = (
        generator.sample(intents("test", labels), SCORED),
        generator.sample(openings(), len(rows) + SCORED),
    )
    documents = buried(test, unrelated[:SCORED])
    held_out = others[:SCORED]  # These only calibrate, in place of a cross-validation that would train thrice more.
    on_short = trained(load_data(rows, validation=held_out), folder / "short", seed)
    on_long = trained(load_data(buried(rows, unrelated[SCORED:]), validation=held_out), folder / "long", seed)
    return {
        "alone": accuracy(on_short, test),
        "short": accuracy(on_short, documents),
        "long": accuracy(on_long, documents),
        "cut": accuracy(cutting(on_short), documents),
    }


def table(summary: Summary) -> str:
    cases = {
        "alone": ("Questions", "The question alone"),
        "cut": ("Questions", "The document, cut at 256 pieces"),
        "short": ("Questions", "The document, in windows"),
        "long": ("Such documents", "The document, in windows"),
    }
    runs = seed_runs(summary, "late")
    rows = [[*words, spread([run[name] for run in runs])] for name, words in cases.items()]
    return markdown_table(["Trained on", "Reads", "Accuracy"], rows)


if __name__ == "__main__":
    torch.set_num_threads(1)
    store = Store("long_documents")
    for seed in SEEDS:
        store.run_once(f"late.{seed}", partial(late_topics, seed))
    fill_page("long_documents", {"late": table}, store.update_summary())
