"""How sharply, how fast and how long a head on the mean vector trains.

Many labels lie close together: they need sharp logits, and an encoder that keeps its geometry. With few, sharp logits
are right at once and leave the encoder nothing to learn from.
"""

import math
from typing import Any

from ....tasks import Task
from ..standard import encoder_rate

# From here on, fine-tuning refines the encoder's geometry more than it changes it.
MANY_LABELS = 20

_BATCH_SIZE = 16
_EPOCHS = 5
_LEAST_STEPS = 40
_MANY_ROWS = 2000
_MULTI_LABEL_SHARPNESS = 8.0
_ROWS_A_NAME, _MOST_NAME_COPIES = 5, 3
# Of a row of unit length.
_HEAD_STEP = 2e-3


def sharpness(task: Task) -> float:
    """What a cosine is multiplied by to give a logit, in training."""
    return 3 * math.log(max(2, len(task.labels))) if task.has_one_class else _MULTI_LABEL_SHARPNESS


def name_copies(task: Task, rows: int) -> int:
    """How often each label's name is an example. Of few classes, the names say best what tells the rows apart."""
    if not task.has_one_class or len(task.labels) >= MANY_LABELS:
        return 1
    return min(max(1, rows // (_ROWS_A_NAME * len(task.labels))), _MOST_NAME_COPIES)


def schedule(task: Task, rows: int, hidden_size: int, batch_size: int | None = None) -> dict[str, Any]:
    """Fields of `TrainingArguments`, and `batch_size` over all devices."""
    epochs, usual = (_EPOCHS, _BATCH_SIZE) if rows < _MANY_ROWS else (3, 2 * _BATCH_SIZE)
    batch_size = batch_size or usual
    return {
        "num_train_epochs": max(epochs, math.ceil(_LEAST_STEPS / math.ceil(rows / batch_size))),
        "learning_rate": float(f"{encoder_rate(hidden_size) * min(1.5, 8 / sharpness(task)):.2g}"),
        "warmup_steps": 0.1,
        "weight_decay": 0.0,
        "batch_size": batch_size,
    }


def output_rate(task: Task, hidden_size: int, rate: float) -> float:
    """The output layer's. An encoder's `rate` that is set low slows it too."""
    usual = schedule(task, 1, hidden_size)["learning_rate"]
    return max(rate, min(1, rate / usual) * _HEAD_STEP * sharpness(task) / math.sqrt(hidden_size))
