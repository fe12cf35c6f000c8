"""From rows of cells, as in a CSV file or a sheet, to a table with named columns."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import islice
from statistics import mean
from typing import Any

from .names import KNOWN, name_key
from .numbers import is_number
from .table import Row, Table, cell_text, counted, listed, listed_quoted, quoted

Grid = Callable[[], Iterator[tuple[int, Sequence[Any]]]]

_HEAD_ROWS = 1000
_HEAD_CELL_LENGTH = 200
_MOST_TITLE_ROWS = 20
_MOST_NAME_WORDS = 3


def grid_table(
    name: str, form: str, grid: Grid, header: bool | None, expected: Collection[str], unit: str, advice: str | None
) -> Table:
    """Find the header and check each row against it.

    Args:
        grid: Yields each row's number and cells.
        header: Whether there is one, if known.
        expected: Names that would show a row to be the header.
        advice: What to say about a row of the wrong length. `None` for sheets, whose rows end at their last value.
    """

    def filled_rows() -> Iterator[tuple[int, Sequence[Any]]]:
        return ((number, cells) for number, cells in grid() if any(cell_text(cell).strip() for cell in cells))

    numbers, head = [], []
    for number, cells in islice(filled_rows(), _HEAD_ROWS):
        numbers.append(number)
        head.append([cell_text(cell).strip()[:_HEAD_CELL_LENGTH] for cell in cells])
    if not head:
        raise ValueError(f"{name} holds no rows.")
    at = None if header is False else _named_header(head, expected)
    if at is None and header is not False:
        at = next(index for index, row in enumerate(head) if _filled(row) >= min(2, _usual_fill(head)))
        header = header or _looks_like_header(head[at], head[at + 1 :])
        if header is None:
            raise ValueError(
                f"{name}, {unit} {numbers[at]}: {listed_quoted(head[at], 4)} could be column names or the first row. "
                "Pass --header or --no-header."
            )
        at = at if header else None

    start = 0 if at is None else at + 1
    names = [] if at is None else head[at]
    width = max(map(_used_width, head[at or 0 :]))
    if advice is not None:
        width = min(width, len(names) or most_common(map(len, head)))
    columns = _column_names(names, width)

    def rows() -> Iterator[Row]:
        for number, cells in islice(filled_rows(), start, None):
            place = f"{unit} {number}"
            too_long = any(cell_text(cell).strip() for cell in cells[width:])
            if too_long or (advice is not None and len(cells) < width):
                problem = f"{counted(len(cells), 'cell')} where the table has {width}, starting {quoted(cells[0])}"
                raise ValueError(f"{name}, {place}: {problem}. {advice or 'Give each column a name.'}")
            if width > 1 and list(cells) == names:
                raise ValueError(f"{name}, {place}: the header again, as when files are joined. Remove it.")
            yield Row(place, dict(zip(columns, [*cells, *[None] * (width - len(cells))], strict=False)))

    table = Table(name, f"{form}, {'no header' if at is None else f'header in {unit} {numbers[at]}'}", columns, rows)
    if at:
        titles = [f"{unit} {numbers[index]} ({quoted(' '.join(head[index]).strip())})" for index in range(at)]
        table.cautions.append(f"{name}: skipped what stands above the header: {listed(titles)}.")
    return table


def most_common(sizes: Iterable[int]) -> int:
    """The most frequent size, and the largest of several."""
    return max(Counter(sizes).items(), key=lambda item: item[::-1])[0]


def _filled(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def _usual_fill(head: list[list[str]]) -> int:
    return most_common(map(_filled, head))


def _used_width(row: Sequence[str]) -> int:
    return max((index + 1 for index, cell in enumerate(row) if cell), default=0)


def _column(rows: list[list[str]], index: int) -> list[str]:
    return [row[index] for row in rows if index < len(row) and row[index]]


def _named_header(head: list[list[str]], expected: Collection[str]) -> int | None:
    """The row near the top with the most familiar column names."""
    known = KNOWN | {name_key(name) for name in expected if not name.isdigit()}
    usual = _usual_fill(head)
    best, most = None, 0
    for index, row in enumerate(head[:_MOST_TITLE_ROWS]):
        familiar = [place for place, cell in enumerate(row) if name_key(cell) in known]
        # A table that pandas wrote has one unnamed column.
        if len(familiar) <= most or _filled(row) < max(usual - 1, min(usual, 2)):
            continue
        # "question" is a label if it comes again further down.
        below = [other for other in head[index + 1 :] if other != row]
        if all(row[place] in _column(below, place) for place in familiar):
            continue
        only_titles_above = all(_filled(above) < _filled(row) for above in head[:index])
        all_names = all(len(cell.split()) <= _MOST_NAME_WORDS and not is_number(cell) for cell in row)
        if len(familiar) > 1 or (only_titles_above and all_names):
            best, most = index, len(familiar)
    return best


def _looks_like_header(first: list[str], rest: list[list[str]]) -> bool | None:
    """Whether a row is unlike those below it; `None` if the columns disagree or say too little."""
    sure: set[bool] = set()
    likely: list[bool] = []
    for index, cell in enumerate(first):
        if not cell or not (column := _column(rest, index)):
            continue
        if cell in column:
            sure.add(False)
        elif all(map(is_number, column)):
            sure.add(not is_number(cell))
        elif mean(len(other.split()) for other in column) > _MOST_NAME_WORDS:
            likely.append(len(cell.split()) <= _MOST_NAME_WORDS)
            if is_number(cell):
                sure.add(True)
        elif len(set(column)) <= len(column) / 2:
            likely.append(True)
    # One short text is too little to give up a row for.
    votes = sure or (set() if likely == [True] else set(likely))
    return votes.pop() if len(votes) == 1 else None


def _column_names(header: list[str], width: int) -> list[str]:
    """A column without a name goes by its number, and one with a repeated name by both."""
    names = [(header[index] if index < len(header) else "") or str(index + 1) for index in range(width)]
    uses = Counter(names)
    return [name if uses[name] == 1 else f"{name} (column {number})" for number, name in enumerate(names, start=1)]
