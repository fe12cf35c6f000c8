"""What a recipe owns. It knows nothing of file formats, or of the command that called it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from datasets import Dataset
from torch import Tensor
from torch.optim import Optimizer
from transformers import PreTrainedModel

from ...predict.backends.torch import TorchBackend
from ...tasks import Task
from ..options import Options
from ..start import Start


class Recipe(ABC):
    """One object serves all runs of a comparison. Its constructor refuses options that do not go with it."""

    def __init__(self, task: Task, options: Options):
        self.task, self.options = task, options

    @staticmethod
    @abstractmethod
    def applies(task: Task, options: Options) -> bool: ...

    @abstractmethod
    def defaults(self, rows: int, hidden_size: int) -> dict[str, Any]:
        """Fields of `TrainingArguments`, and `batch_size` over all devices."""

    @property
    def takes_steps(self) -> bool:
        """Whether the Trainer runs. If not, the starting weights are the result."""
        return True

    def settings(self) -> dict[str, Any]:
        """What else the report says of it."""
        return {}

    def prepare(self, model: PreTrainedModel, start: Start) -> PreTrainedModel:
        """Set the starting weights, and which of them train."""
        return model

    def start_head(self, reader: TorchBackend, rows: Dataset) -> Dataset:
        """Set weights by what the model makes of the encoded rows, and give the rows to train on."""
        return rows

    def group_parameters(self, trainer: Any, model: PreTrainedModel) -> None:  # noqa: B027 (most leave them be)
        """Give some weights a rate of their own."""

    def finish(self, model: PreTrainedModel) -> None:  # noqa: B027
        """Take out of the trained weights what only training needed."""

    def running(self, model: PreTrainedModel, start: Start) -> AbstractContextManager[Any]:
        """What is in place while the model trains, and gone when it is saved."""
        return nullcontext()

    def shared_seconds(self) -> float:
        """The time spent so far on work that all runs share, and that none should be charged for."""
        return 0.0


def move_to_own_group(optimizer: Optimizer, weights: Iterable[Tensor], rate: float) -> None:
    chosen = set(map(id, weights))
    for group in list(optimizer.param_groups):
        if moved := [weight for weight in group["params"] if id(weight) in chosen]:
            group["params"] = [weight for weight in group["params"] if id(weight) not in chosen]
            optimizer.add_param_group(group | {"params": moved, "lr": rate})
