"""Learning entities, for which a new head has much more to learn than the encoder."""

import math
from dataclasses import replace
from typing import Any

from transformers import PreTrainedModel

from ..plan import LEAST_EPOCHS, Plan
from ..recipe import Recipe, move_to_own_group
from .standard import encoder_rate

_BATCH_SIZE = 8
_LEAST_STEPS = 200
_HEAD_RATE = 3e-3
# A rate that the user sets very low slows the head too.
_MOST_HEAD_FACTOR = 150


class EntityRecipe(Recipe):
    name = "entities"

    def schedule(self, rows: int, hidden_size: int) -> dict[str, Any]:
        batch_size = self.options.batch_size or _BATCH_SIZE
        return {
            "num_train_epochs": max(LEAST_EPOCHS, math.ceil(_LEAST_STEPS / math.ceil(rows / batch_size))),
            "learning_rate": round(3 * encoder_rate(hidden_size), 6),
            "warmup_steps": 0.1,
            "weight_decay": 0.0,
            "batch_size": batch_size,
        }

    def group_parameters(self, trainer: Any, model: PreTrainedModel) -> None:
        rate = trainer.args.learning_rate
        # A tagger's convolution is large, and does worse on few rows at the head's rate than at the encoder's.
        named = trainer.model.named_parameters()
        head = (weight for name, weight in named if "classifier." in name and "within_spans" not in name)
        move_to_own_group(trainer.create_optimizer(), head, max(rate, min(_HEAD_RATE, _MOST_HEAD_FACTOR * rate)))


def propose(plan: Plan, config: Any) -> Plan | None:
    suits = plan.data.kind.marks_entities and plan.options.recipe != "standard"
    return replace(plan, recipe=EntityRecipe, reason="entities") if suits else None
