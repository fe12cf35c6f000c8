"""From a table to examples: a `Dataset` of `text`, perhaps `text_pair`, and `label`."""

import hashlib
import json
import math
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

from datasets import Dataset

from ..common.messages import counted, listed, listed_quoted, quoted, warn
from ..core.errors_lasa import LaSAError
from ..tables.numbers import parse_number
from ..tables.options import ReadOptions
from ..tables.table import Row, Table, cell_text, check_length
from ..tasks import Task, asked_task
from ..tasks.detection import infer_task
from ..tasks.labels import LabelCells
from .columns import find_column, find_label, find_texts

TEXT_KEYS = ("text", "text_pair")

_TOTALS = ("total", "totals", "sum", "grand total", "subtotal")


def text_columns(batch: Mapping[str, Any]) -> list[Any]:
    return [batch[key] for key in TEXT_KEYS if key in batch]


def answers_of(examples: Dataset) -> list[Any]:
    return examples.select_columns("label").to_dict()["label"]


def checksum(labels: tuple[str, ...], *splits: Dataset) -> str:
    digest = hashlib.sha256(json.dumps(labels).encode())
    for split in splits:
        for batch in split.iter(1000):
            digest.update(json.dumps(batch).encode())
    return digest.hexdigest()


def describe_columns(table: Table, texts: Sequence[str], label: Sequence[str] = ()) -> str:
    parts = [f"text in {' and '.join(map(quoted, texts))}"]
    if label:
        parts.append(f"label in {listed_quoted(label)}")
        used = {*texts, *label}
        if unused := [column for column in table.columns if column not in used]:
            parts.append(f"not used: {listed_quoted(unused)}")
    return f"{table.name}: {table.form}; {'; '.join(parts)}"


def read_examples(
    table: Table, options: ReadOptions, known: Task | None = None, group_by: str | None = None
) -> tuple[Task, Dataset]:
    """Read a whole table. Labels stay names, so that one which a model lacks can still be scored, as a miss."""
    rows = list(table.rows())
    texts = find_texts(table, options, known)
    for row, column in product(rows, texts):
        check_length(table, row, column)
    group = (find_column(table, group_by, "`group_by`"),) if group_by else ()
    label = find_label(table, rows, texts + group, options, known)
    if len({*texts, *label}) < len(texts) + len(label):
        raise LaSAError(f"{table.name}: each text and label needs its own column, not {listed_quoted(texts + label)}.")
    kind = type(known) if known else asked_task(options.task)
    if len(label) > 1 and kind and not kind.takes_label_columns:
        raise LaSAError(f"Only multi-label data has several `label` columns, and this task is {kind.name}.")
    kind = kind or infer_task(table, rows, texts, label, options)
    values, names = kind.read_labels(LabelCells(table, rows, label, options, known))

    _check_for_totals(table, rows, values)
    labelled = [(row, value) for row, value in zip(rows, values, strict=True) if value is not None]
    if not labelled:
        raise LaSAError(f"{table.name} has no labels in {listed_quoted(label)}.")
    if unlabelled := [row.place for row, value in zip(rows, values, strict=True) if value is None]:
        marks = sorted(
            {cell_text(row.cells[label[0]]) for row, value in zip(rows, values, strict=True) if value is None}
        )
        warn(
            f"{table.name}: left out {counted(len(unlabelled), 'row')} without a label ({listed_quoted(marks, 3)}): "
            f"{listed(unlabelled)}. `no_label` says what stands for none."
        )

    data: dict[str, list[Any]] = {}
    for key, column in zip(TEXT_KEYS, texts, strict=False):
        data[key] = [kind.read_text(table, row, column, value) for row, value in labelled]
        if not any(data[key]):
            raise LaSAError(f"{table.name} has no text in {quoted(column)}. Name another column with `text`.")
        if empty := [row.place for (row, _), text in zip(labelled, data[key], strict=True) if not text]:
            warn(f"{table.name}: kept {counted(len(empty), 'row')} with no text in {quoted(column)}: {listed(empty)}.")
    data["label"] = [value for _, value in labelled]
    if group:
        data["group"] = [cell_text(row.cells[group[0]]).strip() for row, _ in labelled]
    if known and known.has_classes:
        _check_known(table, data["label"], known)
    return kind(texts, label, tuple(names)), Dataset.from_dict(data)


def _check_for_totals(table: Table, rows: list[Row], values: list[Any]) -> None:
    """A spreadsheet's last row is often a sum, which would be a gross outlier."""
    if not any(cell_text(cell).strip(" :").casefold() in _TOTALS for cell in rows[-1].cells.values()):
        return
    *others, last = (parse_number(cell_text(value), ".") or 0.0 for value in values)
    if last and len(others) > 1 and last > max(others) and math.isclose(last, sum(others), rel_tol=1e-3):
        raise LaSAError(f"{table.name}, {rows[-1].place} is a row of totals. Remove it.")
    warn(f"{table.name}, {rows[-1].place} looks like a row of totals. If it is, remove it.")


def _check_known(table: Table, values: list[Any], known: Task) -> None:
    found = set(known.count(values))
    if unknown := sorted(found - set(known.labels)):
        problem = f"{table.name} has labels that training lacks: {listed_quoted(unknown)}"
        if len(unknown) == len(found):
            raise LaSAError(f"{problem}. Expected {listed_quoted(known.labels)}. Is `label` the right column?")
        warn(f"{problem}. They count as misses.")
