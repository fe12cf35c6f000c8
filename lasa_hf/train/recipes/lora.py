"""Training LoRA layers in a frozen encoder, and the whole head."""

from typing import Any

from transformers import PreTrainedModel

from ...common.extras import require
from ...common.messages import logger
from ...core.configuration_lasa import LORA_TARGETS
from ...core.errors_lasa import LaSAError
from ...predict.adapters import record_base
from ...tasks import Task
from ..options import Options
from ..start import Start
from .base import Recipe


class Lora(Recipe):
    def __init__(self, task: Task, options: Options):
        super().__init__(task, options)
        require("peft", "LoRA", "peft")

    @staticmethod
    def applies(task: Task, options: Options) -> bool:
        return options.lora_rank is not None

    def defaults(self, rows: int, hidden_size: int) -> dict[str, Any]:
        # An adapter starts from nothing, so it takes larger steps than a pre-trained encoder bears.
        return {"learning_rate": 5e-4}

    def settings(self) -> dict[str, Any]:
        return {"lora_rank": self.options.lora_rank}

    def prepare(self, model: PreTrainedModel, start: Start) -> PreTrainedModel:
        from peft import LoraConfig, get_peft_model

        rank, width = int(self.options.lora_rank or 0), model.config.hidden_size
        if rank > width:
            raise LaSAError(f"`lora_rank` has to be at most this encoder's width, {width}, not {rank}.")
        record_base(model, start.model, start.revision)
        config = LoraConfig(task_type=self.task.peft_task, r=rank, lora_alpha=2 * rank, lora_dropout=0.1)
        if start.plain:
            config.target_modules, config.modules_to_save = set(LORA_TARGETS), ["pooler"]  # A pooler counts as head.
        adapted = get_peft_model(model, config)
        logger.info("LoRA and the head have {:,} of {:,} weights.".format(*adapted.get_nb_trainable_parameters()))
        return adapted
