"""Each task's way from cells to its texts and answers."""

from dataclasses import replace
from typing import Any

from ...common.messages import counted
from ...core.errors_lasa import LaSAError
from ...tasks import Classes, Entities, MultiLabel, Regression, Tagging, Task
from ...tasks.entities_by_tags import EntitiesByTags
from ..lists import as_list, as_words
from ..options import ReadOptions
from ..spans import holds_spans
from ..table import Row, Table, cell_text, row_text
from .cells import LabelCells
from .classes import read_classes, read_label_sets
from .entities import entity_text, read_entities, tagged_rows
from .tags import read_tags
from .values import read_values

READERS = {
    Classes.name: read_classes,
    MultiLabel.name: read_label_sets,
    Regression.name: read_values,
    Tagging.name: read_tags,
    Entities.name: read_entities,
}


def prepare_cells(task: type[Task], source: LabelCells) -> LabelCells:
    """The rows as the task's reader takes them: for a tagger, offsets become words with tags."""
    if task.name == Tagging.name and any(map(holds_spans, source.cells)):
        return replace(source, rows=list(tagged_rows(source)))
    return source


def read_text(task: Task | type[Task], table: Table, row: Row, column: str, answer: Any = None) -> Any:
    """A cell as the text of an example with this answer or, without one, as a text to predict on."""
    if task.has_offsets:
        return entity_text(table, row, column)
    if task.name != Tagging.name:
        return row_text(table, row, column).strip()
    cell = row.cells[column]
    # A footnote mark such as "[1]" is running text.
    opens_a_list = not isinstance(cell, str) or cell.strip().startswith(("['", '["', "[]"))
    if answer is None and not (opens_a_list and as_list(cell) is not None):
        return row_text(table, row, column)
    words = list(map(cell_text, as_words(cell)))
    if answer is not None and len(words) != len(answer):
        raise LaSAError(f"{table.name}, {row.place}: {counted(len(words), 'word')} and {counted(len(answer), 'tag')}.")
    return words


def task_to_score(task: Task, table: Table, options: ReadOptions) -> Task:
    """A tagger reads a text with offsets as running text, so that it is scored on what `predict` would give."""
    columns = options.label_columns or [name for name in task.label if name in table.columns] or table.columns
    cells = [row.cells.get(column) for row in table.sample for column in columns]
    has_offsets = any(map(holds_spans, cells)) or all(cell == [] for cell in cells)
    if not (isinstance(task, Tagging) and task.marks_entities and has_offsets):
        return task
    return EntitiesByTags(labels=tuple(sorted(task.entity_types)), tags=task.labels, threshold=task.threshold)
