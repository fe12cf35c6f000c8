"""From a table to examples: a `Dataset` of `text`, perhaps `text_pair`, and `label`."""

import math
from collections.abc import Sequence
from typing import Any

from datasets import Dataset

from ..common.messages import counted, listed, listed_quoted, quoted, warn
from ..core.errors_lasa import LaSAError
from ..tables.lists import as_words
from ..tables.numbers import parse_number
from ..tables.options import MULTI_LABEL, PAIR, REGRESSION, TAGGING, ReadOptions, Schema
from ..tables.table import Row, Table, cell_text
from ..tasks.detection import infer_task
from ..tasks.labels import LabelReader
from .columns import find_column, find_label, find_texts

TEXT_KEYS = ("text", "text_pair")

_TOTALS = ("total", "totals", "sum", "grand total", "subtotal")


def row_text(table: Table, row: Row, column: str) -> str:
    """A cell as one text. A list is taken to be its words."""
    cell = row.cells[column]
    words = cell if isinstance(cell, list) else [cell]
    if any(isinstance(word, dict | list | bytes) for word in words):
        raise LaSAError(f"{table.name}, {row.place}: expected text in {quoted(column)}, not {quoted(cell)}.")
    return " ".join(map(cell_text, words))


def describe_columns(table: Table, texts: Sequence[str], label: Sequence[str] = ()) -> str:
    parts = [f"text in {' and '.join(map(quoted, texts))}"]
    if label:
        parts.append(f"label in {listed_quoted(label)}")
        if unused := [column for column in table.columns if column not in (*texts, *label)]:
            parts.append(f"not used: {listed_quoted(unused)}")
    return f"{table.name}: {table.form}; {'; '.join(parts)}"


def read_examples(
    table: Table, options: ReadOptions, known: Schema | None = None, group_by: str | None = None
) -> tuple[Schema, Dataset]:
    """Read a whole table. Labels stay names, so that one which a model lacks can still be scored, as a miss."""
    rows = list(table.rows())
    texts = find_texts(table, options, known)
    group = (find_column(table, group_by, "`group_by`"),) if group_by else ()
    label = find_label(table, rows, texts + group, options, known)
    if len({*texts, *label}) < len(texts) + len(label):
        raise LaSAError(f"{table.name}: each text and label needs its own column, not {listed_quoted(texts + label)}.")
    task = known.task if known else None if options.task == PAIR else options.task
    if len(label) > 1 and task not in (None, MULTI_LABEL):
        raise LaSAError(f"Only multi-label data has several `label` columns, and this task is {task}.")
    task = task or (MULTI_LABEL if len(label) > 1 else infer_task(table, rows, texts, label[0], options))
    values, names = LabelReader(table, rows, label, options, known).read(task)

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
        if task == TAGGING:
            data[key] = [_words(table, row, column, tags) for row, tags in labelled]
        else:
            data[key] = [row_text(table, row, column).strip() for row, _ in labelled]
        if not any(data[key]):
            raise LaSAError(f"{table.name} has no text in {quoted(column)}. Name another column with `text`.")
        if empty := [row.place for (row, _), text in zip(labelled, data[key], strict=True) if not text]:
            warn(f"{table.name}: kept {counted(len(empty), 'row')} with no text in {quoted(column)}: {listed(empty)}.")
    data["label"] = [value for _, value in labelled]
    if group:
        data["group"] = [cell_text(row.cells[group[0]]).strip() for row, _ in labelled]
    if known and task != REGRESSION:
        _check_known(table, data["label"], known)
    return Schema(task, texts, label, names), Dataset.from_dict(data)


def _check_for_totals(table: Table, rows: list[Row], values: list[Any]) -> None:
    """A spreadsheet's last row is often a sum, which would be a gross outlier."""
    if not any(cell_text(cell).strip(" :").casefold() in _TOTALS for cell in rows[-1].cells.values()):
        return
    *others, last = (parse_number(cell_text(value), ".") or 0.0 for value in values)
    if last and len(others) > 1 and last > max(others) and math.isclose(last, sum(others), rel_tol=1e-3):
        raise LaSAError(f"{table.name}, {rows[-1].place} is a row of totals. Remove it.")
    warn(f"{table.name}, {rows[-1].place} looks like a row of totals. If it is, remove it.")


def _words(table: Table, row: Row, column: str, tags: list[str]) -> list[str]:
    words = [cell_text(word) for word in as_words(row.cells[column])]
    if len(words) != len(tags):
        raise LaSAError(f"{table.name}, {row.place}: {counted(len(words), 'word')} and {counted(len(tags), 'tag')}.")
    return words


def names_in(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def _check_known(table: Table, values: list[Any], known: Schema) -> None:
    found = {name for value in values for name in names_in(value)}
    if unknown := sorted(found - set(known.labels)):
        problem = f"{table.name} has labels that training lacks: {listed_quoted(unknown)}"
        if len(unknown) == len(found):
            raise LaSAError(f"{problem}. Expected {listed_quoted(known.labels)}. Is `label` the right column?")
        warn(f"{problem}. They count as misses.")
