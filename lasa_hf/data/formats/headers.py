"""Telling a table's header from the titles above it and from its data."""

from collections.abc import Collection, Sequence
from statistics import mean

from ..names import KNOWN, LIKELY_LABELS, LIKELY_TEXTS, name_key
from ..numbers import is_number
from ..table import most_common

MOST_TITLE_ROWS = 20
_MOST_NAME_WORDS = 3
# The other familiar names, such as "question" and "price", are also usual as labels.
_SURE_NAMES = KNOWN - LIKELY_TEXTS - LIKELY_LABELS

Rows = list[list[str]]


def find_header(head: Rows, gaps: Collection[int], expected: Collection[str], exists: bool) -> tuple[int, bool | None]:
    """The row that is likeliest to be the header, and whether it is; `None` if that is in doubt.

    Args:
        head: The first rows that are not blank.
        gaps: Which of them follow a blank row.
        expected: Names that would show a row to be the header.
        exists: Whether the user says that there is a header, which leaves no doubt.
    """
    sure = _SURE_NAMES | {name_key(name) for name in expected if not name.isdigit()}
    known = KNOWN | sure
    usual = most_common(map(_filled, head))
    top = _below_titles(head, gaps, sure, usual)
    best: tuple[int, bool | None] | None = None
    most = 0
    for index, row in enumerate(head[:MOST_TITLE_ROWS][top:], start=top):
        familiar = [place for place, cell in enumerate(row) if name_key(cell) in known]
        if len(familiar) <= most or not _is_full(row, usual):
            continue
        # "question" is a label if it comes again further down.
        below = [other for other in head[index + 1 :] if other != row]
        if all(row[place] in filled_cells(below, place) for place in familiar):
            continue
        only_titles_above = all(_filled(above) < _filled(row) or _is_caption(above) for above in head[top:index])
        all_names = all(len(cell.split()) <= _MOST_NAME_WORDS and not is_number(cell) for cell in row)
        if len(familiar) == 1 and not (only_titles_above and all_names):
            continue
        is_sure = _count(row, sure) > 0
        if any(_is_data(above, below, usual) for above in head[top:index]) and not (is_sure and exists):
            if not exists:
                best = best or (index, None)
            continue
        in_doubt = not is_sure and not exists and _could_be_data(row, below)
        best, most = (index, None if in_doubt else True), len(familiar)
    if best:
        return best
    top = next((index for index in range(top, len(head)) if _filled(head[index]) >= min(2, usual)), top)
    verdict = _unlike_its_columns(head[top], head[top + 1 :])
    if verdict and (_is_caption(head[top]) or _could_be_data(head[top], head[top + 1 :])):
        verdict = None
    return top, exists or verdict


def _below_titles(head: Rows, gaps: Collection[int], sure: Collection[str], usual: int) -> int:
    """Where the table starts, if a blank row or a caption's colon sets titles apart that are as wide as it is."""
    top = 0
    for index in range(1, min(len(head) - 1, MOST_TITLE_ROWS)):
        above, row, below = head[index - 1], head[index], head[index + 1 :]
        is_named = _is_full(above, usual) and (_count(above, sure) or _count(above, KNOWN) > 1)
        if _is_data(above, below, usual) or (is_named and not _is_caption(above)):
            break
        if (index in gaps or _is_caption(above)) and _is_full(row, usual) and not _is_caption(row):
            verdict = _unlike_its_columns(row, below)
            if verdict or (verdict is None and (_is_caption(above) or _count(row, KNOWN))):
                top = index
    return top


def _filled(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def _is_full(row: Sequence[str], usual: int) -> bool:
    # A table that pandas wrote has one unnamed column.
    return _filled(row) >= max(usual - 1, min(usual, 2))


def _count(row: Sequence[str], names: Collection[str]) -> int:
    return sum(name_key(cell) in names for cell in row)


def filled_cells(rows: Rows, index: int) -> list[str]:
    return [row[index] for row in rows if index < len(row) and row[index]]


def _is_prose(column: list[str]) -> bool:
    return mean(len(cell.split()) for cell in column) > _MOST_NAME_WORDS


def repeats(column: list[str]) -> bool:
    return len(set(column)) <= len(column) / 2


def _with_columns(row: list[str], below: Rows) -> list[tuple[str, list[str]]]:
    return [(cell, column) for index, cell in enumerate(row) if cell and (column := filled_cells(below, index))]


def _is_caption(row: list[str]) -> bool:
    """Whether a row is like "Exported by:", "Jane"."""
    return len(row) > 1 and row[0].endswith(":") and not row[1].endswith(":")


def _is_data(row: list[str], below: Rows, usual: int) -> bool:
    """Whether a row is too much like those below to be skipped as a title."""
    filled = _filled(row)
    if _is_caption(row) or filled < min(2, usual):
        return False
    return usual == 1 or any(
        cell in column or (filled >= usual and all(map(is_number, [cell, *column])))
        for cell, column in _with_columns(row, below)
    )


def _could_be_data(row: list[str], below: Rows) -> bool:
    """Whether what looks like names could be a short text and a rare label, as in "Love it", "feedback"."""
    cells = _with_columns(row, below)
    if any(all(map(is_number, column)) and not is_number(cell) for cell, column in cells):
        return False
    texts = [cell for cell, column in cells if _is_prose(column)]
    labels = [cell for cell, column in cells if not _is_prose(column) and repeats(column)]
    phrases = [cell for cell in texts if " " in cell or cell[-1] in ".!"]
    has_phrase = any(not _count(cell.split(), KNOWN) for cell in phrases)
    return has_phrase or bool(texts and _count(labels, LIKELY_TEXTS) and not _count(labels, LIKELY_LABELS))


def _unlike_its_columns(row: list[str], below: Rows) -> bool | None:
    """Whether a row is unlike those below it; `None` if the columns disagree or say too little."""
    sure: set[bool] = set()
    likely: list[bool] = []
    for cell, column in _with_columns(row, below):
        if cell in column:
            sure.add(False)
        elif all(map(is_number, column)):
            sure.add(not is_number(cell))
        elif _is_prose(column):
            likely.append(len(cell.split()) <= _MOST_NAME_WORDS)
            if is_number(cell):
                sure.add(True)
        elif repeats(column):
            likely.append(True)
    # One short text is too little to give up a row for.
    votes = sure or (set() if likely == [True] else set(likely))
    return votes.pop() if len(votes) == 1 else None
