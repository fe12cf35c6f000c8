"""Telling the task from the labels."""

import re
from collections import Counter
from collections.abc import Collection
from typing import Any

from ...common.messages import listed_quoted, quoted, warn
from ...core.errors_lasa import LaSAError
from ...tasks import Classes, Entities, MultiLabel, Regression, Tagging, Task
from ..lists import as_list, as_words, bare_items
from ..names import KINDS, SCALES, name_key
from ..numbers import decimal_mark, is_number, parse_number
from ..spans import holds_spans
from ..table import cell_text
from .cells import LabelCells, label_name, label_separator, recombines
from .classes import flagged
from .tags import could_mark_entities, tags_in

_MOST_SCATTERED_CLASSES = 20
# More different labels than this would tell nothing new.
_MOST_NAMES = 20_000
_PLURALS = ("labels", "tags", "categories", "topics", "classes", "genres")
_AS_CLASSES, _AS_SEVERAL = "`task='classes'`", "`task='multi-label'`"


def infer_task(source: LabelCells) -> type[Task]:
    table, options, column = source.table, source.options, source.columns[0]
    if table.task:
        return table.task
    if len(source.columns) > 1:
        is_one_hot = not options.label_columns and all(len(flagged(source, row) or ()) == 1 for row in source.rows)
        return Classes if is_one_hot else MultiLabel
    if any(map(holds_spans, source.cells)):
        return Entities
    if len(source.texts) == 1 and _has_a_tag_for_each_word(source):
        return Tagging
    if any(map(_is_list, source.cells)):
        return Classes if _lists_one_class(source) else MultiLabel
    if column in table.class_names:
        return Classes
    written = (cell for cell in source.cells if isinstance(cell, str))
    decimal = options.decimal or decimal_mark(written, table.decimal)
    names: Counter[str] = Counter()
    for cell in source.cells:
        if (name := label_name(cell, decimal)) and name != options.no_label and not source.is_no_number(name):
            names[name] += 1
        if len(names) > _MOST_NAMES:
            break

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
    separator = label_separator(names)
    joined = [name for name in names if separator and separator in name]
    # "science fiction" and "blue green" can stand beside their parts, so a space takes more to show a list.
    are_many = len(joined) > 2 and all(part in names for name in joined for part in name.split())
    if separator == "#" or (separator == " " and (are_many or (len(joined) > 1 and name_key(column) in _PLURALS))):
        warn(f"{table.name}: read labels such as {quoted(joined[0])} as several. If they are one, pass {_AS_CLASSES}.")
        return MultiLabel
    if separator and separator != " ":
        parts = Counter(part.strip() for name in joined for part in name.split(separator))
        if any(part in names for part in parts):
            return MultiLabel
        if max(parts.values()) > 1:
            raise undecided(Classes, MultiLabel)
    joined = (
        joined
        if separator == " "
        else [name for mark in "# " if recombines(names, mark) for name in names if mark in name]
    )
    if joined:
        warn(f"{table.name}: read labels such as {quoted(joined[0])} as one. If they are several, pass {_AS_SEVERAL}.")
    return Classes


def _is_list(cell: Any) -> bool:
    return as_list(cell) is not None or bool((bare := bare_items(cell)) and label_separator([bare]))


def _lists_one_class(source: LabelCells) -> bool:
    """Whether each list has exactly one label, outside the plain form of multi-label data and its predictions."""
    columns = source.table.columns
    is_plain_form = set(columns) - {"text", "text_pair"} == {"labels"}
    if is_plain_form or any(as_list(row.cells.get("score")) for row in source.table.sample):
        return False
    return all(cell is None or len(as_list(cell) or ()) == 1 for cell in source.cells)


def _could_be_lists(numbers: Collection[str], column: str) -> bool:
    """Whether numbers with a comma, such as 1,2, could be lists of class numbers, as 2,2 and 1,05 could not."""
    lists = [name.split(",") for name in numbers if "," in name]
    if not all(
        len(set(parts)) == len(parts) and all(re.fullmatch(r"0|[1-9]\d*", p) for p in parts) for parts in lists
    ):
        return False
    occurs_alone = any(part in numbers for parts in lists for part in parts)
    return name_key(column) in KINDS | {"labels"} or (occurs_alone and name_key(column) not in SCALES)


def _has_a_tag_for_each_word(source: LabelCells) -> bool:
    """Going by most rows, so that a row with a tag too few gets an error of its own."""
    rows = sure = fitting = long = 0
    for row, cell in zip(source.rows, source.cells, strict=True):
        text, tags = row.cells[source.texts[0]], tags_in(cell)
        rows += 1
        is_list = as_list(cell) is not None
        if (len(tags) > 1 or is_list) and len(tags) == len(as_words(text)):
            sure += as_list(text) is not None or (len(tags) > 1 and could_mark_entities(map(cell_text, tags)))
            long += len(tags) > 3
            fitting += 1
    # Tags of another kind, beside running text, have only their number to show for it.
    return sure >= rows / 2 or (fitting >= 0.9 * rows and long >= rows / 2)
