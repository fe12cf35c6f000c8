"""Training on rows with weights or soft labels, of which a model's own loss knows nothing."""

from collections.abc import Iterator
from typing import Any

import torch
from datasets import Dataset
from torch import Tensor, nn

from ..data.rows import is_weighted, text_columns
from ..tasks import Task
from ..tasks.encoding import Inputs, Model

_BATCH_ROWS = 1000


def weigh_rows(trainer: Any, task: Task, model: Model, rows: Dataset) -> None:
    """Make a Trainer honour the rows' weights and soft labels. Without any, it stays exactly as it is.

    Its data set is `rows` as the task encodes them, and then any examples that a recipe has added.
    """
    # The Trainer's own label smoothing withholds the labels, which a term layer has to count.
    has_counts = task.marks_entities and getattr(model.tokenizer, "terms", None) is not None
    if not (is_weighted(rows) or (has_counts and trainer.label_smoother)):
        return
    encoded, collate, own_loss = trainer.train_dataset, trainer.data_collator, trainer.compute_loss
    aims = list(_aims(task, model, rows))
    aims += [(1.0, None)] * (len(encoded) - len(aims))

    def collator(features: list[Inputs]) -> Any:
        batch = collate([{name: row[name] for name in row if name != "number"} for row in features])
        if "number" in features[0]:  # Held-out rows have none.
            batch["number"] = torch.tensor([row["number"] for row in features])
        return batch

    def compute_loss(network: nn.Module, inputs: Inputs, return_outputs: bool = False, **options: Any) -> Any:
        if "number" not in inputs:
            return own_loss(network, inputs, return_outputs, **options)
        weights, soft_targets = zip(*(aims[number] for number in inputs.pop("number").tolist()), strict=True)
        # With the hard labels, from which a term layer counts how often its list is right.
        logits: Tensor = network(**inputs).logits.float()
        targets = task.with_soft_targets(inputs["labels"].to(logits.device), soft_targets)
        losses = task.row_losses(logits, targets, trainer.args.label_smoothing_factor)
        return (losses * logits.new_tensor(weights)).mean()

    trainer.train_dataset = encoded.add_column("number", list(range(len(encoded))))
    trainer.data_collator, trainer.compute_loss = collator, compute_loss
    trainer.args.remove_unused_columns = False
    # The loss is a mean, so the Trainer has to divide it by the accumulation steps.
    trainer.model_accepts_loss_kwargs = False


def _aims(task: Task, model: Model, rows: Dataset) -> Iterator[tuple[float, list[float] | None]]:
    """The weight and soft target of each encoded row. A long text gives several, and an unreadable one none."""
    for batch in rows.iter(_BATCH_ROWS):
        for row, _ in task.encode_rows(model, text_columns(batch), batch["label"], False):
            soft = batch["soft_label"][row]
            yield batch["weight"][row], task.soft_target(soft) if soft else None
