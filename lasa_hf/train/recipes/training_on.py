"""Going on from a trained classifier, which keeps its labels and their weights."""

from typing import Any

import torch
from datasets import Dataset
from torch import Tensor
from transformers import PreTrainedModel

from ...predict.backends.torch import TorchBackend
from ...tasks import Task
from ..calibration import fit_shift
from ..few.class_means import shift_logits, training_prior
from ..few.label_texts import label_points
from ..few.new_labels import fit_new_labels
from ..few.schedule import schedule
from ..few.vectors import Points, target_matrix
from ..options import ADDING_LABELS, TRAINING_ON, Options
from ..start import Start, output_layer
from .base import Recipe

# The model has learned from more rows than these, and should forget little of them.
_RATE_FACTOR = 0.25
_MOST_EPOCHS = 5
_MOST_ROWS = 500


class TrainingOn(Recipe):
    @staticmethod
    def applies(task: Task, options: Options) -> bool:
        return options.picked in (TRAINING_ON, ADDING_LABELS)

    @property
    def takes_steps(self) -> bool:
        return self.options.picked == TRAINING_ON

    def defaults(self, rows: int, hidden_size: int) -> dict[str, Any]:
        usual = schedule(self.task, rows, hidden_size, self.options.batch_size)
        epochs = min(usual["num_train_epochs"], _MOST_EPOCHS)
        return usual | {"num_train_epochs": epochs, "learning_rate": _RATE_FACTOR * usual["learning_rate"]}

    def settings(self) -> dict[str, Any]:
        return {"recipe": TRAINING_ON}

    def prepare(self, model: PreTrainedModel, start: Start) -> PreTrainedModel:
        self._old = start.kept_labels
        model.get_input_embeddings().requires_grad_(False)
        return model

    def start_head(self, reader: TorchBackend, rows: Dataset) -> Dataset:
        labels = self.task.labels
        described = label_points(reader, self.options.descriptions or {})
        if self._old < len(labels):
            fit_new_labels(reader, self._old, Points.read(reader, rows.to_list()).plus(described))
        rows = Dataset.from_list(rows.to_list() + described.rows) if described.rows else rows
        self._offsets = self._training_offsets(reader, rows) if self.takes_steps else torch.zeros(len(labels))
        shift_logits(output_layer(reader.model), self._offsets)
        return rows

    def _training_offsets(self, reader: TorchBackend, rows: Dataset) -> Tensor:
        # A label that these rows lack is out of the running, so that nothing teaches the model to avoid it.
        targets = target_matrix(rows.to_dict()["labels"], len(self.task.labels))
        prior = training_prior(self.task, targets)
        if self.task.has_one_class:
            return prior
        # The bias holds thresholds that favour recall, which the loss would take for an error and undo.
        chosen = list(range(0, len(rows), -(-len(rows) // _MOST_ROWS)))
        sample = rows.select(chosen).remove_columns("labels")
        logits, present = torch.stack(reader.logits(sample.to_list())), targets.sum(0) > 0
        return prior.where(~present, fit_shift(logits[:, present], targets[chosen][:, present]))

    def finish(self, model: PreTrainedModel) -> None:
        shift_logits(output_layer(model), -self._offsets)
