"""Models that learned from sentences, on the same sentences as running text."""

import re
import time
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

from lasa_hf.workflows import predict

from ..speed.timing import in_fresh_process
from ..store import Result
from .accuracy import places, trained
from .corpora import CORPORA, Row, documents, with_offsets

CORPUS = CORPORA["bc5cdr-200"]
SIZES = (100_000, 300_000, 1_000_000)

_LINE = re.compile(r"(.{1,72}) ")


def tagger(seed: int, folder: Path) -> Result:
    """A comparison keeps no model, so this trains the tagger again."""
    return trained(CORPUS.training(seed), CORPUS.held_out("validation", 50), seed, folder)


def layouts(model: Path, split: str) -> Result:
    rows = CORPUS.held_out(split)
    joined = with_offsets(list(documents(rows)))
    wrapped = [row | {"text": _LINE.sub("\\1\n", row["text"])} for row in joined]
    texts = {"sentences": with_offsets(rows), "joined": joined, "wrapped": wrapped}
    return {name: _scored(model, rows) for name, rows in texts.items()}


def _scored(model: Path, rows: Sequence[Row]) -> Result:
    hits = wanted = 0
    surfaces = []
    for row, result in zip(rows, predict(model, [row["text"] for row in rows], device="cpu"), strict=True):
        hits += len(places(row["entities"]) & places(result["entities"]))
        wanted += len(row["entities"])
        surfaces += [entity["text"] for entity in result["entities"]]
    return {
        "f1": round(2 * hits / (wanted + len(surfaces)), 4),
        "recall": round(hits / wanted, 4),
        "fragments": sum(map(_is_fragment, surfaces)),
    }


def _is_fragment(surface: str) -> bool:
    return not any(map(str.isalnum, surface)) or any(surface.count(a) != surface.count(b) for a, b in ("()", "[]"))


def cost(model: Path, size: int) -> Result:
    result, gigabytes = in_fresh_process(_predict_document, model, size)
    return result | {"peak_megabytes": round(1000 * gigabytes)}


def _predict_document(model: Path, size: int) -> Result:
    words = cycle(word for row in CORPUS.held_out("test") for word in row["tokens"])
    text = " ".join(next(words) for _ in range(size // 2))[:size]
    results = predict(model, [text], device="cpu")
    began = time.process_time()
    found = len(next(results)["entities"])
    return {"entities": found, "cpu_seconds": round(time.process_time() - began, 1)}
