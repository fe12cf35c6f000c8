"""Figures from probabilities, the same for every model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.metrics import f1_score, matthews_corrcoef

from lasa_hf.tasks.labelling import calibration_error

from ..entities.corpora import Row


def figures(rows: Sequence[Row], labels: Sequence[str], scores: Any) -> dict[str, Any]:
    """`scores` has a row for each of `rows`, and a column for each of `labels`."""
    measure = _label_sets if "labels" in rows[0] else _classes
    return {name: round(float(value), 4) for name, value in measure(rows, labels, np.asarray(scores)).items()}


def _classes(rows: Sequence[Row], labels: Sequence[str], scores: np.ndarray) -> dict[str, float]:
    true, predicted = np.array([row["label"] for row in rows]), np.array(labels)[scores.argmax(1)]
    right = true == predicted
    error = calibration_error(scores.max(1), right)
    return {"accuracy": right.mean(), "mcc": matthews_corrcoef(true, predicted), "ece": error}


def _label_sets(rows: Sequence[Row], labels: Sequence[str], scores: np.ndarray) -> dict[str, float]:
    """A label that training never saw counts as missed."""
    names = [*labels, *sorted({name for row in rows for name in row["labels"]} - set(labels))]
    true = [[name in row["labels"] for name in names] for row in rows]
    predicted = np.pad(scores > 0.5, ((0, 0), (0, len(names) - len(labels))))
    return {f"{kind}_f1": f1_score(true, predicted, average=kind, zero_division=0) for kind in ("micro", "macro")}
