"""Which weights train under any recipe: all, the head's alone, or the head's and a LoRA adapter's."""

import os
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from transformers import PreTrainedModel

from ..common.extras import require
from ..common.messages import logger
from ..core.configuration_lasa import LORA_TARGETS
from ..core.errors_lasa import LaSAError
from ..core.table_lasa import TableConfig
from ..predict.adapters import record_base
from ..tasks import Task
from .options import Options
from .stand_ins import StateCache, frozen_encoder, skipping_padding
from .start import Start

# A head or an adapter starts from nothing, so it takes larger steps than a pre-trained encoder bears.
_FROM_NOTHING = {"learning_rate": 5e-4}


class Tuning:
    """All weights. `schedule` is what it changes of a recipe's, and `settings` what the report says of it."""

    def __init__(self) -> None:
        self.schedule: dict[str, Any] = {}
        self.settings: dict[str, Any] = {}

    def prepare(self, model: PreTrainedModel, task: Task, start: Start) -> PreTrainedModel:
        """The model as the Trainer takes it."""
        return model

    def running(self, model: PreTrainedModel, start: Start) -> AbstractContextManager[Any]:
        """What is in place while the model trains, and gone when it is saved."""
        return skipping_padding(model) if start.plain else nullcontext()

    def shared_seconds(self) -> float:
        """The time spent so far on work that all runs share, and that none should be charged for."""
        return 0.0


class Frozen(Tuning):
    """The encoder reads each text once, for all runs of a plan."""

    def __init__(self, options: Options):
        if options.lora_rank is not None:
            raise LaSAError("LoRA trains an adapter inside the encoder, so it does not go with `freeze_encoder`.")
        for name in ("neftune_noise_alpha", "gradient_checkpointing", "activation_checkpointing"):
            if options.arguments.get(name):
                raise LaSAError(f"`{name}` acts on the encoder, so it does not go with `freeze_encoder`.")
        self.schedule, self.settings = _FROM_NOTHING, {"freeze_encoder": True}
        self._caches: dict[str, StateCache] = {}

    def running(self, model: PreTrainedModel, start: Start) -> AbstractContextManager[Any]:
        if (name := os.fspath(start.model)) not in self._caches:
            self._caches[name] = StateCache(model)
        return frozen_encoder(model, self._caches[name])

    def shared_seconds(self) -> float:
        return sum(cache.seconds for cache in self._caches.values())


class Lora(Tuning):
    def __init__(self, rank: int):
        require("peft", "LoRA", "peft")
        self.schedule, self.settings, self._rank = _FROM_NOTHING, {"lora_rank": rank}, int(rank)

    def prepare(self, model: PreTrainedModel, task: Task, start: Start) -> PreTrainedModel:
        from peft import LoraConfig, get_peft_model

        rank, width = self._rank, model.config.hidden_size
        if isinstance(model.config.get_text_config(), TableConfig):
            raise LaSAError(f"{start.model} has no attention for LoRA to adapt. Train it without `lora_rank`.")
        if rank > width:
            raise LaSAError(f"`lora_rank` has to be at most this encoder's width, {width}, not {rank}.")
        record_base(model, start.model, start.revision)
        config = LoraConfig(task_type=task.peft_task, r=rank, lora_alpha=2 * rank, lora_dropout=0.1)
        if start.plain:
            config.target_modules, config.modules_to_save = set(LORA_TARGETS), ["pooler"]  # A pooler counts as head.
        adapted = get_peft_model(model, config)
        logger.info("LoRA and the head have {:,} of {:,} weights.".format(*adapted.get_nb_trainable_parameters()))
        return adapted


def choose_tuning(options: Options) -> Tuning:
    if options.freeze_encoder:
        return Frozen(options)
    return Tuning() if options.lora_rank is None else Lora(options.lora_rank)
