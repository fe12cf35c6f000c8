"""How sharply, how fast and how long a head on the mean vector trains.

Many labels lie close together: they need sharp logits, and an encoder that keeps its geometry. With few, sharp logits
are right at once and leave the encoder nothing to learn from; and it has more to learn, in more and smaller steps.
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
_LEAST_SHARPNESS = 4.0
_FEW_CLASS_STEPS, _FEW_CLASS_RATE = 60, 0.6
# Times the logarithm of the number of classes, the sharpness at which scores are about right on unseen rows.
_CALIBRATED_SHARPNESS = 2.0
# Of a row of unit length.
_HEAD_STEP = 2e-3


def has_few_classes(task: Task) -> bool:
    return task.has_one_class and len(task.labels) < MANY_LABELS


def sharpness(task: Task) -> float:
    """What a cosine is multiplied by to give a logit, in training."""
    return max(_LEAST_SHARPNESS, 3 * math.log(len(task.labels))) if task.has_one_class else _MULTI_LABEL_SHARPNESS


def softening(task: Task) -> float:
    """The usual factor on the trained logits of few classes, where calibration starts from."""
    return _CALIBRATED_SHARPNESS * math.log(max(2, len(task.labels))) / sharpness(task)


def tolerable_rate(task: Task, hidden_size: int) -> float:
    """The highest that the encoder bears at this sharpness."""
    return float(f"{encoder_rate(hidden_size) * min(1.5, 8 / sharpness(task)):.2g}")


def schedule(task: Task, rows: int, hidden_size: int, batch_size: int | None = None) -> dict[str, Any]:
    """Fields of `TrainingArguments`, and `batch_size` over all devices."""
    epochs, usual = (_EPOCHS, _BATCH_SIZE) if rows < _MANY_ROWS else (3, 2 * _BATCH_SIZE)
    batch_size = batch_size or usual
    steps, rate = _LEAST_STEPS, tolerable_rate(task, hidden_size)
    if has_few_classes(task):
        steps, rate = _FEW_CLASS_STEPS, float(f"{_FEW_CLASS_RATE * encoder_rate(hidden_size):.2g}")
    return {
        "num_train_epochs": max(epochs, math.ceil(steps / math.ceil(rows / batch_size))),
        "learning_rate": rate,
        "warmup_steps": 0.1,
        "weight_decay": 0.0,
        "batch_size": batch_size,
    }


def output_rate(task: Task, hidden_size: int, rate: float) -> float:
    """The output layer's. An encoder's `rate` that is set low slows it too."""
    usual = schedule(task, 1, hidden_size)["learning_rate"]
    return max(rate, min(1, rate / usual) * _HEAD_STEP * sharpness(task) / math.sqrt(hidden_size))
