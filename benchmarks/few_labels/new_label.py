"""Adding an eleventh label to a model of ten of CLINC150's."""

import random
from pathlib import Path

import numpy as np

from lasa_hf.workflows import train

from ..entities.corpora import Row, read
from ..store import Result
from .corpora import shots
from .runs import FP32_CPU, predicted

OLD_LABELS = 10
SHOTS = 4


def added(encoder: str, seed: int, folder: Path, split: str = "test") -> Result:
    """The first model has ten rows a label. The later ones get four of each label, or of the new one."""
    pool = read("clinc150", "train_10")
    new, *old = random.Random(seed).sample(sorted({row["label"] for row in pool}), OLD_LABELS + 1)
    pool = [row for row in pool if row["label"] in (new, *old)]
    rows = [row for row in read("clinc150", split) if row["label"] in (new, *old)]
    first = folder / "first"
    train([row for row in pool if row["label"] != new], encoder, first, seed=seed, **FP32_CPU)
    few = shots(pool, SHOTS, seed)
    for name, data in (("each", few), ("alone", [row for row in few if row["label"] == new])):
        train(data, first, folder / name, seed=seed, **FP32_CPU)
    return {name: _accuracies(folder / name, rows, new) for name in ("first", "each", "alone")}


def _accuracies(model: Path, rows: list[Row], new: str) -> Result:
    labels, scores, _ = predicted(model, rows)
    true = np.array([row["label"] for row in rows])
    right = np.array(labels)[scores.argmax(1)] == true
    return {"old": round(float(right[true != new].mean()), 4), "new": round(float(right[true == new].mean()), 4)}
