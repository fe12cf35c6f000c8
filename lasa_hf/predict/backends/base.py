"""A model together with its tokenizer and its task."""

import copy
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeVar

import numpy as np

from ...common.messages import counted, logger, warn
from ...core.decoding_lasa import Choice
from ...core.errors_lasa import DivergedError, LaSAError
from ...core.term_ids_lasa import check_known_types
from ...core.term_list_lasa import TermList
from ...tasks import Task
from ...tasks.encoding import Inputs
from ...terms.loading import Terms, to_term_list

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


def for_each(read: Callable[[list[list[Any]]], Iterable[Item]], rows: Iterable[Sequence[Any]]) -> Iterator[Item]:
    """What `read`, which takes a column for each text, gives for each of any number of rows of texts."""
    for chunk in chunks(rows, lambda texts: sum(map(len, texts))):
        yield from read(list(map(list, zip(*chunk, strict=True))))


@dataclass
class Backend(ABC):
    """`losses` counts what it could not encode so far. `before_batch` can raise, to end a call early.

    Beside an entity model, a `labeller` adds its label to each row.
    """

    model: Any
    tokenizer: Any
    task: Task
    batch_size: int = DEFAULT_BATCH_SIZE
    losses: Counter[str] = field(default_factory=Counter)
    before_batch: Callable[[], None] | None = None
    labeller: "Backend | None" = None

    def __post_init__(self) -> None:
        if self.batch_size < 1:
            raise LaSAError(f"`batch_size` has to be at least 1, not {self.batch_size}.")
        self.task.prepare_tokenizer(self.tokenizer)

    @property
    def parts(self) -> "list[Backend]":
        """Each of its models alone."""
        return [self.labeller, replace(self, labeller=None)] if self.labeller else [self]

    @property
    def config(self) -> Any:
        return self.model.config

    @property
    def full_tokenizer(self) -> Any:
        """The Transformers one."""
        return self.tokenizer

    @property
    def terms(self) -> TermList | None:
        """A stock model's tokenizer has none."""
        return getattr(self.tokenizer, "terms", None)

    def with_terms(self, terms: Terms | None) -> Self:
        if terms is None:
            return self
        added, tokenizer = to_term_list(terms), copy.copy(self.tokenizer)
        check_known_types(added, getattr(tokenizer, "term_types", None))
        known = len(tokenizer.terms)
        tokenizer.terms |= added
        logger.info(f"Added {counted(len(tokenizer.terms) - known, 'new term')} to the model's {known:,}.")
        return replace(self, tokenizer=tokenizer)

    def choosing(self, choice: Choice, spans: bool = False) -> Self:
        """For one call that asks for these, if the model can give them."""
        if spans and "span_ids" not in self.tokenizer.model_input_names:
            raise LaSAError("This is not a LaSA model, so it has no spans.")
        if self.labeller:
            labeller = self.labeller.choosing(replace(choice, threshold=None))
            task = self.task.choosing(Choice(threshold=choice.threshold))
            return replace(self, task=task, labeller=labeller, losses=Counter())
        return replace(self, task=self.task.choosing(choice), losses=Counter())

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
            if self.before_batch:
                self.before_batch()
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
