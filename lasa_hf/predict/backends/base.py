"""A model together with its tokenizer and its task."""

import copy
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress
from typing import Any, Self, TypeVar

import numpy as np

from ...common.messages import counted, logger, warn
from ...core.decoding_lasa import Choice
from ...core.errors_lasa import DivergedError, LaSAError
from ...core.term_ids_lasa import check_known_types
from ...core.term_list_lasa import TermList
from ...core.whole_text_lasa import whole_logits
from ...tasks import Task
from ...tasks.encoding import Inputs, Reading, arrays
from ...tasks.labelling import LabellingTask
from ...terms.loading import Terms, to_term_list
from .words import Words

DEFAULT_BATCH_SIZE = 32

_CHUNK_ROWS = 512
_CHUNK_CHARACTERS = 1 << 20

Item = TypeVar("Item")


def chunks(items: Iterable[Item], size: Callable[[Item], int], rows: int | None = None) -> Iterator[list[Item]]:
    """Enough items at a time to batch them by length, and few enough to bound the memory."""
    chunk, characters = [], 0
    for item in items:
        chunk.append(item)
        characters += size(item)
        if len(chunk) == (rows or _CHUNK_ROWS) or characters >= _CHUNK_CHARACTERS:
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

    Beside an entity model, a `labeller` adds its label to each row. A student has `words`, and may have a `fallback`
    for the texts that it is unsure of.
    """

    model: Any
    tokenizer: Any
    task: Task
    batch_size: int = DEFAULT_BATCH_SIZE
    losses: Counter[str] = field(default_factory=Counter)
    before_batch: Callable[[], None] | None = None
    labeller: "Backend | None" = None
    fallback: "Backend | None" = None
    words: Words | None = field(default=None, repr=False)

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
        fallback = self.fallback and self.fallback.for_call(batch_size)
        return replace(self, batch_size=batch_size, losses=Counter(), fallback=fallback)

    def like_lengths(self, rows: Sequence[Inputs]) -> Iterator[list[int]]:
        """The numbers of the rows of each batch, the shortest first."""
        order = sorted(range(len(rows)), key=lambda row: len(rows[row]["input_ids"]))
        return (order[start : start + self.batch_size] for start in range(0, len(order), self.batch_size))

    @abstractmethod
    def run(self, batch: list[Inputs]) -> Any:
        """The logits of rows of any lengths, padded on the right, as an array or a tensor on the CPU."""

    @abstractmethod
    def run_padded(self, inputs: Mapping[str, np.ndarray]) -> np.ndarray: ...

    def _checked(self, run: Callable[[Any], Any], batch: Any) -> Any:
        if self.before_batch:
            self.before_batch()
        if not np.isfinite(np.asarray(logits := run(batch))).all():
            raise DivergedError("The model's outputs are not numbers: its training diverged. Lower `learning_rate`.")
        return logits

    def logits(self, rows: Sequence[Inputs]) -> list[Any]:
        results: dict[int, Any] = {}
        for members in self.like_lengths(rows):
            results.update(zip(members, self._checked(self.run, [rows[row] for row in members]), strict=True))
        return [results[row] for row in range(len(rows))]

    def read(self, texts: Sequence[list[str]]) -> Reading:
        """What a classifier makes of whole texts or pairs."""
        count = len(texts[0])
        logits = np.empty((count, self.config.num_labels), np.float32)
        are_cut, are_left = np.zeros(count, bool), np.ones(count, bool)
        for members, inputs in self.words.batches(texts[0]) if self.words is not None and len(texts) == 1 else ():
            logits[members], are_left[members] = self._checked(self.run_padded, inputs), False
        if are_left.any():
            rest, run = _chosen(texts, are_left), partial(arrays, self)
            logits[are_left], are_cut[are_left] = whole_logits(self.tokenizer, rest, run, self.task.problem_type)
        if not (self.fallback and isinstance(task := self.task, LabellingTask)):
            return Reading(logits, are_cut)
        unsure = np.array(
            [task.confidence(row) < self.config.fallback_below for row in task.probabilities(logits)], bool
        )
        second = replace(self.fallback, before_batch=self.before_batch).read(_chosen(texts, unsure))
        order = [self.fallback.task.numbers[label] for label in task.labels]
        logits[unsure], are_cut[unsure] = second.logits[:, order], second.are_cut
        self.losses["fallback_rows"] += int(unsure.sum())
        return Reading(logits, are_cut, unsure)

    def warn_of_truncation(self) -> None:
        if count := self.losses["truncated_rows"]:
            length = self.tokenizer.model_max_length
            warn(f"{counted(count, 'row')} exceeded the model's length of {length} pieces and got cut.")


def _chosen(texts: Sequence[list[str]], flags: np.ndarray) -> list[list[str]]:
    return [list(compress(column, flags)) for column in texts]
