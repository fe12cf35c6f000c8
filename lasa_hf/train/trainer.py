"""The stock Trainer, reporting on standard error: with a bar in a terminal, and plain lines in a log."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import transformers
from torch import Tensor, nn
from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from ..common.messages import logger
from ..common.progress import Bar, progress_bar
from ..core.errors_lasa import DivergedError
from .arguments import explained_refusal
from .resuming import check_checkpoint

# Far beyond what an outlier does to a batch.
_DIVERGED_FACTOR = 1e6
# Under fp16 a batch may overflow, and the scaler then skips its step.
_FP16_OVERFLOWS = 10


class TrainingProgress(TrainerCallback):
    """Replaces the Trainer's own, which prints to standard output."""

    def __init__(self, shown: bool):
        self._shown, self._bar = shown, Bar()
        self.open_bars, self.began = ExitStack(), False

    def on_train_begin(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        self.began = True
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


class LossWatch:
    """Stops a run that has diverged. The Trainer would log a loss that is no number as 0, and go on."""

    def __init__(self, args: TrainingArguments):
        self._args, self._limit, self._bad_batches = args, math.inf, 0

    def check(self, loss: float, step: int) -> None:
        if loss < self._limit:
            self._limit, self._bad_batches = min(self._limit, _DIVERGED_FACTOR * max(loss, 1)), 0
            return
        self._bad_batches += 1
        if not self._args.fp16 or self._bad_batches > _FP16_OVERFLOWS:
            raise DivergedError(
                f"Training diverged: the loss is {loss:.3g} at step {step:,}. Try again with a lower `learning_rate` "
                f"than {self._args.learning_rate:g}."
            )


def quiet_trainer(
    model: nn.Module, args: TrainingArguments, shown: bool, callbacks: Sequence[TrainerCallback] = (), **parts: Any
) -> Any:
    """The stock Trainer, with `TrainingProgress` in place of its own printing, and no fault passed over."""
    progress, watch = TrainingProgress(shown), LossWatch(args)

    # Reached through the package, which imports the Trainer only now: predicting need not wait for it.
    class Trainer(transformers.Trainer):
        # A recipe may call it before `train`.
        create_optimizer = explained_refusal()(transformers.Trainer.create_optimizer)

        def train(self, checkpoint: str | None = None) -> Any:
            if checkpoint:
                check_checkpoint(Path(checkpoint), model, args)
            # No callback hears of an error, which has to end the bar too.
            with progress.open_bars, explained_refusal(unless=lambda: progress.began):
                return super().train(checkpoint)

        def training_step(self, model: nn.Module, inputs: Any, num_items_in_batch: Any = None) -> Tensor:
            loss = super().training_step(model, inputs, num_items_in_batch)
            # Over all processes, so that they stop together.
            shared = float(self.accelerator.reduce(loss, "mean"))
            if num_items_in_batch != 0:  # A batch without a label has no loss.
                watch.check(shared, self.state.global_step + 1)
            return loss

    with explained_refusal():
        trainer = Trainer(model, args, callbacks=[progress], **parts)
        trainer.get_optimizer_cls_and_kwargs(args, model)  # Or a missing library shows only once training begins.
    # First, so that what they add to the logs reaches TensorBoard and its like.
    trainer.callback_handler.callbacks[:0] = callbacks
    trainer.remove_callback(transformers.PrinterCallback)
    trainer.remove_callback(transformers.ProgressCallback)
    return trainer
