"""What a recipe owns: the starting weights, the schedule, and what is undone after training."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar

import torch
from datasets import Dataset
from torch import Tensor
from torch.optim import Optimizer
from transformers import PreTrainedModel

from ..predict.backends.torch import TorchBackend
from ..tasks import Task
from .calibration import Unseen
from .options import Options


class Recipe(ABC):
    """A plan names the class, and each run makes its own object.

    Args:
        kept_labels: So many of the task's first labels have trained weights already.
        taught_rows: So many of the last rows have a teacher's labels.
    """

    name: ClassVar[str]
    takes_steps: ClassVar[bool] = True
    """Whether the Trainer runs. If not, the starting weights are the result."""
    starts_head: ClassVar[bool] = False
    """Whether it sets the output layer before training. It then takes descriptions, and so few rows that all train."""
    trains_embeddings: ClassVar[bool] = False
    """Few rows move only the words that they hold, away from the others; and the table is most of a step's time."""

    def __init__(self, task: Task, options: Options, kept_labels: int = 0, taught_rows: int = 0):
        self.task, self.options, self.kept_labels, self.taught_rows = task, options, kept_labels, taught_rows
        self.prior = torch.zeros(len(task.labels))
        """After `finish`, the part of each label's logit that stands for its frequency."""
        self.knows_scale = False
        """After `finish`, whether the logits have the scale that usually calibrates them."""

    @abstractmethod
    def schedule(self, rows: int, hidden_size: int) -> dict[str, Any]:
        """Fields of `TrainingArguments`, and `batch_size` over all devices."""

    def trained_share(self, rows: int, hidden_size: int) -> float:
        """That of the encoder's layers, from the top."""
        return 1.0

    def added_rows(self) -> int:
        """How many examples `start_head` is expected to add."""
        return 0

    def start_head(self, reader: TorchBackend, rows: Dataset) -> Dataset:
        """Set weights by what the model makes of the encoded rows, and give the rows to train on."""
        return rows

    def group_parameters(self, trainer: Any, model: PreTrainedModel) -> None:  # noqa: B027 (most leave them be)
        """Give some weights a rate of their own."""

    def finish(self, model: PreTrainedModel) -> None:  # noqa: B027
        """Take out of the trained weights what only training needed."""

    def estimates_itself(self, has_long_texts: bool) -> bool:
        """Whether `estimate` takes the place of training again without each fold."""
        return False

    def estimate(self, reader: TorchBackend, copies: list[int]) -> Unseen | None:
        """Calibrate the trained model, and predict each row as if neither it nor its `copies` had trained.

        `None` leaves both to the folds.
        """
        raise NotImplementedError


def move_to_own_group(optimizer: Optimizer, weights: Iterable[Tensor], rate: float) -> None:
    chosen = set(map(id, weights))
    for group in list(optimizer.param_groups):
        if moved := [weight for weight in group["params"] if id(weight) in chosen]:
            group["params"] = [weight for weight in group["params"] if id(weight) not in chosen]
            optimizer.add_param_group(group | {"params": moved, "lr": rate})
