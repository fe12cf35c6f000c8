"""The stock Trainer, reporting on standard error: with a bar in a terminal, and plain lines in a log."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import transformers
from torch import nn
from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from ..common.messages import logger
from ..common.progress import Bar, progress_bar
from .arguments import explained_refusal


class TrainingProgress(TrainerCallback):
    """Replaces the Trainer's own, which prints to standard output."""

    def __init__(self, shown: bool):
        self._shown, self._bar = shown, Bar()
        self.open_bars = ExitStack()

    def on_train_begin(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        shown = self._shown and state.is_world_process_zero
        bar = progress_bar("Training", "step", shown, total=state.max_steps, initial=state.global_step)
        self._bar = self.open_bars.enter_context(bar)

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
        if self._bar.progress and "loss" in logs:
            self._bar.note = figures
        else:
            logger.info(f"Step {state.global_step:,} of {state.max_steps:,}: {figures}")


def quiet_trainer(
    model: nn.Module, args: TrainingArguments, shown: bool, callbacks: Sequence[TrainerCallback] = (), **parts: Any
) -> Any:
    """The stock Trainer, with `TrainingProgress` in place of its own printing."""
    progress = TrainingProgress(shown)

    # Reached through the package, which imports the Trainer only now: predicting need not wait for it.
    class Trainer(transformers.Trainer):
        create_optimizer = explained_refusal()(transformers.Trainer.create_optimizer)

        def train(self, *arguments: Any, **options: Any) -> Any:
            with progress.open_bars:  # No callback hears of an error, which has to end the bar too.
                return super().train(*arguments, **options)

    with explained_refusal():
        trainer = Trainer(model, args, callbacks=[progress], **parts)
        trainer.get_optimizer_cls_and_kwargs(args, model)  # Or a missing library shows only once training begins.
    # First, so that what they add to the logs reaches TensorBoard and its like.
    trainer.callback_handler.callbacks[:0] = callbacks
    trainer.remove_callback(transformers.PrinterCallback)
    trainer.remove_callback(transformers.ProgressCallback)
    return trainer
