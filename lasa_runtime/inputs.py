"""From what a caller passes to the texts that a task reads. Nothing is guessed, so no row depends on another."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from lasa_hf.common.messages import listed_quoted, quoted
from lasa_hf.core.errors_lasa import ArgumentTypeError, LaSAError
from lasa_hf.predicting.rows import kept_names
from lasa_hf.tables.frames import is_frame, read_frame
from lasa_hf.tables.table import Row, Table
from lasa_hf.tasks import Tagging, Task
from lasa_hf.tasks.encoding import joined

_PLAIN = ("text", "text_pair")
_INPUTS = Table("the inputs", "Python objects", [], lambda: iter(()))


class Input(NamedTuple):
    cells: dict[str, Any]
    texts: list[Any]

    @property
    def characters(self) -> int:
        return sum(len(joined(text)) for text in self.texts)

    def answered(self, result: dict[str, Any]) -> dict[str, Any]:
        return {name: self.cells[key] for key, name in kept_names(list(self.cells), list(result)).items()} | result


def read_inputs(task: Task, inputs: Iterable[Any]) -> Iterator[Input]:
    if isinstance(inputs, str | bytes | Mapping) or not isinstance(inputs, Iterable):
        raise ArgumentTypeError(f"The inputs are a list of texts or of dicts, not a {type(inputs).__name__}.")
    # Iterating a DataFrame would give the names of its columns.
    items = (
        (row.cells for row in read_frame(inputs).rows()) if hasattr(inputs, "columns") and is_frame(inputs) else inputs
    )
    for number, item in enumerate(items, start=1):
        row = Row(f"row {number}", _cells(task, item, number))
        yield Input(row.cells, [task.read_text(_INPUTS, row, column) for column in _text_fields(task, row)])


def _cells(task: Task, item: Any, number: int) -> dict[str, Any]:
    if isinstance(item, str):
        return {"text": str(item)}
    if isinstance(item, Mapping):
        return dict(item)
    if isinstance(item, Sequence) and all(isinstance(part, str) for part in item):
        if isinstance(task, Tagging):
            return {"tokens": list(item)}
        if task.takes_pairs and len(item) == 2:
            return dict(zip(_PLAIN, item, strict=True))
    raise ArgumentTypeError(f"the inputs, row {number}: expected a text, a pair or a dict, not {quoted(item)}.")


def _text_fields(task: Task, row: Row) -> Sequence[str]:
    """The columns that the model was trained on, or the plain form's. Only `train` records how many texts it takes."""
    counts = [len(task.texts)] if task.texts else [2, 1] if task.takes_pairs else [1]
    choices = [task.texts] * bool(task.texts) + [_PLAIN[:count] for count in counts]
    choices += [("tokens",)] * isinstance(task, Tagging)
    if 2 not in counts and "text_pair" in row.cells:
        raise LaSAError(f"the inputs, {row.place}: this model takes one text to a row, not a pair.")
    for fields in choices:
        if all(name in row.cells for name in fields):
            return fields
    wanted = ", or ".join(" and ".join(map(quoted, fields)) for fields in dict.fromkeys(choices))
    raise LaSAError(
        f"the inputs, {row.place}: expected {wanted}, and found {listed_quoted(list(row.cells)) or 'nothing'}."
    )
