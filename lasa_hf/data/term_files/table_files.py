"""Term files of lines and cells: which column holds the terms, and which their types."""

import re
from collections.abc import Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from ...common.input_file import InputFile
from ...common.messages import counted, listed, listed_quoted, quoted, warn
from ...core.errors_lasa import LaSAError
from ..names import name_key
from ..table import cell_text, most_common
from .cells import MOST_TITLE_ROWS, TABLE_SUFFIXES, Rows, read_cell, unquoted
from .records import Records, is_comment, named_places, type_from_name

_HEAD_ROWS = 1000
_ADD_A_HEADER = "Give the file a header that names the columns 'term' and 'type'."
_NO_TYPES = ("terms", "termlist", "list", "glossary", "dictionary", "gazetteer", "entities")
_OTHER_NAMES = ("id", "note", "notes", "comment", "description", "definition", "source", "count")
_TWO_CELLS = re.compile(r".*[^\s\d][,;][^\s,;]+")

Head = list[list[str]]


class _Layout(NamedTuple):
    """The columns of the term and the type, and the header's place among the rows."""

    term: int
    kind: int | None
    header: int | None


def read_lines(file: InputFile) -> Records:
    """One term to a line, commas and all."""
    kind, is_table = type_from_name(file), file.suffix in TABLE_SUFFIXES
    head = [line.strip() for line in file.head if line.strip() and not is_comment(line)]
    if len(head) > 1 and all(_TWO_CELLS.fullmatch(line[:200]) for line in head):
        warn(
            f"{file.name}: each line, such as {quoted(head[0])}, is read as one term of the type {quoted(kind)}. If "
            "the file is a table, end its name in .csv."
        )
    elif head and name_key(kind) in _NO_TYPES:
        warn(f"{file.name} has no column of types, so each line is a term of the type {quoted(kind)}.")
    is_first = True
    for number, line in enumerate(file.lines(), start=1):
        if not (term := line.strip()) or is_comment(line):
            continue
        if "\t" in term:
            raise LaSAError(f"{file.name}, line {number}: a tab, where the lines above hold one term each.")
        term = read_cell(unquoted(term)) if is_table else term
        # Elsewhere, "name" or "word" can well be a term.
        is_header = named_places([term])[0] is not None if is_table else name_key(term) in ("term", "terms")
        if term and not (is_first and is_header):
            yield f"line {number}", term, kind
        is_first = False


def read_rows(file: InputFile, rows: Rows, mark: str | None) -> Records:
    """A term and a type to a row. `mark` is the delimiter of a text file."""
    rows = (row for row in rows if _holds_something(row[1]))
    first = list(islice(rows, _HEAD_ROWS))
    if not first:
        return
    head = [[cell_text(cell).strip() for cell in cells] for _, cells in first]
    term, kind, header = _find_header(file, head) or _without_header(file, head, first[0][0])
    if header:
        titles = [f"{first[at][0]} ({quoted(' '.join(head[at]).strip())})" for at in range(header)]
        warn(f"{file.name}: skipped what stands above the header: {listed(titles)}.")
    names = None if header is None else list(first[header][1])
    widths = [_used_width(row) for row in (head if header is None else [head[header]])]
    width = max(min((width for width in widths if width > 1), default=1), term + 1, (kind or 0) + 1)
    usual = most_common(map(len, head))
    only_type = type_from_name(file) if kind is None else ""
    # Anywhere else a cell can hold a comma, and more cells are notes.
    may_spill = mark in (",", ";", "|")
    for place, cells in chain(first[0 if header is None else header + 1 :], rows):
        try:
            if len(cells) < width:
                cells = [*cells, *[""] * (width - len(cells))]
            elif may_spill and _has_spilled(cells, width, usual):
                raise LaSAError(
                    f"{counted(len(cells), 'cell')} where the table has {width}, starting {quoted(cells[0])}. "
                    f"Put quotes around a term that holds {mark!r}, or end the name of a list without types in .txt."
                )
            text = read_cell(cells[term])
            if mark and "\n" in text and mark in text:
                raise LaSAError(f"a quote opens a cell that runs on over several lines, {quoted(text)}.")
            if cells != names:  # Files that were joined have the header again.
                yield place, text, only_type if kind is None else read_cell(cells[kind])
        except LaSAError as error:
            raise LaSAError(f"{file.name}, {place}: {error}") from None


def _has_spilled(cells: Sequence[str], width: int, usual: int) -> bool:
    """Whether an unquoted delimiter has pushed cells on: past the last column, or into one of notes."""
    if len(cells) == width:
        return False
    return bool("".join(cells[width:]).strip() or (len(cells) > usual and width > 2 and cells[width - 1].strip()))


def _holds_something(cells: Sequence[Any]) -> bool:
    if cells and isinstance(cells[0], str) and cells[0][:1].isalnum():
        return True
    filled = [text for cell in cells if (text := cell_text(cell).strip())]
    return bool(filled) and not (len(filled) == 1 and is_comment(filled[0]))


def _used_width(row: Sequence[str]) -> int:
    return max((place + 1 for place, cell in enumerate(row) if cell.strip()), default=0)


def _column(rows: Head, place: int) -> list[str]:
    return [row[place] for row in rows if place < len(row) and row[place]]


def _filled_columns(head: Head) -> list[int]:
    return sorted({place for row in head for place, cell in enumerate(row) if cell})


def _repeats(column: list[str]) -> bool:
    return len(set(column)) <= len(column) / 2


def _find_header(file: InputFile, head: Head) -> _Layout | None:
    def is_a_type(at: int, place: int) -> bool:
        return head[at][place] in _column([row for row in head if row != head[at]], place)

    for at, row in enumerate(head[:MOST_TITLE_ROWS]):
        term, kind = named_places(row)
        if term is not None and kind is not None and (row[:2] == ["term", "type"] or not is_a_type(at, kind)):
            return _Layout(term, kind, at)

    # One familiar name is enough beside one other, as in "drug", "class".
    (term, kind), columns = named_places(head[0]), _filled_columns(head)
    others = [place for place in columns if place not in (term, kind)]
    if term is not None and not others and kind is None:
        return _Layout(term, None, 0)
    if kind is not None and term is None and not is_a_type(0, kind):
        if len(others) == 1 and name_key("".join(head[0][others[0] :][:1])) not in _OTHER_NAMES:
            return _Layout(others[0], kind, 0)
        raise LaSAError(f"{file.name}: which of {listed_quoted(head[0])} holds the terms? Name that column 'term'.")
    if term is not None and kind is None and not any(is_a_type(0, at) for at in others if at < len(head[0])):
        if len(others) == 1 and len(head) > 2 and _repeats(_column(head[1:], others[0])):
            return _Layout(term, others[0], 0)
        if name_key(head[0][term]) in ("term", "terms"):
            raise LaSAError(
                f"{file.name}: which of {listed_quoted(head[0])} holds the types? Name that column 'type'."
            )
    return None


def _without_header(file: InputFile, head: Head, first_place: str) -> _Layout:
    term, *others = _filled_columns(head)
    if not others:
        return _Layout(term, None, None)
    types = _column(head, others[0])
    are_distinct = len(types) > 3 and len(set(types)) > 0.9 * len(types)
    columns = (_column(head, place) for place in [term, *others[1:]])
    if are_distinct and any(len(column) > len(types) / 2 and _repeats(column) for column in columns):
        raise LaSAError(
            f"{file.name}: the second column, with {listed_quoted(types, 2)}, looks like terms, and without a header "
            f"it is that of the types. {_ADD_A_HEADER}"
        )
    if len(types) >= 10 and types[0] not in types[1:] and len(set(types)) < len(types) / 3:
        warn(
            f"{file.name}, {first_place}: {listed_quoted(list(filter(None, head[0])), 2)} is read as a term and its "
            "type. If it is a header, name the columns 'term' and 'type'."
        )
    return _Layout(term, others[0], None)
