"""A model together with its tokenizer and its task."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeVar

import numpy as np

from ...common.messages import counted, warn
from ...core.errors_lasa import DivergedError, LaSAError
from ...tasks import Task
from ...tasks.encoding import Inputs

DEFAULT_BATCH_SIZE = 32

_CHUNK_ROWS = 512
_CHUNK_CHARACTERS = 1 << 20

Item = TypeVar("Item")


def chunks(items: Iterable[Item], size: Callable[[Item], int]) -> Iterator[list[Item]]:
    """Enough items at a time to batch them by length, and few enough to bound the memory."""
    chunk, characters = [], 0
    for item in items:
        chunk.append(item)
        characters += size(item)
        if len(chunk) == _CHUNK_ROWS or characters >= _CHUNK_CHARACTERS:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk


@dataclass
class Backend(ABC):
    """`losses` counts what it could not encode so far."""

    model: Any
    tokenizer: Any
    task: Task
    batch_size: int = DEFAULT_BATCH_SIZE
    losses: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        if self.batch_size < 1:
            raise LaSAError(f"`batch_size` has to be at least 1, not {self.batch_size}.")
        self.task.prepare_tokenizer(self.tokenizer)

    @property
    def config(self) -> Any:
        return self.model.config

    def for_call(self, batch_size: int) -> Self:
        """What one call chooses and counts is its own, so threads can share a model."""
        return replace(self, batch_size=batch_size, losses=Counter())

    def like_lengths(self, rows: Sequence[Inputs]) -> Iterator[list[int]]:
        """The numbers of the rows of each batch, the shortest first."""
        order = sorted(range(len(rows)), key=lambda row: len(rows[row]["input_ids"]))
        return (order[start : start + self.batch_size] for start in range(0, len(order), self.batch_size))

    @abstractmethod
    def run(self, batch: list[Inputs]) -> Any:
        """The logits of rows of any lengths, padded on the right, as an array or a tensor on the CPU."""

    def logits(self, rows: Sequence[Inputs]) -> list[Any]:
        results: dict[int, Any] = {}
        for members in self.like_lengths(rows):
            logits = self.run([rows[row] for row in members])
            if not np.isfinite(np.asarray(logits)).all():
                raise DivergedError(
                    "The model's outputs are not numbers: its training diverged. Lower `learning_rate`."
                )
            results.update(zip(members, logits, strict=True))
        return [results[row] for row in range(len(rows))]

    def warn_of_truncation(self) -> None:
        if count := self.losses["truncated_rows"]:
            length = self.tokenizer.model_max_length
            warn(f"{counted(count, 'row')} exceeded the model's length of {length} pieces and got cut.")
