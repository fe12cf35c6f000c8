"""The plain command on a file of tags: its encoder, its calibration and its estimate."""

import random
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from lasa_hf.core.decoding_lasa import DEFAULT_THRESHOLD, sigmoid
from lasa_hf.data import load_data
from lasa_hf.quality.thresholds import judged, score_thresholds
from lasa_hf.tasks import Entities
from lasa_hf.workflows import distill, evaluate, load, train

from ..store import Result
from ..terms.arms import Arms
from ..terms.lists import sound_list
from . import STORE
from .corpora import CORPORA, Corpus, with_offsets

SETS = {name: CORPORA[name] for name in ("music", "conll-200", "bc5cdr-200")} | {
    "german": Corpus("xSID German slots", "xsid/de", 300)
}

TAUGHT = ("conll-200", "bc5cdr-200")
SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def trained(corpus: Corpus, seed: int, folder: Path, encoder: str | None = None) -> Result:
    """Scored as `evaluate` does. The same reading gives the figures without calibration, at the fixed threshold."""
    began = time.process_time()
    report = train(corpus.training(seed), encoder, folder, seed=seed, bf16=False, device="cpu")
    seconds = round(time.process_time() - began)
    assert report is not None
    model, rows, task = load(folder, device="cpu"), with_offsets(corpus.held_out("test")), Entities()
    texts, own = [row["text"] for row in rows], model.model.config.entity_threshold
    found = [row["entities"] for row in model.predict(texts, threshold=min(own, 0.05))]
    scores, *truth = judged(task, texts, [row["entities"] for row in rows], found)
    scale, shift = model.model.config.entity_calibration
    raw = sigmoid((np.log(scores / (1 - scores)) - shift) / scale)
    return {
        **_figures(own, scores, *truth),
        "fixed": _figures(DEFAULT_THRESHOLD, raw, *truth),
        "estimate": round(report["metrics"]["entity_f1"], 4),
        "encoder": report["settings"]["encoder"],
        "cpu_seconds": seconds,
    }


def _figures(threshold: float, *judgement: Any) -> Result:
    scores = score_thresholds(threshold, *judgement)
    step = next(step for step in scores["by_threshold"] if step["threshold"] == threshold)
    return {name: round(value, 4) for name, value in {**step, "error": scores["calibration_error"]}.items()}


def with_list(seed: int, _: Path) -> Result:
    """The list joins the model that was trained and calibrated without it."""
    corpus, plain = SETS["bc5cdr-200"], f"default-bc5cdr-200.{seed}"
    STORE.run_once(plain, partial(trained, corpus, seed), wait=True)
    data = load_data(with_offsets(corpus.training(seed)), validation=with_offsets(corpus.held_out("test")))
    return Arms(STORE.runs / plain, data).scores(sound_list(corpus, seed))


def student(name: str, seed: int, folder: Path) -> Result:
    """The default model teaches MiniLM, on its own labelled sentences and the text of 3,000 others."""
    corpus, teacher = SETS[name], f"default-{name}.{seed}"
    STORE.run_once(teacher, partial(trained, corpus, seed), wait=True)
    labelled = with_offsets(corpus.training(seed))
    known = {row["text"] for row in labelled}
    texts = dict.fromkeys(row["text"] for row in with_offsets(corpus.every_training_row()) if row["text"] not in known)
    rows = labelled + [{"text": text, "entities": None} for text in random.Random(seed).sample([*texts], 3000)]
    began = time.process_time()
    report = distill(STORE.runs / teacher, rows, folder, student=SMALL_ENCODER, seed=seed, bf16=False, device="cpu")
    seconds = round(time.process_time() - began)
    f1 = evaluate(folder, with_offsets(corpus.held_out("test")), device="cpu")["metrics"]["entity_f1"]
    kept = {key: report[key] for key in ("agreement", "texts_a_second", "teacher_texts_a_second")}
    return {"f1": round(f1, 4), "cpu_seconds": seconds, **kept}


GROUPS: dict[str, Callable[[int, Path], Result]] = {
    **{f"default-{name}": partial(trained, corpus) for name, corpus in SETS.items()},
    "default-bc5cdr-list": with_list,
    **{f"small-{name}": partial(trained, SETS[name], encoder=SMALL_ENCODER) for name in TAUGHT},
    **{f"student-{name}": partial(student, name) for name in TAUGHT},
}
