"""Learning entities, for which a new head has much more to learn than the encoder."""

import math
import re
from dataclasses import replace
from typing import Any

from transformers import PreTrainedModel

from ..plan import Plan
from ..recipe import Recipe, move_to_own_group
from .standard import encoder_rate

_BATCH_SIZE = 8
_LEAST_EPOCHS = 3
_LEAST_STEPS = 200
_HEAD_RATE = 3e-3
# A rate that the user sets very low slows the head too.
_MOST_HEAD_FACTOR = 150
# A wider encoder on fewer rows takes about a third of the time with its lower half frozen and half the batch.
_SMALL_WIDTH, _FEW_ROWS, _VERY_FEW_ROWS = 512, 3000, 1000
_LAYER = re.compile(r"\.layers?\.(\d+)\.")


class EntityRecipe(Recipe):
    name = "entities"

    def schedule(self, rows: int, hidden_size: int) -> dict[str, Any]:
        is_light = self.trained_share(rows, hidden_size) < 1
        batch_size = self.options.batch_size or _BATCH_SIZE // (2 if is_light and rows < _VERY_FEW_ROWS else 1)
        return {
            "num_train_epochs": max(_LEAST_EPOCHS, math.ceil(_LEAST_STEPS / math.ceil(rows / batch_size))),
            "learning_rate": round((4 if is_light else 3) * encoder_rate(hidden_size), 6),
            "warmup_steps": 0.1,
            "weight_decay": 0.0,
            "batch_size": batch_size,
        }

    def trained_share(self, rows: int, hidden_size: int) -> float:
        tunes_encoder = self.options.lora_rank is None and not self.options.freeze_encoder
        return 0.5 if tunes_encoder and hidden_size > _SMALL_WIDTH and rows < _FEW_ROWS else 1.0

    def group_parameters(self, trainer: Any, model: PreTrainedModel) -> None:
        if frozen := 1 - self.trained_share(len(trainer.train_dataset), model.config.hidden_size):
            for name, weight in model.named_parameters():
                layer = _LAYER.search(name)
                if ".embeddings." in name or (layer and int(layer[1]) < frozen * model.config.num_hidden_layers):
                    weight.requires_grad_(False)
        rate = trainer.args.learning_rate
        # A tagger's convolution is large, and does worse on few rows at the head's rate than at the encoder's.
        named = trainer.model.named_parameters()
        head = (weight for name, weight in named if "classifier." in name and "within_spans" not in name)
        move_to_own_group(trainer.create_optimizer(), head, max(rate, min(_HEAD_RATE, _MOST_HEAD_FACTOR * rate)))


def propose(plan: Plan, config: Any) -> Plan | None:
    suits = plan.data.kind.marks_entities and plan.options.recipe != "standard"
    return replace(plan, recipe=EntityRecipe, reason="entities") if suits else None
