"""What a list of 700,000 generated terms costs: loading it, and the tokenizer's time with it.

    LASA_DATA_DIR=... python -m benchmarks.term_lists [load] [tokenizer]

The texts are CoNLL-2003's training sentences. The list holds all their entities. Its other terms are one to five
made-up words, of which a third of those in longer terms come from the texts, so that nearly every word begins a term.
"""

import gc
import gzip
import json
import os
import random
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from lasa_hf import TermList
from lasa_hf.core.term_search_lasa import UNIT_READER
from lasa_hf.data.labels.entities import entities_of_tags

from .speed.timing import data_dir, in_fresh_process

TERMS = 700_000
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
ROUNDS = 3
BATCH_ROWS = 1000

_TYPES = ("PER", "ORG", "LOC", "MISC")
_SYLLABLES = [first + second for first in "bcdfghklmnprstvz" for second in ("a", "e", "i", "o", "u", "en", "ol", "é")]


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def read_sentences() -> tuple[list[str], set[tuple[str, str]]]:
    texts, entities = [], set()
    with gzip.open(data_dir() / "conll2003" / "train.jsonl.gz") as file:
        for row in map(json.loads, file):
            texts.append(text := " ".join(row["tokens"]))
            found = entities_of_tags(row["tokens"], row["ner_tags"])
            entities |= {(text[entity["start"] : entity["end"]], entity["label"]) for entity in found}
    return texts, entities


def write_terms(path: Path, texts: list[str], entities: set[tuple[str, str]]) -> None:
    draw = random.Random(0)
    real = sorted({word for text in texts for word in text.split() if word.isalpha()})
    made_up = ["".join(draw.choices(_SYLLABLES, k=draw.randint(3, 4))) for _ in range(TERMS // 2)]
    pairs = dict(sorted(entities))
    while len(pairs) < TERMS + 1000:  # Some differ only in case.
        length = draw.choice((1, 2, 2, 2, 3, 3, 4, 5))
        words = (draw.choice(real if length > 1 and draw.random() < 1 / 3 else made_up) for _ in range(length))
        pairs[" ".join(words).capitalize()] = draw.choice(_TYPES)
    path.write_text("".join(f"{term}\t{kind}\n" for term, kind in pairs.items()), encoding="utf-8")


def _load(path: Path) -> float:
    return cpu_seconds(partial(TermList.load, path))


def loading(*paths: Path) -> None:
    for path in paths:
        seconds, peak = in_fresh_process(_load, path)
        print(f"Loading {path.name}: {seconds:.1f} s, {1000 * peak:.0f} MB at most")


def _each(tokenizer: Any, texts: list[str]) -> None:
    for text in texts:
        tokenizer(text)


def tokenizing(saved: Path, texts: list[str]) -> None:
    """The tokenizers take turns. In its first pass, a list looks up the types of each distinct match."""
    from transformers import AutoTokenizer

    from lasa_hf import LaSATokenizer

    stock = AutoTokenizer.from_pretrained(ENCODER)
    plain = LaSATokenizer.from_encoder_pretrained(ENCODER)
    listed = LaSATokenizer.from_encoder_pretrained(ENCODER, terms=(terms := TermList.load(saved)))
    matches = sum(len(terms.find(text)) for text in texts)
    print(f"{len(terms):,} terms; {len(texts):,} texts with {matches / len(texts):.1f} matches each")
    stock(texts), plain(texts)
    cases: dict[str, tuple[Callable[[Any, list[str]], object], int, int]] = {
        f"Batches of {BATCH_ROWS}": (lambda tokenizer, batch: tokenizer(batch), len(texts), BATCH_ROWS),
        "One text a call": (_each, 2000, 50),
    }
    gc.freeze()  # A full collection over all that torch imports would fall on either at random.
    for name, (encode, rows, turn) in cases.items():
        batches = [texts[start : start + turn] for start in range(0, rows, turn)]
        passes: dict[str, list[list[float]]] = {"first": [], "second": []}
        for _ in range(ROUNDS):
            listed.terms = TermList.load(saved)
            UNIT_READER.clear()  # All lists share it, and it would make a first pass warm.
            for rounds in passes.values():
                arms = (stock, plain, listed)
                times = [[cpu_seconds(partial(encode, each, batch)) for each in arms] for batch in batches]
                rounds.append(list(map(sum, zip(*times, strict=True))))
        without = median(seconds for _, seconds, _ in passes["second"])
        print(f"{name}, {rows:,} texts: {1e6 * without / rows:.0f} µs each without the list")
        for which, rounds in passes.items():
            over_stock, over_plain = (median(times[2] / times[other] for times in rounds) for other in (0, 1))
            print(f"  With it, {which} pass: {over_plain - 1:+.0%}, and {over_stock:.2f}× the encoder's tokenizer")


def main(parts: list[str]) -> None:
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    texts, entities = read_sentences()
    with tempfile.TemporaryDirectory() as folder:
        table, saved = Path(folder, "terms.tsv"), Path(folder, "terms.lasa.gz")
        write_terms(table, texts, entities)
        TermList.load(table).save(saved)
        if "load" in parts:
            loading(table, saved)
        if "tokenizer" in parts:
            tokenizing(saved, texts)


if __name__ == "__main__":
    main(sys.argv[1:] or ["load", "tokenizer"])
