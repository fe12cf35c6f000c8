"""What a recipe owns. It knows nothing of file formats, or of the command that called it."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from transformers import PreTrainedModel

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

    def settings(self) -> dict[str, Any]:
        """What else the report says of it."""
        return {}

    def prepare(self, model: PreTrainedModel, start: Start) -> PreTrainedModel:
        """Set the starting weights, and which of them train."""
        return model

    def group_parameters(self, trainer: Any) -> None:  # noqa: B027 (most leave them as they are)
        """Give some weights a rate of their own."""

    def running(self, model: PreTrainedModel, start: Start) -> AbstractContextManager[Any]:
        """What is in place while the model trains, and gone when it is saved."""
        return nullcontext()

    def shared_seconds(self) -> float:
        """The time spent so far on work that all runs share, and that none should be charged for."""
        return 0.0
