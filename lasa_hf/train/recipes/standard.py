"""Common practice for fine-tuning a whole encoder."""

import math
from dataclasses import replace
from typing import Any

from ...common.messages import counted
from ..plan import Plan
from ..recipe import Recipe

REGULARISATION = {"warmup_steps": 0.1, "weight_decay": 0.01}

_FEW_ROWS = 2000
# Few rows get more epochs, to reach this many steps.
_WANTED_STEPS = 200


class Standard(Recipe):
    name = "standard"
    trains_embeddings = True

    def schedule(self, rows: int, hidden_size: int) -> dict[str, Any]:
        batch_size = self.options.batch_size or (16 if rows < _FEW_ROWS else 32)
        most_epochs = 10 if self.options.shots is None else _WANTED_STEPS
        return {
            "num_train_epochs": min(max(3, math.ceil(_WANTED_STEPS / math.ceil(rows / batch_size))), most_epochs),
            "learning_rate": encoder_rate(hidden_size),
            **REGULARISATION,
            "batch_size": batch_size,
        }


def encoder_rate(hidden_size: int) -> float:
    return 1e-4 if hidden_size <= 512 else 3e-5 if hidden_size <= 768 else 1e-5


def propose(plan: Plan, config: Any) -> Plan:
    data = plan.data
    why = "pairs" if len(data.kind.texts) == 2 else counted(len(data.train), "row")
    return replace(plan, reason="standard, as asked" if plan.options.recipe == "standard" else f"standard, for {why}")
