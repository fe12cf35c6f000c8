"""Telling the task from the labels."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from ..common.messages import listed_quoted, quoted
from ..core.errors_lasa import LaSAError
from ..tables.lists import as_list, as_tags, as_words, bare_items
from ..tables.names import KINDS, SCALES, name_key
from ..tables.numbers import decimal_mark, is_number, parse_number
from ..tables.options import ReadOptions
from ..tables.table import Row, Table, cell_text
from .base import Task
from .classes import Classes
from .labels import label_name, label_separator
from .multi_label import MultiLabel
from .regression import Regression
from .tagging import Tagging
from .tags import marks_entities

_MOST_SCATTERED_CLASSES = 20


def infer_task(
    table: Table, rows: Sequence[Row], texts: Sequence[str], label: Sequence[str], options: ReadOptions
) -> type[Task]:
    if len(label) > 1:
        return MultiLabel
    (column,) = label
    cells = [row.cells[column] for row in rows]
    if len(texts) == 1 and _has_a_tag_for_each_word(rows, texts[0], column):
        return Tagging
    if any(as_list(cell) is not None or label_separator([bare_items(cell) or ""]) for cell in cells):
        return MultiLabel
    if column in table.class_names:
        return Classes
    written = [cell for cell in cells if isinstance(cell, str)]
    decimal = options.decimal or decimal_mark(written, table.decimal)
    names = Counter(name for cell in cells if (name := label_name(cell, decimal)) and name != options.no_label)

    def undecided(*tasks: type[Task]) -> LaSAError:
        return LaSAError(
            f"{table.name}: the labels in {quoted(column)} ({listed_quoted(list(names), 5)}) can be read in two ways. "
            f"Pass {' or '.join(f'`task={task.name!r}`' for task in tasks)}."
        )

    numbers = [name for name in names if is_number(name)]
    has_commas = any("," in name for name in numbers)
    mostly_numbers = numbers and sum(names[name] for name in numbers) >= 0.7 * names.total()
    lists_numbers = any(re.fullmatch(r"\d+([,;|] ?\d+)+", name) and not is_number(name) for name in names)
    if mostly_numbers and not lists_numbers:
        unsettled = has_commas and not (options.decimal or any("." in name for name in numbers))
        if unsettled and (not table.decimal or _could_be_lists(numbers, column)):
            raise undecided(Regression, MultiLabel)
        if decimal is None:
            return Regression  # Whose reader asks for `decimal`.
        parsed = {name: parse_number(name, decimal) or parse_number(name, ".") or 0.0 for name in numbers}
        values = set(parsed.values())
        if fractions := [name for name in numbers if not parsed[name].is_integer()]:
            spelled_twice = len({parsed[name] for name in fractions}) < len(fractions)  # As 1.1 and 1.10 are.
            stray = sum(names[name] for name in fractions) < 0.05 * names.total()
            could_be_codes = spelled_twice or stray or name_key(column) in KINDS | {"class", "code"}
            if could_be_codes and name_key(column) not in SCALES:
                raise undecided(Classes, Regression)
            return Regression
        scattered = len(values) > _MOST_SCATTERED_CLASSES and max(values) - min(values) >= 1.5 * len(values)
        if scattered or (name_key(column) in SCALES and len(values) > 2):
            raise undecided(Classes, Regression)
        return Classes

    # [card problem] is one name in brackets, or a list of two.
    if all(map(bare_items, names)) and any(" " in name for name in names):
        raise undecided(Classes, MultiLabel)
    if separator := label_separator(names):
        parts = Counter(part.strip() for name in names if separator in name for part in name.split(separator))
        if any(part in names for part in parts):
            return MultiLabel
        if max(parts.values()) > 1:
            raise undecided(Classes, MultiLabel)
    return Classes


def _could_be_lists(numbers: Collection[str], column: str) -> bool:
    """Whether numbers with a comma, such as 1,2, could be lists of class numbers, as 2,2 and 1,05 could not."""
    lists = [name.split(",") for name in numbers if "," in name]
    if not all(
        len(set(parts)) == len(parts) and all(re.fullmatch(r"0|[1-9]\d*", p) for p in parts) for parts in lists
    ):
        return False
    occurs_alone = any(part in numbers for parts in lists for part in parts)
    return name_key(column) in KINDS | {"labels"} or (occurs_alone and name_key(column) not in SCALES)


def _has_a_tag_for_each_word(rows: Sequence[Row], text: str, label: str) -> bool:
    """Going by most rows, so that a row with a tag too few gets an error of its own."""
    fitting = 0
    for row in rows:
        tags = as_tags(row.cells[label])
        several = len(tags) > 1
        both_lists = as_list(row.cells[text]) is not None and (several or as_list(row.cells[label]) is not None)
        if both_lists or (several and marks_entities([cell_text(tag) for tag in tags])):
            fitting += len(tags) == len(as_words(row.cells[text]))
    return fitting >= len(rows) / 2
