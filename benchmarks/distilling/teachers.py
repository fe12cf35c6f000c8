"""The teachers, and the texts that they label."""

import json
import random
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from lasa_hf.predict.backends.torch import TorchBackend
from lasa_hf.teach.soft_labels import sample_texts, soft_labelled
from lasa_hf.workflows import export, train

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


def _intents(title: str, folder: str) -> Corpus:
    return Corpus(title, *(partial(read, folder, split) for split in ("train_5", "train", "test")))


def _some_of_sst2() -> list[Row]:
    return random.Random(0).sample(sst2("train"), 15_000)


CORPORA = {
    "banking77": _intents("Banking77", "banking77"),
    "clinc150": _intents("CLINC150", "clinc150"),
    "sst2": Corpus("SST-2", _some_of_sst2, partial(sst2, "train"), partial(sst2, "validation")),
}


def teacher_of(name: str, part: str = "model") -> Path:
    return STORE.runs / f"{name}.teacher" / part


def teacher(name: str, folder: Path, **options: Any) -> Result:
    began = time.process_time()
    train(CORPORA[name].labelled(), ENCODER, folder / "model", estimate=False, bf16=False, device="cpu", **options)
    seconds = time.process_time() - began
    export(folder / "model", folder / "int8", int8=True)
    return {"cpu_seconds": round(seconds, 1)}


def teachers_pass(name: str, folder: Path) -> Result:
    """Once for all students."""
    backend = TorchBackend.load(teacher_of(name), device="cpu")
    began = time.process_time()
    rows = soft_labelled(backend, sample_texts(backend, (row["text"] for row in CORPORA[name].pool()), 42))
    seconds = time.process_time() - began
    (folder / "rows.json").write_text(json.dumps(rows.to_list()))
    return {"texts": len(rows), "cpu_seconds": round(seconds, 1)}


def taught_rows(name: str) -> list[Row]:
    return json.loads((STORE.runs / f"{name}.pass" / "rows.json").read_bytes())
