"""Common practice for fine-tuning a whole encoder."""

import math
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from transformers import PreTrainedModel

from ...tasks import Task
from ..few.schedule import encoder_rate
from ..options import Options
from ..stand_ins import skipping_padding
from ..start import Start
from .base import Recipe

REGULARISATION = {"warmup_steps": 0.1, "weight_decay": 0.01}

_FEW_ROWS = 2000
# Few rows get more epochs, to reach this many steps.
_WANTED_STEPS = 200


class Standard(Recipe):
    @staticmethod
    def applies(task: Task, options: Options) -> bool:
        return True

    def defaults(self, rows: int, hidden_size: int) -> dict[str, Any]:
        batch_size = self.options.batch_size or (16 if rows < _FEW_ROWS else 32)
        most_epochs = 10 if self.options.shots is None else _WANTED_STEPS
        return {
            "num_train_epochs": min(max(3, math.ceil(_WANTED_STEPS / math.ceil(rows / batch_size))), most_epochs),
            "learning_rate": encoder_rate(hidden_size),
            **REGULARISATION,
            "batch_size": batch_size,
        }

    def settings(self) -> dict[str, Any]:
        return {} if self.options.shots is None else {"shots": self.options.shots}

    def running(self, model: PreTrainedModel, start: Start) -> AbstractContextManager[Any]:
        return skipping_padding(model) if start.plain and not self.options.freeze_encoder else nullcontext()
