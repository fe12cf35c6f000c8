"""From what a caller passes to the texts that a task reads. Nothing is guessed, so no row depends on another."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ..common.messages import counted, listed_quoted, quoted
from ..core.errors_lasa import ArgumentTypeError, LaSAError
from ..data.frames import is_frame, native, read_frame
from ..data.labels.reading import read_text
from ..data.table import Row, Table
from ..tasks import Tagging, Task
from ..tasks.encoding import joined
from .rows import kept_names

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
        row = Row(f"row {number}", _cells(task, _plain(item), number))
        fields = _text_fields(task, row)
        texts = Row(row.place, {name: _plain(row.cells[name]) for name in fields})
        yield Input(row.cells, [read_text(task, _INPUTS, texts, name) for name in fields])


def _plain(value: Any) -> Any:
    """An array or a tuple of words would otherwise be read as its printed form."""
    return list(value) if isinstance(value, tuple) else native(value)


def _cells(task: Task, item: Any, number: int) -> dict[str, Any]:
    if isinstance(item, str):
        return {"text": str(item)}
    if isinstance(item, Mapping):
        return dict(item)
    found = type(item).__name__
    if isinstance(item, Sequence) and not isinstance(item, bytes):
        if odd := [type(part).__name__ for part in item if not isinstance(part, str)]:
            found = f"a list with {odd[0]} in it"
        elif isinstance(task, Tagging):
            return {"tokens": list(item)}
        elif task.takes_pairs and len(item) == 2:
            return dict(zip(_PLAIN, item, strict=True))
        else:
            found = f"a list of {counted(len(item), 'text')}"
    forms = [("a text", "a pair")[count - 1] for count in sorted(_text_counts(task))]
    forms += ["a list of words"] * isinstance(task, Tagging)
    raise ArgumentTypeError(f"the inputs, row {number}: expected {', '.join(forms)} or a dict, not {found}.")


def _text_counts(task: Task) -> list[int]:
    """Only `train` records how many texts a model takes."""
    return [len(task.texts)] if task.texts else [2, 1] if task.takes_pairs else [1]


def _text_fields(task: Task, row: Row) -> Sequence[str]:
    """The columns that the model was trained on, or the plain form's."""
    counts = _text_counts(task)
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
