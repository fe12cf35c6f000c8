"""Measure classifying long texts, on one thread, and write its table in docs/results.md.

Each finished run is kept in outputs/long_documents, and a restart goes on from there. LASA_DATA_DIR holds the data.
Arguments such as `late.42` name the runs to make, which are otherwise all.
"""

import lzma
import os
import random
import re
import sys
from contextlib import nullcontext
from functools import cache, partial
from pathlib import Path
from unittest.mock import patch

import torch

from lasa_hf.core.windows_lasa import WINDOW_LENGTH
from lasa_hf.data import load_data
from lasa_hf.train.likeness import Extent, Likeness
from lasa_hf.workflows import TrainedModel

from .entities.corpora import Row
from .pages import Summary, fill_page, markdown_table, seed_runs, spread
from .review import accuracy, draw, intents, trained
from .store import SEEDS, Result, Store

LABELS, ROWS_A_LABEL, SCORED, UNRELATED_WORDS = 8, 6, 48, 600
# An article's topic is the one that its first sentence matches. That sentence is then left out.
TOPICS = {
    "computing": r"programming language|software|operating system|computer|protocol",
    "music": r"\b(band|composer|musician|singer)\b",
    "geography": r"\bis (a|an|the) [\w ]{0,20}(city|town|island|river)\b",
    "biology": r"\b(genus|species|organisms?|cells?|plants?|animals?)\b",
    "politics": r"\b(politician|statesman|president|prime minister|political party)\b",
}
SCORED_A_TOPIC, HELD_OUT_A_TOPIC = 20, 2
# The title, the training rows a topic, the words of the article and those before it.
ARTICLES = {
    "plain": ("40 articles of 400 words", 8, 400, 0),
    "buried": ("80 articles of 200 words, each after 600 unrelated words", 16, 200, UNRELATED_WORDS),
}


def wikipedia_parts() -> list[Path]:
    return sorted(Path(os.environ["LASA_DATA_DIR"], "text", "enwiki-2015-first-articles").glob("*.xz"))


@cache
def openings() -> list[str]:
    """Of Wikipedia's articles. Most end in the middle of a sentence."""
    with lzma.open(wikipedia_parts()[0], "rt", encoding="utf-8") as file:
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


@cache
def topical() -> tuple[dict[str, list[list[str]]], list[str]]:
    """The words of each topic's articles, and the other articles' sentences. Settings were chosen on later parts."""
    articles: dict[str, list[list[str]]] = {topic: [] for topic in TOPICS}
    others: list[str] = []
    for part in wikipedia_parts()[:2]:
        for page in lzma.decompress(part.read_bytes()).decode().split("\n\n"):
            first, *rest = re.split(r"(?<=[a-z]{2}[.!?]) (?=[A-Z])", " ".join(page[:6000].partition("\n")[2].split()))
            topics = [topic for topic, pattern in TOPICS.items() if re.search(pattern, first, re.IGNORECASE)]
            if not topics:
                others += [sentence for sentence in rest[:-1] if 8 <= len(sentence.split()) <= 40]
            elif len(topics) == 1 and len(words := " ".join(rest).split()) >= 400:
                articles[topics[0]].append(words)
    return articles, others


def article_splits(kind: str, seed: int) -> tuple[list[Row], list[Row], list[Row]]:
    """Rows to score, to calibrate and to train. No sentence is used twice."""
    (_, count, length, before), (articles, others), generator = ARTICLES[kind], topical(), random.Random(seed)
    unrelated, rows = iter(generator.sample(others, len(others))), []
    drawn = [generator.sample(each, SCORED_A_TOPIC + HELD_OUT_A_TOPIC + count) for each in articles.values()]
    for one_of_each in zip(*drawn, strict=True):
        for topic, article in zip(articles, one_of_each, strict=True):
            words: list[str] = []
            while len(words) < before:
                words += next(unrelated).split()
            rows.append({"text": " ".join(words + article[:length]), "label": topic})
    scored, training = SCORED_A_TOPIC * len(TOPICS), count * len(TOPICS)
    return rows[:scored], rows[scored:-training], rows[-training:]


def article_topics(kind: str, every_window: bool, seed: int, folder: Path) -> Result:
    test, held_out, rows = article_splits(kind, seed)
    with patch.object(Likeness, "extent", return_value=Extent.WHOLE) if every_window else nullcontext():
        return {"accuracy": accuracy(trained(load_data(rows, validation=held_out), folder, seed), test)}


def articles_table(summary: Summary) -> str:
    rows = []
    for kind, (title, *_) in ARTICLES.items():
        runs = (seed_runs(summary, name) for name in (kind, f"{kind}-every-window"))
        rows.append([title, *(spread([run["accuracy"] for run in each]) if each else "–" for each in runs)])
    return markdown_table(["Trained on", "Accuracy", "If every window trains"], rows)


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
    jobs = {"late": partial(late_topics), "buried-every-window": partial(article_topics, "buried", True)}
    jobs |= {kind: partial(article_topics, kind, False) for kind in ARTICLES}
    for name in sys.argv[1:] or [f"{job}.{seed}" for seed in SEEDS for job in jobs]:
        job, seed = name.split(".")
        store.run_once(name, partial(jobs[job], int(seed)))
    fill_page("long_documents", {"late": table, "articles": articles_table}, store.update_summary())
