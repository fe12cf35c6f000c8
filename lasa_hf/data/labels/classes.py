"""Reading one class or a set of them for each row: from names, lists, or a column of 0 and 1 for each."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

from ...common.messages import listed_quoted, quoted
from ...core.errors_lasa import LaSAError
from ..lists import as_list, bare_items
from ..numbers import is_number
from ..table import Row, cell_text, most_common
from .cells import LabelCells, Labels, label_name, label_separator, recombines

_INDICATORS = {"1": True, "true": True, "yes": True, "x": True, "0": False, "false": False, "no": False, "": False}
_FLAGS = {"0", "1", "true", "false"}
# A failed formula, or a database's NULL. Unlike "N/A", nobody names a class so.
_NO_VALUE = {"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NUM!", "<NA>", "\\N"}


def read_classes(source: LabelCells) -> Labels:
    counts = Counter(_names(source))
    if source.options.no_label is None and source.table.is_grid and counts[""]:
        _check_filled_down(source, counts.total() - counts[""], len(counts) - 1)
    for name in filter(source.is_no_number, _NO_VALUE.difference(source.known.labels if source.known else ())):
        del counts[name]
    _drop_stray_words(source, counts)
    if "-1" in counts and source.options.no_label is None and _minus_one_means_none(source, set(counts) - {"-1", ""}):
        del counts["-1"]
    spelling = source.respell(counts, are_typed=len(source.columns) == 1)
    return (spelling.get(name) or None for name in _names(source)), source.ordered(spelling.values())


def _check_filled_down(source: LabelCells, labelled: int, classes: int) -> None:
    """Merged cells, and people, give a label only in the first of its rows."""
    starts = (bool(name and not below) for name, below in pairwise(_names(source)))
    if labelled == classes > 1 and next(_names(source)) and sum(starts) > classes / 2:
        problem = f"{source.table.name} has each label once, above rows without one, as with merged cells."
        raise LaSAError(f"{problem} Fill the labels down, or pass `no_label=''` to leave those rows out.")


def _drop_stray_words(source: LabelCells, counts: Counter[str]) -> None:
    """Among numbers, N/A means no label, and a few other words could mean that too."""
    words = {name for name in counts if name and not is_number(name)}.difference(source.declared)
    numbers = sum(count for name, count in counts.items() if is_number(name))
    others = sorted(name for name in words if not source.is_no_number(name))
    if not numbers or sum(counts[name] for name in others) >= numbers / 3:
        return
    for name in words.difference(others, source.known.labels if source.known else ()):
        del counts[name]
    # Whoever has named a number as `no_label` cannot name a word too.
    if others and not source.known and source.options.no_label != "" and not is_number(source.options.no_label or ""):
        row = next(row for row, name in zip(source.rows, _names(source), strict=True) if name == others[0])
        raise source.error(
            row,
            f"most labels are numbers, so {listed_quoted(others)} may be no class. Correct that, pass "
            f"`no_label={others[0][:60]!r}` to leave such rows out, or `no_label=''` to keep every label as a class.",
        )


def _names(source: LabelCells) -> Iterator[str]:
    """Tools write one class as a list of one, and spreadsheets as a 1 in its column."""
    known = source.known.labels if source.known else ()
    is_spread = len(source.columns) > 1
    for row, cell in zip(source.rows, source.cells, strict=True):
        items = flagged(source, row) or [] if is_spread else as_list(cell)
        if items is None or (isinstance(cell, str) and not is_spread and (cell in known or len(items) > 1)):
            yield source.name(row, cell)
        elif len(items) > 1:
            raise source.error(row, f"expected one label, not {listed_quoted(items)}. {source.other_label}")
        else:
            yield source.name(row, next(iter(items), None))


def _minus_one_means_none(source: LabelCells, others: set[str]) -> bool:
    if source.known:
        return "-1" not in source.known.labels
    if others == {"0", "1"}:
        raise LaSAError(
            f"{source.table.name}: among the labels -1, 0 and 1, -1 could be a class or mean that a row has no "
            "label. Pass `no_label='-1'` to leave those rows out, or `no_label=''` to keep -1 as a class."
        )
    return len(others) != 1 and not any(name.startswith("-") and is_number(name) for name in others)


def read_label_sets(source: LabelCells) -> Labels:
    if len(source.columns) > 1:
        spelling = source.respell(source.columns, are_typed=False)
        rows = (flagged(source, row) for row in source.rows)
        return (columns and [spelling[column] for column in columns] for columns in rows), source.columns
    source.check_lists()
    whole = set(source.known.labels if source.known else ())
    texts = {label_name(cell) for cell in source.cells if as_list(cell) is None} - whole
    separator = label_separator(texts, whole) or next((mark for mark in "# " if recombines(texts, mark)), None)

    def sets() -> Iterator[list[str]]:
        for row, cell in zip(source.rows, source.cells, strict=True):
            if (items := as_list(cell)) is None:
                bare = bare_items(cell)
                text = cell if bare is None else bare
                splits = (separator or bare) and label_name(text) not in whole
                items = cell_text(text).split(separator) if splits else [text]
            yield [name for item in items if (name := source.name(row, item))]

    width = _vector_width(sets())

    def answers() -> Iterator[list[str] | None]:
        for row, cell, names in zip(source.rows, source.cells, sets(), strict=True):
            if source.options.no_label and label_name(cell) == source.options.no_label:
                yield None
            elif not width:
                yield names  # An empty cell is a row to which no label applies, unless zeros would say that.
            elif names and (len(names) != width or not set(names) <= _FLAGS):
                raise source.error(row, f"expected {width} values of 0 or 1 as in the other rows, not {quoted(cell)}.")
            else:
                yield [str(at) for at, flag in enumerate(names) if _INDICATORS[flag]] if names else None

    spelling = source.respell(name for names in answers() for name in names or ())
    values = (names and sorted({spelling[name] for name in names}) for names in answers())
    return values, source.ordered(spelling.values())


def _vector_width(sets: Iterable[list[str]]) -> int:
    """The number of labels if the lists are like [0, 1, 0], with a place for each. Otherwise 0."""
    widths: Counter[int] = Counter()
    filled, repeats = 0, False
    for flags in filter(None, sets):
        filled += 1
        if len(flags) > 1 and set(flags) <= _FLAGS:
            widths[len(flags)] += 1
            repeats = repeats or len(set(flags)) < len(flags)
    # [0, 1] could also be two class numbers, while [0, 0] could not.
    return most_common(widths.elements()) if widths.total() > (0.5 if repeats else 0.9) * filled else 0


def is_indicator(cell: Any) -> bool:
    return label_name(cell).lower() in _INDICATORS


def flagged(source: LabelCells, row: Row) -> list[str] | None:
    """Those of a row's label columns that hold a 1, or `None` if the row is unlabelled."""
    flags = {column: label_name(row.cells[column]) for column in source.columns}
    if source.options.no_label and source.options.no_label in flags.values():
        return None
    for column, flag in flags.items():
        if flag.lower() not in _INDICATORS:
            raise source.error(row, f"expected 0 or 1 in {quoted(column)}, not {quoted(flag)}.")
    return [column for column, flag in flags.items() if _INDICATORS[flag.lower()]]
