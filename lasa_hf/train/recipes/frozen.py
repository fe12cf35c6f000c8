"""Training the head alone, on an encoder that reads each text once."""

import os
from contextlib import AbstractContextManager
from typing import Any

from transformers import PreTrainedModel

from ...core.errors_lasa import LaSAError
from ...tasks import Task
from ..options import Options
from ..stand_ins import StateCache, frozen_encoder
from ..start import Start
from .base import Recipe


class Frozen(Recipe):
    LEARNING_RATE = 5e-4

    def __init__(self, task: Task, options: Options):
        super().__init__(task, options)
        if options.lora_rank is not None:
            raise LaSAError("LoRA trains an adapter inside the encoder, so it does not go with `freeze_encoder`.")
        for name in ("neftune_noise_alpha", "gradient_checkpointing", "activation_checkpointing"):
            if options.arguments.get(name):
                raise LaSAError(f"`{name}` acts on the encoder, so it does not go with `freeze_encoder`.")
        self._caches: dict[str, StateCache] = {}

    @staticmethod
    def applies(task: Task, options: Options) -> bool:
        return options.freeze_encoder

    def defaults(self, rows: int, hidden_size: int) -> dict[str, Any]:
        return {"learning_rate": self.LEARNING_RATE}

    def settings(self) -> dict[str, Any]:
        return {"freeze_encoder": True}

    def running(self, model: PreTrainedModel, start: Start) -> AbstractContextManager[Any]:
        if (name := os.fspath(start.model)) not in self._caches:
            self._caches[name] = StateCache(model)
        return frozen_encoder(model, self._caches[name])

    def shared_seconds(self) -> float:
        return sum(cache.seconds for cache in self._caches.values())
