"""Telling the task from the labels."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

from .columns import as_list
from .names import SCALES, name_key
from .numbers import decimal_mark, is_number, parse_number
from .options import CLASSES, MULTI_LABEL, REGRESSION, TAGGING, ReadOptions
from .table import Row, Table, cell_text, listed_quoted, quoted
from .tags import marks_entities

_SEPARATORS = "|;,"
_FLOAT = re.compile(r"-?(0|[1-9]\d{0,14})(\.0+|(\.\d+)?[eE][+-]0\d)", re.ASCII)
_MOST_SCATTERED_CLASSES = 20


def label_name(cell: Any) -> str:
    """A cell as the name of a class: 1, "1" and 1.0 are the same one, while "01" is another."""
    name = unicodedata.normalize("NFC", cell_text(cell)).strip()
    return str(int(float(name))) if _FLOAT.fullmatch(name) and float(name).is_integer() else name


def label_separator(names: Collection[str]) -> str | None:
    return next((mark for mark in _SEPARATORS if any(mark in name for name in names)), None)


def as_words(cell: Any) -> list[Any]:
    """A list's items, or a text's words."""
    return cell_text(cell).split() if (items := as_list(cell)) is None else items


def infer_task(table: Table, rows: Sequence[Row], texts: Sequence[str], column: str, options: ReadOptions) -> str:
    cells = [row.cells[column] for row in rows]
    if len(texts) == 1 and _has_a_tag_for_each_word(rows, texts[0], column):
        return TAGGING
    if any(as_list(cell) is not None for cell in cells):
        return MULTI_LABEL
    if column in table.class_names:
        return CLASSES
    names = Counter(name for name in map(label_name, cells) if name and name != options.no_label)

    def undecided(*tasks: str) -> ValueError:
        return ValueError(
            f"{table.name}: the labels in {quoted(column)} ({listed_quoted(list(names), 5)}) can be read in two ways. "
            f"Pass {' or '.join(f'--task {task}' for task in tasks)}."
        )

    numbers = [name for name in names if is_number(name)]
    has_commas = any("," in name for name in numbers)
    mostly_numbers = numbers and sum(names[name] for name in numbers) >= 0.7 * names.total()
    lists_numbers = any(re.fullmatch(r"\d+([,;|] ?\d+)+", name) and not is_number(name) for name in names)
    if mostly_numbers and not lists_numbers:
        if has_commas and not (options.decimal or table.decimal or any("." in name for name in numbers)):
            raise undecided(REGRESSION, MULTI_LABEL)
        decimal = options.decimal or decimal_mark(numbers, table.decimal) or "."
        values = {parse_number(name, decimal) or 0.0 for name in numbers}
        if not all(value.is_integer() for value in values):
            return REGRESSION
        scattered = len(values) > _MOST_SCATTERED_CLASSES and max(values) - min(values) >= 1.5 * len(values)
        if scattered or (name_key(column) in SCALES and len(values) > 2):
            raise undecided(CLASSES, REGRESSION)
        return CLASSES

    if separator := label_separator(names):
        parts = Counter(part.strip() for name in names if separator in name for part in name.split(separator))
        if any(part in names for part in parts):
            return MULTI_LABEL
        if max(parts.values()) > 1:
            raise undecided(CLASSES, MULTI_LABEL)
    return CLASSES


def _has_a_tag_for_each_word(rows: Sequence[Row], text: str, label: str) -> bool:
    """Going by most rows, so that a row with a tag too few gets an error of its own."""
    fitting = 0
    for row in rows:
        tags = as_words(row.cells[label])
        both_lists = as_list(row.cells[text]) is not None and as_list(row.cells[label]) is not None
        if both_lists or (len(tags) > 1 and marks_entities([cell_text(tag) for tag in tags])):
            fitting += len(tags) == len(as_words(row.cells[text]))
    return fitting >= len(rows) / 2
