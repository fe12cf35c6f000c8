"""What `lasa distill` makes, and how fast it is."""

import csv
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import fmean
from typing import Any
from unittest.mock import patch

from transformers import Trainer  # noqa: F401 (so that no run is charged for the import)

from lasa_hf.data.rows import make_rows
from lasa_hf.workflows import distill, export, load

from ..store import SEEDS, Result
from . import STORE
from .rivals import RIVALS
from .teachers import CORPORA, accuracy, taught, teacher_of

_ROUNDS, _FOR_THE_TEACHER, _FOR_THE_FALLBACK, _FILE_ROWS = 4, 400, 1500, 1_000_000


def student(name: str, seed: int, folder: Path) -> Result:
    """On the teacher's saved labels, so that the time is without its pass."""
    corpus, rows, began = CORPORA[name], make_rows(taught(name)), time.process_time()
    with patch("lasa_hf.workflows.distilling.soft_labelled", return_value=rows):
        report = distill(teacher_of(name), corpus.texts(), folder / "model", seed=seed, device="cpu")
    result = {"cpu_seconds": round(time.process_time() - began, 1), "bytes": report["bytes"]}
    scored, model = corpus.scored(), load(folder / "model")
    scores, found = model.evaluate(scored), model.predict([row["text"] for row in scored])
    unsure = [row["score"] < report["fallback"]["below"] for row in found]
    both = zip(found, taught(name, "answers"), unsure, strict=True)
    return result | {
        "accuracy": round(scores["metrics"]["accuracy"], 4),
        "calibration_error": round(scores["calibration_error"], 4),
        "fallback_share": round(fmean(unsure), 4),
        "fallback_accuracy": accuracy(
            (other if is_unsure else row["label"] for row, other, is_unsure in both), scored
        ),
    }


def speed(name: str, folder: Path) -> Result:
    """Texts a CPU-second: in the first pass after loading, and in the next. Each is the best of the rounds."""
    corpus, model, teacher = (
        CORPORA[name],
        STORE.runs / f"{name}.student.{SEEDS[0]}" / "model",
        teacher_of(name, "int8"),
    )
    scored = [row["text"] for row in corpus.scored()]
    texts = list(dict.fromkeys(scored + corpus.texts()))
    export(model, folder / "fp32")
    export(model, folder / "int8", int8=True)
    arms: dict[str, tuple[Callable[[], Any], list[str]]] = {
        "teacher": (lambda: load(teacher, threads=1).predict, _spread(scored, _FOR_THE_TEACHER)),
        "student": (lambda: load(folder / "fp32", threads=1).predict, texts),
        "student-int8": (lambda: load(folder / "int8", threads=1).predict, texts),
        "fallback": (
            lambda: load(folder / "fp32", fallback=teacher, threads=1).predict,
            _spread(scored, _FOR_THE_FALLBACK),
        ),
    }
    for kind, (*_, load_rival) in RIVALS.items():
        arms[kind] = (partial(load_rival, STORE.runs / f"{name}.{kind}"), texts)
    rates = {arm: [0, 0] for arm in arms}
    for _ in range(_ROUNDS):
        for arm, (loader, given) in arms.items():
            predict = loader()
            for number in range(2):
                began = time.process_time()
                predict(given)
                rates[arm][number] = max(rates[arm][number], round(len(given) / (time.process_time() - began)))
    return rates


def _spread(texts: list[str], count: int) -> list[str]:
    """The files are sorted by label."""
    return [texts[at * len(texts) // count] for at in range(count)] if count < len(texts) else texts


def large_file(name: str, folder: Path) -> Result:
    """The whole command, from a CSV file that repeats the pool to JSON Lines."""
    with open(folder / "texts.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("id", "text"), *enumerate(islice(cycle(CORPORA[name].texts()), _FILE_ROWS))])
    model, before = STORE.runs / f"{name}.speed" / "fp32", resource.getrusage(resource.RUSAGE_CHILDREN)
    command = ["predict", model, folder / "texts.csv", "--output", folder / "labelled.jsonl"]
    subprocess.run([sys.executable, "-m", "lasa_cli", *map(str, command)], check=True)
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])
    for written in folder.iterdir():
        written.unlink()
    return {"rows": _FILE_ROWS, "a_second": round(_FILE_ROWS / seconds)}
