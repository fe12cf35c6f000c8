"""Logging the two losses apart."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from .masking import IGNORED

LOSS_NAMES = ("mlm_loss", "sbo_loss")


class SpanLossCallback(TrainerCallback):
    """Adds `mlm_loss` and `sbo_loss` to the stock Trainer's logs, while it trains a `SpanBoundaryModel`.

    Each is the mean over the pieces that this process saw masked since the last entry.
    """

    def __init__(self) -> None:
        self._totals: Tensor | None = None

    def on_train_begin(self, *_: Any, model: nn.Module, **__: Any) -> None:
        self._hook = model.register_forward_hook(self._add, with_kwargs=True)

    def _add(self, model: nn.Module, _: Any, batch: dict[str, Any], output: Any) -> None:
        if model.training:
            pieces = (batch["labels"] != IGNORED).sum()
            sums = torch.stack([pieces, *(output[name] * pieces for name in LOSS_NAMES)])
            self._totals = sums if self._totals is None else self._totals.to(sums.device) + sums

    def on_log(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, logs: dict[str, Any], **_: Any
    ) -> None:
        if "loss" in logs and self._totals is not None:
            (pieces, *sums), self._totals = self._totals.tolist(), None
            means = {name: total / max(1, pieces) for name, total in zip(LOSS_NAMES, sums, strict=True)}
            logs.update(means)
            state.log_history[-1].update(means)

    def on_train_end(self, *_: Any, **__: Any) -> None:
        self._hook.remove()
