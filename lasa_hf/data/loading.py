"""Labelled data, read and split for training."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from datasets import Dataset

from ..common.messages import counted, listed_quoted, quoted, warn
from ..core.errors_lasa import LaSAError
from ..tasks import Task
from ..tasks.labelling import LabellingTask
from .examples import check_known, describe_columns, read_examples
from .joining import read_labelled
from .options import ReadOptions
from .rows import answers_of
from .sources import Data, Origin, Source
from .splitting import check_overlap, split_document, split_examples

_SMALL_DATA_ROWS = 1000


@dataclass(frozen=True)
class LabelledData:
    """What `load_data` returns. Printing it shows what was inferred.

    Args:
        train: The columns `text`, `text_pair` for pairs, and `label`. A label is a name, a list of names or a number;
            for tagging, `text` is a list of words and `label` a list of tags; for entities, `label` lists each one's
            `start`, `end` and `label`.
        validation: The held-out rows, likewise. None yet, if `validation_share="auto"` leaves that to `train`.
    """

    train: Dataset
    validation: Dataset
    _task: Task
    _name: str
    _origins: tuple[Origin, Origin]
    _held_out: str
    _repeated_rows: int
    _readings: tuple[str, ...]
    # So many rows at the end of `train` were labelled by a list or a model.
    _guessed_rows: int = field(default=0, kw_only=True)
    # While no rows are held out: the seed with which to sample some.
    _seed: int | None = field(default=None, kw_only=True)
    # Whether `check_learnable` and `_check_held_out` are left to `train`.
    _is_unchecked: bool = field(default=False, kw_only=True)
    _are_descriptions: bool = field(default=False, kw_only=True)

    @property
    def task(self) -> str:
        """One of "classes", "multi-label", "regression", "tagging" and "entities"."""
        return self._task.name

    @property
    def labels(self) -> tuple[str, ...]:
        """The names of the model's outputs, in order."""
        return self._task.labels

    @property
    def _metric_names(self) -> list[str]:
        answers = self.train[:2]["label"]
        return list(self._task.score(answers, answers)["metrics"])

    def _with_sample(self, share: float | None = None, group_by: str | None = None) -> "LabelledData":
        """With rows held out, if none are yet."""
        if (seed := self._seed) is None:
            return self
        share = share or (0.2 if len(self.train) < _SMALL_DATA_ROWS else 0.1)
        if len(self.train) == 1 and not self._task.takes_pairs:
            return self._split_as(*split_document(self.train, self._name, share))
        how = f"a stratified sample{f', grouped by {quoted(group_by)}' if group_by else ''}, seed {seed}"
        return self._split_as(*split_examples(self.train, self._task, share, seed), how)

    def _check_held_out(self) -> None:
        if self._is_unchecked and len(self.validation):
            check_known(self._held_out, answers_of(self.validation), self._task)

    def _split_as(self, train: Dataset, held_out: Dataset, how: str) -> "LabelledData":
        task = self._task
        if not task.takes_pairs and not any(map(task.classes_in, answers_of(held_out))):
            warn("The held-out rows hold no entity, so the scores will mean nothing. Add data, or pass `validation`.")
        repeated = len(train) if held_out is train else check_overlap(train, held_out)
        return replace(self, train=train, validation=held_out, _held_out=how, _repeated_rows=repeated, _seed=None)

    def __str__(self) -> str:
        rows = len(self.train) + len(self.validation) * (self.validation is not self.train)
        lines = [
            *(f"Read {reading}" for reading in self._readings),
            f"Task: {self.task}{', on pairs' if len(self._task.texts) == 2 else ''}",
            f"Labels: {self._task.describe(answers_of(self.train))} in training",
            f"Rows: {rows:,}, of which {len(self.train):,} train and {len(self.validation):,} are held out "
            f"({self._held_out})"
            if len(self.validation)
            else f"Rows: {rows:,}, and none is held out",
        ]
        return "\n".join(lines)


def load_data(
    data: Data,
    *,
    validation: Data | None = None,
    validation_share: float | Literal["auto"] | None = None,
    group_by: str | None = None,
    seed: int = 42,
    **options: Any,
) -> LabelledData:
    """Read labelled data, infer its task and columns, and hold out a part.

    Args:
        data: A file, a folder of splits, the name of a Hub data set, a DataFrame, a `Dataset`, a `DatasetDict` or a
            list of dicts; or a list of several files or DataFrames.
        validation: Data to score on, or the name of a split. By default the validation split, if there is one, or
            else a stratified sample. A test split is never chosen unasked.
        validation_share: The share to sample: by default 0.1, or 0.2 of fewer than 1,000 rows. `"auto"` leaves it to
            `train`, as the command does: few labelled texts then all train, and may have a single label.
        group_by: A column, such as the author. Rows with the same value stay on one side of the sample.
        seed: Decides the sample.
        **options: The reading flags of `lasa train`, such as `text="body"`, `label="team"` or `header=False`.

    Example:
        >>> print(load_data("tickets.csv", label="team"))
    """
    reading = ReadOptions(**options)
    is_open = validation_share == "auto"
    validation_share = None if validation_share == "auto" else validation_share
    samples = validation_share is not None or group_by is not None
    if validation is not None and samples:
        raise LaSAError("`validation_share` and `group_by` shape a held-out sample, and `validation` replaces it.")
    if validation_share is not None and not 0 < validation_share < 1:
        raise LaSAError(f"`validation_share` has to be between 0 and 1, not {validation_share}.")
    source, train_split, origin, name, task, train, readings = read_labelled(data, reading, group_by)
    is_open = is_open and isinstance(task, LabellingTask)
    if not is_open:  # Otherwise the model to start from, or the descriptions, may have more labels.
        check_learnable(name, task, train)

    if validation is None and not samples:
        found = source.find("validation", "Name one with `validation`.")
        validation = None if found == train_split else found
    whole = LabelledData(train, train.select([]), task, origin.name, (origin, origin), "", 0, (*readings,), _seed=seed)
    whole = replace(whole, _is_unchecked=is_open)
    if validation is None:
        return whole if is_open and not samples else whole._with_sample(validation_share, group_by)
    if isinstance(validation, str) and validation in source:
        other, split = source, source.choose(validation, None, "Name one with `validation`.")
    else:
        other = Source(validation, reading)
        split = other.choose(None, "validation", "Name its file.")
    table = other.open(split, task, needs_labels=True)
    held_out_task, held_out = read_examples(table, reading, task, checks_labels=not is_open)
    readings.append(describe_columns(table, held_out_task.texts, held_out_task.label))
    whole = replace(whole, _origins=(origin, other.origin(split)), _readings=tuple(readings))
    return whole._split_as(train, held_out, _short_name(table.name))


def _short_name(name: str) -> str:
    """Without its folders, which a published model card has no use for."""
    return Path(name).absolute().name


def check_learnable(name: str, task: Task, examples: Dataset, described: Collection[str] = ()) -> None:
    values = answers_of(examples)
    column = listed_quoted(task.label)
    counts = task.count(values)
    if not task.takes_pairs and not any(map(task.classes_in, values)):
        raise LaSAError(f"{name} has no entities in {column}.")
    if len({*counts, *described}) < 2 and not task.marks_entities:
        found = listed_quoted(list(counts)) or "empty labels"
        raise LaSAError(f"{name} has only {found} in {column}. Training takes two labels or more.")
    if task.has_one_class and (
        rare := [label for label, count in counts.items() if count == 1 and label not in described]
    ):
        if len(rare) > max(10, len(values) / 2):
            raise LaSAError(
                f"{name}: most rows have a label of their own in {column}. Name another `label` or `task`, or learn "
                "from one row a label with `recipe='few-labels'`."
            )
        warn(f"{name}: {counted(len(rare), 'label')} with a single row: {listed_quoted(rare)}.")
