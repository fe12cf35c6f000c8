"""The stock Trainer, reporting on standard error: with a bar in a terminal, and plain lines in a log."""

import sys
from collections.abc import Sequence
from typing import Any

import transformers
from torch import nn
from tqdm.auto import tqdm
from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from ..common.messages import logger
from ..common.progress import progress_bar
from .arguments import explained_refusal


class TrainingProgress(TrainerCallback):
    """Replaces the Trainer's own, which prints to standard output."""

    def __init__(self, shown: bool):
        self._shown = shown
        self._bar = progress_bar("", "", shown=False)

    def on_train_begin(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        shown = self._shown and state.is_world_process_zero
        self._bar = progress_bar("Training", "step", shown, total=state.max_steps, initial=state.global_step)

    def on_step_end(self, *_: Any, **__: Any) -> None:
        self._bar.update()

    def on_log(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, logs: dict[str, Any], **_: Any
    ) -> None:
        timings = ("_runtime", "_per_second", "_time")
        names = [
            name for name in logs if name.endswith("loss") or (name.startswith("eval_") and not name.endswith(timings))
        ]
        figures = ", ".join(f"{name} {float(logs[name]):.4g}" for name in names if name != "train_loss")
        if not figures or not state.is_world_process_zero:
            return
        if self._bar.disable or "loss" not in logs:
            with tqdm.external_write_mode(sys.stderr):
                logger.info(f"Step {state.global_step:,} of {state.max_steps:,}: {figures}")
        else:
            self._bar.set_postfix_str(figures)

    def on_train_end(self, *_: Any, **__: Any) -> None:
        self._bar.close()


def quiet_trainer(
    model: nn.Module, args: TrainingArguments, shown: bool, callbacks: Sequence[TrainerCallback] = (), **parts: Any
) -> Any:
    """The stock Trainer, with `TrainingProgress` in place of its own printing."""
    # Reached through the package, which imports the Trainer only now: predicting need not wait for it.
    with explained_refusal():
        trainer = transformers.Trainer(model, args, callbacks=[TrainingProgress(shown)], **parts)
    # First, so that what they add to the logs reaches TensorBoard and its like.
    trainer.callback_handler.callbacks[:0] = callbacks
    trainer.remove_callback(transformers.PrinterCallback)
    trainer.remove_callback(transformers.ProgressCallback)
    return trainer
