"""The examples of several files as one set, with the labels of reviews in place of the old ones."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from datasets import Dataset

from ..common.messages import counted, listed, listed_quoted, logger, warn
from ..core.errors_lasa import LaSAError
from ..tasks import Classes, Entities, MultiLabel, Regression, Tagging, Task, asked_task
from ..tasks.encoding import joined
from ..tasks.labelling import LabellingTask
from .columns import find_column
from .conflicts import watch_conflicts
from .dialects.reviews import ID, is_review, text_id
from .examples import describe_columns, stream_examples
from .labels.cells import LabelCells, in_order
from .labels.detection import infer_task
from .names import column_name
from .options import ReadOptions
from .parts import Part, open_parts, several
from .rows import CHECKED, TEXT_KEYS, Example, column, make_rows, text_columns
from .sources import Data, Origin, Source
from .table import NoLabelsError, cell_text, row_text

# Each can read the labels of those after it, if any can: one label is a list of one, and 3 is a number like 2.5.
_WIDEST_FIRST = (Entities, Tagging, Regression, MultiLabel, Classes)


class Labelled(NamedTuple):
    """Training data. Of several files, the first that is no review is the `source`, which may have other splits."""

    source: Source
    split: str
    origin: Origin
    name: str
    task: Task
    examples: Dataset
    readings: list[str]
    unlabelled: tuple[str, ...]


def read_labelled(data: Data, options: ReadOptions, group_by: str | None) -> Labelled:
    if len(items := several(data)) == 1:
        source = Source(items[0], options)
        split = source.choose(None, "train", "Name the file to train on.")
        table = source.open(split, None, needs_labels=True)
        cells = list(table.rows())
        task, stream = stream_examples(table, cells, cells, options, group_by=group_by)
        examples = make_rows(stream)
        deque(watch_conflicts(examples.to_list(), table.name, task, options), maxlen=0)
        reading = describe_columns(table, task.texts, task.label)
        own = (row_text(table, row, task.texts[0]) for row in cells)
        unlabelled = _unlabelled(chain(own, table.unlabelled), task, examples)
        return Labelled(source, split, source.origin(split), table.name, task, examples, [reading], unlabelled)

    parts = open_parts(items, options, None, group_by=column_name(group_by))
    name = listed([part.table.name for part in parts])
    has_reviews = any(is_review(part.table) for part in parts)
    for part in (part for part in parts if not part.label):
        if not has_reviews or not any(other.label for other in parts):
            raise NoLabelsError(
                f"{part.table.name} has no labels. Name their column with `label`, or pass it as `unlabelled`."
            )
        warn(f"{part.table.name} has no labels, so it adds no labelled rows.")
    task, rows = join_examples(parts, None, column_name(group_by))
    placed = (row | {"place": f"{row['file']}, {row['place']}"} for row in rows)
    examples = make_rows(watch_conflicts(placed, "The data", task, options))
    first = min(parts, key=lambda part: (not part.label, is_review(part.table)))
    origin = Origin(listed([part.source.origin(part.split).name for part in parts]), None, None, None)
    readings = [describe_columns(part.table, part.texts, part.label) for part in parts]
    texts = (row_text(part.table, row, part.texts[0]) for part in parts for row in part.rows)
    unlabelled = _unlabelled(chain(texts, *(part.table.unlabelled for part in parts)), task, examples)
    return Labelled(first.source, first.split, origin, name, task, examples, readings, unlabelled)


def _unlabelled(texts: Iterable[str], task: Task, examples: Dataset) -> tuple[str, ...]:
    if not isinstance(task, LabellingTask) or len(task.texts) == 2:
        return ()
    labelled = {"", *column(examples, "text")}
    return tuple(dict.fromkeys(text for text in map(str.strip, texts) if text not in labelled))


def join_examples(parts: Sequence[Part], known: Task | None, group_by: str = "") -> tuple[Task, list[Example]]:
    """The task and the examples of the parts that have labels. Each example has its `file` and `place`."""
    labelled = sorted((part for part in parts if part.label), key=lambda part: is_review(part.table))
    kind = type(known) if known else _infer_task(labelled)
    task = known
    examples: list[Example] = []
    reviewed: dict[str, Example] = {}
    for part in labelled:
        found, read = _read(part, kind, task, group_by)
        if is_review(part.table):
            if task and task.has_classes and (new := [name for name in found.labels if name not in task.labels]):
                warn(f"{part.table.name} brings new labels: {listed_quoted(new)}. If they are mistyped, correct them.")
            ids = {row.place: cell_text(row.cells[ID]).strip() for row in part.rows}
            reviewed |= {ids[example["place"]] or example_id(example): example for example in read}
        else:
            examples += read
        task = _with_labels(task, found.labels) if task else found
    assert task is not None
    if group_by and all(is_review(part.table) for part in parts):
        find_column(parts[0].table, group_by, "`group_by`")
    before = task.count(example["label"] for example in examples)
    examples = _apply(reviewed, examples, parts, group_by)
    # A label that was corrected wherever it stood is no class.
    gone = before.keys() - task.count(example["label"] for example in examples).keys()
    return replace(task, labels=tuple(name for name in task.labels if name not in gone)), examples


def example_id(example: Example) -> str:
    return text_id(map(joined, text_columns(example)))


def _infer_task(parts: Sequence[Part]) -> type[Task]:
    if asked := asked_task(parts[0].options.task):
        return asked
    kinds, errors = {}, []
    for part in [part for part in parts if not is_review(part.table)] or parts:
        try:
            kinds[infer_task(LabelCells(part.table, part.rows, part.label, part.options, None, part.texts))] = part
        except LaSAError as error:  # Another file may settle it.
            errors.append(error)
    if not kinds:
        raise errors[0]
    if len({kind.takes_pairs for kind in kinds}) > 1 or {Regression, MultiLabel} <= kinds.keys():
        found = " and ".join(f"{part.table.name} for {kind.name}" for kind, part in kinds.items())
        raise LaSAError(f"The files' labels are for different tasks: {found}. If they are for one, name it as `task`.")
    return next(kind for kind in _WIDEST_FIRST if kind in kinds)


def _read(part: Part, kind: type[Task], known: Task | None, group_by: str) -> tuple[Task, list[Example]]:
    text, pair, *_ = *part.texts, None
    options = replace(part.options, text=text, text_pair=pair, label=part.label, task=kind.name)
    group = None if is_review(part.table) else group_by
    task, examples = stream_examples(part.table, part.rows, part.rows, options, known, group)
    return task, [example | {"file": part.table.name} for example in examples]


def _with_labels(task: Task, more: Sequence[str]) -> Task:
    """In the order that one file with all the rows would give, unless the first has an order of its own."""
    if not task.has_classes:
        return task
    labels = list(dict.fromkeys([*task.labels, *more]))
    return replace(task, labels=tuple(in_order(labels) if list(task.labels) == in_order(task.labels) else labels))


def _apply(reviewed: dict[str, Example], examples: list[Example], parts: Sequence[Part], group: str) -> list[Example]:
    """A reviewed row gives its label to the rows with its text, or else is added."""
    if not reviewed:
        return examples
    new, corrected = dict(reviewed), 0
    for example in examples:
        if review := reviewed.get(key := example_id(example)):
            corrected += example["label"] != review["label"]
            # A row whose label was only checked is part of the data as it came, which would be easier without it.
            source = example["source"] if review["source"] == CHECKED else review["source"]
            example.update(label=review["label"], source=source)
            new.pop(key, None)
    # The original has the text as it was before a spreadsheet saw it.
    for part in (part for part in parts if new and not is_review(part.table)):
        columns = part.table.columns_named(group)[:1] if group else []
        for row, texts in part.all_rows():
            if added := new.get(text_id(texts)):
                added.update(zip(TEXT_KEYS, texts, strict=False))
                added.update(("group", cell_text(row.cells.get(name)).strip()) for name in columns)
    if changed := [f"{row['file']}, {row['place']}" for key, row in new.items() if example_id(row) != key]:
        warn(f"The text has changed since the review was written, and is read as it stands: {listed(changed)}.")
    logger.info(f"Reviewing has corrected {counted(corrected, 'label')} and added {counted(len(new), 'row')}.")
    return examples + list(new.values())
