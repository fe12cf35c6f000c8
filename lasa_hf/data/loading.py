"""Labelled data, read and split for training."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from datasets import Dataset

from ..common.messages import counted, listed_quoted, quoted, warn
from ..core.errors_lasa import LaSAError
from ..tasks import Task
from .examples import describe_columns, read_examples
from .joining import read_labelled
from .options import ReadOptions
from .rows import SCORED, answers_of, by_people, column
from .sources import Data, Origin, Source
from .splitting import check_overlap, split_audit, split_document, split_examples

AUDIT_ROWS = "the audit rows"

_SMALL_DATA_ROWS = 1000


@dataclass(frozen=True)
class LabelledData:
    """What `load_data` returns. Printing it shows what was inferred.

    Args:
        train: The columns `text`, `text_pair` for pairs, and `label`. A label is a name, a list of names or a number;
            for tagging, `text` is a list of words and `label` a list of tags; for entities, `label` lists each one's
            `start`, `end` and `label`.
        validation: The held-out rows, likewise. With `validation_share="auto"` there may be none.
        kind: The task, with its columns and labels.
        origins: Where the two splits come from.
        readings: For each file, in words how it was read.
        seed: Decides any sample that is held out.
        held_out: In words, which rows are.
        repeated_rows: How many of them have a text that also trains.
        distinct_rows: The numbers of the others, with one row for a text and its copies.
        task_is_named: Whether `task` was given, and not inferred.
        unlabelled: For classes and multi-label, the texts of the rows that have no label.
    """

    train: Dataset
    validation: Dataset
    kind: Task
    name: str
    origins: tuple[Origin, Origin]
    readings: tuple[str, ...]
    seed: int
    held_out: str = ""
    repeated_rows: int = 0
    distinct_rows: tuple[int, ...] = ()
    are_descriptions: bool = False
    task_is_named: bool = False
    unlabelled: tuple[str, ...] = field(default=(), repr=False)

    @property
    def task(self) -> str:
        """One of "classes", "multi-label", "regression", "tagging" and "entities"."""
        return self.kind.name

    @property
    def labels(self) -> tuple[str, ...]:
        """The names of the model's outputs, in order."""
        return self.kind.labels

    @property
    def is_sampled(self) -> bool:
        """Whether any held-out rows were taken from the training data."""
        return self.origins[0] is self.origins[1]

    @property
    def scored(self) -> Dataset:
        """The held-out rows that give an honest figure."""
        sources = column(self.validation, "source")
        return self.validation.select([row for row in self.distinct_rows if sources[row] in SCORED])

    @property
    def metric_names(self) -> list[str]:
        answers = self.train[:2]["label"]
        return list(self.kind.score(answers, answers)["metrics"])

    def __str__(self) -> str:
        rows = len(self.train) + len(self.validation) * (self.validation is not self.train)
        lines = [
            *(f"Read {reading}" for reading in self.readings),
            f"Task: {self.task}{', on pairs' if len(self.kind.texts) == 2 else ''}",
            f"Labels: {self.kind.describe(answers_of(self.train))} in training",
            f"Rows: {rows:,}, of which {len(self.train):,} train and {len(self.validation):,} are held out "
            f"({self.held_out})"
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
        validation: Data to score on, or the name of a split. By default a review's audit rows, or the validation
            split, or else a stratified sample. A test split is never chosen unasked.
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
    source, train_split, origin, name, task, train, readings, unlabelled = read_labelled(data, reading, group_by)
    if not is_open:  # Otherwise the model to start from, or the descriptions, may have more labels.
        check_learnable(name, task, answers_of(train))
    if task.has_one_class and (rare := [label for label, rows in task.count(answers_of(train)).items() if rows == 1]):
        warn(f"{name}: {counted(len(rare), 'label')} with a single row: {listed_quoted(rare)}.")

    whole = LabelledData(train, train.select([]), task, origin.name, (origin, origin), (*readings,), seed)
    whole = replace(whole, task_is_named=reading.task is not None, unlabelled=unlabelled)
    if validation is None and not samples:
        if audited := split_audit(train, task):
            return _split(whole, *audited, AUDIT_ROWS)
        found = source.find("validation", "Name one with `validation`.")
        validation = None if found == train_split else found
    if validation is None:
        return whole if is_open and not samples else hold_out(whole, validation_share, group_by)
    if isinstance(validation, str) and validation in source:
        other, split = source, source.choose(validation, None, "Name one with `validation`.")
    else:
        other = Source(validation, reading)
        split = other.choose(None, "validation", "Name its file.")
    table = other.open(split, task, needs_labels=True)
    held_out_task, held_out = read_examples(table, reading, task, checks_labels=not is_open)
    readings.append(describe_columns(table, held_out_task.texts, held_out_task.label))
    whole = replace(whole, origins=(origin, other.origin(split)), readings=tuple(readings))
    # Without its folders, which a published model card has no use for.
    return _split(whole, train, held_out, Path(table.name).absolute().name)


def hold_out(data: LabelledData, share: float | None = None, group_by: str | None = None) -> LabelledData:
    """The same data with a sample of its training rows held out."""
    if share is not None and not 0 < share < 1:
        raise LaSAError(f"`validation_share` has to be between 0 and 1, not {share}.")
    share = share or (0.2 if len(data.train) < _SMALL_DATA_ROWS else 0.1)
    if len(data.train) == 1 and not data.kind.takes_pairs:
        train, held_out, how = split_document(data.train, data.name, share)
    else:
        train, held_out = split_examples(data.train, data.kind, share, data.seed)
        how = f"a stratified sample{f', grouped by {quoted(group_by)}' if group_by else ''}, seed {data.seed}"
    if not len(by_people(held_out)):
        how = "a sample that the term list labelled, and no person"
    return _split(data, train, held_out, how)


def _split(data: LabelledData, train: Dataset, held_out: Dataset, how: str) -> LabelledData:
    if not data.kind.takes_pairs and not any(map(data.kind.classes_in, answers_of(held_out))):
        warn("The held-out rows hold no entity, so the scores will mean nothing. Add data, or pass `validation`.")
    distinct, repeated = check_overlap(train, held_out, data.kind)
    data = replace(data, train=train, validation=held_out, held_out=how)
    return replace(data, repeated_rows=repeated, distinct_rows=tuple(distinct))


def check_learnable(name: str, task: Task, values: list[Any], described: Collection[str] = ()) -> None:
    """Refuse answers that teach nothing. The `described` labels need no rows."""
    named = listed_quoted(task.label)
    counts = task.count(values)
    if not task.takes_pairs and not any(map(task.classes_in, values)):
        raise LaSAError(f"{name} has no entities in {named}.")
    if len({*counts, *described}) < 2 and not task.marks_entities:
        found = listed_quoted(list(counts)) or "empty labels"
        raise LaSAError(f"{name} has only {found} in {named}. Training takes two labels or more.")
    rare = [label for label, count in counts.items() if count == 1 and label not in described]
    if task.has_one_class and len(rare) > max(10, len(values) / 2):
        raise LaSAError(
            f"{name}: most rows have a label of their own in {named}. Name another `label` or `task`, or learn "
            "from one row a label with `recipe='few-labels'`."
        )
