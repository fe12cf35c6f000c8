"""From rows of cells, as in a CSV file or a sheet, to a table with named columns."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import takewhile
from typing import Any

from ...common.messages import counted, listed, listed_quoted, quoted
from ...core.errors_lasa import LaSAError
from ..names import distinct_names
from ..table import Row, Table, cell_text, most_common
from .base import Request
from .headers import find_header

Grid = Callable[[], Iterator[tuple[int, Sequence[Any]]]]

_HEAD_ROWS = 1000
_HEAD_CELL_LENGTH = 200
# Markdown and database clients underline the header, and SurveyMonkey and Orange give each column's kind there.
RULE = re.compile(r":?-{3}[-:+]*")
_SUBHEADER = re.compile(RULE.pattern + "|.*Open-Ended Response.*|(string|discrete|continuous|meta|class|ignore){2,}")


def grid_table(name: str, form: str, grid: Grid, request: Request, unit: str, advice: str | None) -> Table:
    """Find the header and check each row against it.

    Args:
        grid: Yields each row's number and cells.
        advice: What to say about a row of the wrong length. `None` for sheets, whose rows end at their last value.
    """
    numbers: list[int] = []
    head: list[list[str]] = []
    gaps = set()
    for number, cells in grid():
        if is_blank(cells):
            gaps.add(len(head))
            continue
        numbers.append(number)
        head.append([cell_text(cell).strip()[:_HEAD_CELL_LENGTH] for cell in cells])
        if len(head) == _HEAD_ROWS:
            break
    if not head:
        raise LaSAError(f"{name} holds no rows.")
    at = None
    if request.options.header is not False:
        index, verdict = find_header(head, gaps, request.expected_columns, bool(request.options.header))
        if verdict is None:
            raise LaSAError(
                f"{name}, {unit} {numbers[index]}: {listed_quoted(head[index], 4)} could be column names or a row of "
                "data. Pass `header=True` or `header=False`."
            )
        at = index if verdict else None

    below = takewhile(_SUBHEADER.fullmatch, map("".join, head[(at or 0) + 1 :][:2]))
    start = 0 if at is None else numbers[at + len(list(below))]
    names = [] if at is None else head[at]
    width = max(map(used_width, head[at or 0 :]))
    if advice is not None:
        width = min(width, len(names) or most_common(map(len, head)))
    columns = distinct_names([*names, *[""] * width][:width])

    def rows() -> Iterator[Row]:
        for number, cells in grid():
            # In a file of one column, "" is how an empty text differs from a blank line.
            if number <= start or (is_blank(cells) and not (advice and width == len(cells) == 1)):
                continue
            place = f"{unit} {number}"
            too_long = len(cells) > width and any(cell_text(cell).strip() for cell in cells[width:])
            if too_long or (advice is not None and len(cells) < width):
                problem = f"{counted(len(cells), 'cell')} where the table has {width}, starting {quoted(cells[0])}"
                raise LaSAError(f"{name}, {place}: {problem}. {advice or 'Give each column a name.'}")
            if width > 1 and list(cells) == names:
                raise LaSAError(f"{name}, {place}: the header again, as when files are joined. Remove it.")
            padded = cells if len(cells) >= width else [*cells, *[None] * (width - len(cells))]
            yield Row(place, dict(zip(columns, padded, strict=False)))

    table = Table(name, f"{form}, {'no header' if at is None else f'header in {unit} {numbers[at]}'}", columns, rows)
    table.is_grid = True
    if at:
        table.cautions.append(skipped_titles(name, unit, zip(numbers, head[:at], strict=False)))
    return table


def skipped_titles(name: str, unit: str, rows: Iterable[tuple[int, list[str]]]) -> str:
    titles = [f"{unit} {number} ({quoted(' '.join(cells).strip())})" for number, cells in rows]
    return f"{name}: skipped what stands above the header: {listed(titles)}."


def is_blank(cells: Sequence[Any]) -> bool:
    return not any(map(str.strip, map(cell_text, cells)))


def used_width(row: Sequence[str]) -> int:
    return max((index + 1 for index, cell in enumerate(row) if cell), default=0)
