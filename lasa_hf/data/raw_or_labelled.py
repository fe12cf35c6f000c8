"""Telling raw text from labelled data. Beside raw text there is often a source or a date, which is no label."""

import warnings
from enum import Enum, auto
from typing import Any

from ..core.errors_lasa import LaSAError
from ..tasks.tags import OUTSIDE
from . import names
from .columns import find_label, find_texts
from .labels.tags import tags_in
from .lists import as_list, as_words
from .options import ReadOptions
from .parts import several
from .sources import Data, Source
from .spans import holds_spans
from .table import NoLabelsError, Row, cell_text


class Labelling(Enum):
    NONE = auto()
    # A column could hold classes, and nothing says that it does.
    DOUBTFUL = auto()
    PRESENT = auto()


def labelling_of(data: Data, options: ReadOptions) -> set[Labelling]:
    """What the files are. With a `task`, which here is one of entities, classes do not count as labels."""
    with warnings.catch_warnings(action="ignore"):  # They come when the data is read in earnest.
        return {_of_one(item, options) for item in several(data)}


def _of_one(data: Data, options: ReadOptions) -> Labelling:
    try:
        source = Source(data, options)
        split = source.choose(None, "train")
        table = source.open(split, None, needs_labels=True)
        rows, texts = list(table.rows()), find_texts(table, options, None)
    except NoLabelsError:
        return Labelling.NONE
    except LaSAError:
        return Labelling.PRESENT  # So that `load_data` words the error.
    if any(not _is_blank(row.cells[name], options) for name in table.columns_called("entities") for row in rows):
        return Labelling.PRESENT
    try:
        columns = find_label(table, rows, texts, options, None)
    except NoLabelsError:
        return Labelling.NONE
    except LaSAError:
        columns = tuple(name for name in table.columns if name not in texts)
    filled = [name for name in columns if not all(_is_blank(row.cells[name], options) for row in rows)]
    if any(_marks_words(rows, texts[0], name) for name in filled):
        return Labelling.PRESENT
    if not filled or options.task:
        return Labelling.NONE
    is_named = any(names.name_key(name) in names.SURE_LABELS | names.LIKELY_LABELS for name in filled)
    # The first words of plain lines make a column only where one is needed.
    if is_named and (table.is_grid or source.open(split, None, needs_labels=False).columns == table.columns):
        return Labelling.PRESENT
    return Labelling.DOUBTFUL


def _is_blank(cell: Any, options: ReadOptions) -> bool:
    text = cell_text(cell).strip()
    return text in ("", options.no_label) or (text != OUTSIDE and all(tag == OUTSIDE for tag in tags_in(cell)))


def _marks_words(rows: list[Row], text: str, column: str) -> bool:
    """Generously, since faulty entities have to get their error, and not be left aside."""
    if any(holds_spans(row.cells[column]) or as_list(row.cells[column]) for row in rows):
        return True
    return sum(len(tags_in(row.cells[column])) == len(as_words(row.cells[text])) > 1 for row in rows) > len(rows) / 2
