"""The teachers, and the texts that they label."""

import json
import random
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from lasa_hf.predict.backends.torch import TorchBackend
from lasa_hf.teach.soft_labels import sample_texts, soft_labelled
from lasa_hf.workflows import export, load, train

from ..entities.corpora import Row, read
from ..few_labels.corpora import sst2
from ..few_labels.jobs import ENCODER
from ..store import Result
from . import STORE


class Corpus(NamedTuple):
    """A teacher learns from the `labelled` rows. The students get the texts of the `pool`, without their labels."""

    title: str
    labelled: Callable[[], list[Row]]
    pool: Callable[[], list[Row]]
    scored: Callable[[], list[Row]]
    teacher_has_pool: bool = False

    def texts(self) -> list[str]:
        return [row["text"] for row in self.pool()]


def _intents(title: str, folder: str) -> Corpus:
    labelled, pool, scored = (partial(read, folder, split) for split in ("train_5", "train", "test"))
    return Corpus(title, labelled, pool, scored, teacher_has_pool=True)


def _some_of_sst2(count: int, seed: int) -> Callable[[], list[Row]]:
    return lambda: random.Random(seed).sample(sst2("train"), count)


CORPORA = {
    "banking77": _intents("Banking77", "banking77"),
    "clinc150": _intents("CLINC150", "clinc150"),
    "sst2": Corpus("SST-2", _some_of_sst2(15_000, 0), _some_of_sst2(30_000, 1), partial(sst2, "validation")),
}


def accuracy(labels: Iterable[str], rows: list[Row]) -> float:
    return round(fmean(label == row["label"] for label, row in zip(labels, rows, strict=True)), 4)


def teacher_of(name: str, part: str = "model") -> Path:
    return STORE.runs / f"{name}.teacher" / part


def teacher(name: str, folder: Path) -> Result:
    corpus = CORPORA[name]
    options: dict[str, Any] = {"unlabelled": corpus.texts()} if corpus.teacher_has_pool else {"estimate": False}
    train(corpus.labelled(), ENCODER, folder / "model", bf16=False, device="cpu", **options)
    return {"bytes": export(folder / "model", folder / "int8", int8=True)["bytes"]}


def teachers_pass(name: str, folder: Path) -> Result:
    """Once for all students."""
    backend = TorchBackend.load(teacher_of(name), device="cpu")
    began = time.process_time()
    rows = soft_labelled(backend, sample_texts(backend, CORPORA[name].texts(), 42))
    seconds = time.process_time() - began
    (folder / "rows.json").write_text(json.dumps(rows.to_list()))
    scored = CORPORA[name].scored()
    answers = [row["label"] for row in load(teacher_of(name)).predict([row["text"] for row in scored])]
    (folder / "answers.json").write_text(json.dumps(answers))
    return {"texts": len(rows), "cpu_seconds": round(seconds, 1), "accuracy": accuracy(answers, scored)}


def taught(name: str, part: str = "rows") -> list[Any]:
    """The pool's soft-labelled "rows", or the teacher's "answers" for the scored ones."""
    return json.loads((STORE.runs / f"{name}.pass" / f"{part}.json").read_bytes())
