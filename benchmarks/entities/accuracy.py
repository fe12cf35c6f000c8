"""Training on a small encoder, and scoring. An entity counts if its type and both its ends are right."""

import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from lasa_hf.data import load_data
from lasa_hf.workflows import compare, evaluate, predict, train

from ..store import SEEDS, Result
from .corpora import Corpus, Row, read, with_offsets

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
TUNING_ROWS = 500

_FP32_CPU: dict[str, Any] = {"bf16": False, "device": "cpu"}


def scores(metrics: Mapping[str, float]) -> Result:
    return {name: round(metrics[f"entity_{name}"], 4) for name in ("f1", "precision", "recall")}


def uncalibrated(rows: Sequence[Row], seed: int, folder: Path, **options: Any) -> None:
    """The span head for rows with offsets, and the tagger for rows with tags. No held-out row sets the threshold."""
    data = load_data(list(rows), task="tagging" if "tags" in rows[0] else "entities", validation_share="auto")
    train(data, ENCODER, folder, seed=seed, estimate=False, **_FP32_CPU, **options)


def trained(rows: Sequence[Row], held_out: Sequence[Row], seed: int, folder: Path) -> Result:
    began = time.process_time()
    uncalibrated(rows, seed, folder)
    report = evaluate(folder, list(held_out), device="cpu")
    return scores(report["metrics"]) | {"cpu_seconds": round(time.process_time() - began)}


def nested(seed: int, folder: Path) -> Result:
    held_out = read("genia", "validation")
    result = trained(read("genia", "train"), held_out, seed, folder)
    inner = found = 0
    for row, predicted in zip(held_out, predict(folder, [row["text"] for row in held_out]), strict=True):
        wanted = _inner(places(row["entities"]))
        inner += len(wanted)
        found += len(wanted & places(predicted["entities"]))
    return result | {"inner": inner, "inner_recall": round(found / inner, 4)}


def places(entities: Iterable[Row]) -> set[tuple[int, int, str]]:
    return {(entity["start"], entity["end"], entity["label"]) for entity in entities}


def _inner(entities: set[tuple[int, int, str]]) -> set[tuple[int, int, str]]:
    return {a for a in entities if any(b[0] <= a[0] and a[1] <= b[1] and a[:2] != b[:2] for b in entities)}


def span_head(corpus: Corpus, seed: int, folder: Path) -> Result:
    return trained(with_offsets(corpus.training(seed)), with_offsets(corpus.held_out("test")), seed, folder)


def taggers(corpus: Corpus, seed: int, folder: Path) -> Result:
    return _compared(corpus.training(seed), corpus.held_out("test"), folder, seed=seed)


def taggers_at_rate(corpus: Corpus, rate: float, folder: Path) -> Result:
    held_out = corpus.held_out("validation", TUNING_ROWS)
    return _compared(corpus.training(SEEDS[0]), held_out, folder, seed=SEEDS[0], learning_rate=rate)


def _compared(rows: list[Row], held_out: list[Row], folder: Path, **arguments: Any) -> Result:
    data = load_data(rows, validation=held_out)
    stock, ours = compare(data, ENCODER, folder, arms=["plain", "lasa"], seeds=1, **_FP32_CPU, **arguments)["runs"]
    return {"stock": scores(stock["metrics"]), "tagger": scores(ours["metrics"])}
