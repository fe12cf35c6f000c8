"""From a table to rows."""

import math
from array import array
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from ..common.messages import counted, listed_quoted, quoted, warn
from ..core.errors_lasa import LaSAError
from ..tasks import MultiLabel, Task, asked_task
from .columns import find_column, find_label, find_texts
from .conflicts import is_one_label, with_labels_joined
from .dialects.predictions import predicted_column
from .dialects.reviews import source_of
from .frames import is_blank
from .labels.cells import LabelCells, are_unnamed
from .labels.detection import infer_task
from .labels.reading import READERS, prepare_cells, read_text
from .names import column_name
from .numbers import parse_number
from .omissions import Places
from .options import ReadOptions
from .rows import PREDICTED, TEXT_KEYS, answers_of, make_rows
from .spans import holds_spans
from .spool import Spool
from .table import NoLabelsError, Row, Table, cell_text, check_length
from .unopened import without_unopened

if TYPE_CHECKING:
    from datasets import Dataset

_TOTALS = ("total", "totals", "sum", "grand total", "subtotal", "average", "mean")
_LEAST_SUMMED = 5


def describe_columns(table: Table, texts: Sequence[str], label: Sequence[str] = ()) -> str:
    parts = [f"text in {' and '.join(map(quoted, texts))}"]
    if label:
        parts.append(f"label in {listed_quoted(label)}")
        used = {*texts, *label, *table.bookkeeping}
        if unused := [column for column in table.columns if column not in used]:
            parts.append(f"not used: {listed_quoted(unused)}")
    return f"{table.name}: {table.form}; {'; '.join(parts)}"


def read_examples(
    table: Table,
    options: ReadOptions,
    known: Task | None = None,
    group_by: str | None = None,
    checks_labels: bool = True,
) -> tuple[Task, "Dataset"]:
    """Read a whole table. Labels stay names, so that one which a model lacks can still be scored, as a miss."""
    rows = list(table.rows())
    task, stream = stream_examples(table, rows, rows, options, known, group_by)
    examples = make_rows(stream)
    if known and known.has_classes and checks_labels:
        check_known(table.name, answers_of(examples), known)
    return task, examples


def stream_examples(
    table: Table,
    rows: Iterable[Row],
    sample: Sequence[Row],
    options: ReadOptions,
    known: Task | None = None,
    group_by: str | None = None,
) -> tuple[Task, Iterator[dict[str, Any]]]:
    """The task, and a stream of its examples. It goes through `rows` several times, and finds columns in `sample`."""
    texts = find_texts(table, options, known)
    rows = _with_text(table, rows, texts)
    group = (find_column(table, name, "`group_by`"),) if (name := column_name(group_by)) else ()
    label = find_label(table, sample, texts + group, options, known)
    if len({*texts, *label}) < len(texts) + len(label):
        raise LaSAError(f"{table.name}: each text and label needs its own column, not {listed_quoted(texts + label)}.")
    _check_for_spills(table, rows, texts, label, options)
    kind = type(known) if known else asked_task(options.task)
    if len(label) > 1 and kind and not kind.takes_label_columns:
        raise LaSAError(f"Only multi-label data has several `label` columns, and this task is {kind.name}.")
    source = LabelCells(table, rows, label, options, known, texts)
    source = without_unopened(source) if len(label) > 1 else source
    kind = kind or infer_task(source)
    if not kind.takes_pairs and len(texts) > 1:
        raise LaSAError(
            f"{table.name}: offsets count in one text, not in {listed_quoted(texts)}. Name it with `text`."
        )
    if len(label) == 1 and (kind is MultiLabel or any(map(holds_spans, source.cells))):
        source = without_unopened(source)
    elif len(label) == 1 and kind.takes_pairs:
        _check_for_totals(source)
    source = prepare_cells(kind, source)
    answers, names = READERS[kind.name](source)
    task = kind(texts, label, tuple(names), kind.takes_label_columns and not source.are_strings)
    examples = _examples(kind, source, answers, group)
    if kind is MultiLabel and len(label) == 1 and all(map(is_one_label, source.cells)):
        examples = with_labels_joined(examples)
    return replace(task, integer_labels=task.gives_integers), examples


def _with_text(table: Table, rows: Iterable[Row], texts: Sequence[str]) -> Iterable[Row]:
    """A row without text gets no prediction, so it is neither learned from nor scored."""
    blank, halves, filled = Places(), Places(), set[str]()
    for row in rows:
        for column in texts:
            check_length(table, row, column)
        filled.update(present := [column for column in texts if not is_blank(row.cells[column])])
        if len(present) < len(texts):
            (halves if present else blank).add(row.place)
    if empty := [column for column in texts if column not in filled]:
        raise LaSAError(f"{table.name} has no text in {quoted(empty[0])}. Name another column with `text`.")
    if halves.count:
        warn(f"{table.name}: kept {counted(halves.count, 'pair')} with one text blank: {halves}.")
    if not blank.count:
        return rows
    warn(f"{table.name}: left out {counted(blank.count, 'row')} with no text in {listed_quoted(texts)}: {blank}.")
    return Spool(row for row in rows if not is_blank([row.cells[column] for column in texts]))


def _examples(
    kind: type[Task], source: LabelCells, answers: Iterable[Any], group: Sequence[str]
) -> Iterator[dict[str, Any]]:
    table, texts = source.table, dict(zip(TEXT_KEYS, source.texts, strict=False))
    unlabelled = Places()
    marks: set[str] = set()
    count, are_predicted = 0, tuple(source.columns) == (predicted_column(table),)
    for row, answer in zip(source.rows, answers, strict=True):
        if answer is None:
            unlabelled.add(row.place)
            marks.add(cell_text(row.cells[source.columns[0]])[:100])
            continue
        example = {key: read_text(kind, table, row, column, answer) for key, column in texts.items()}
        count += 1
        yield (
            example
            | {"label": answer, "place": row.place, "source": PREDICTED if are_predicted else source_of(table, row)}
            | ({"group": cell_text(row.cells[group[0]]).strip()} if group else {})
        )

    marked = listed_quoted(sorted(marks), 3)
    if not count:
        raise NoLabelsError(f"{table.name} has no labels in {listed_quoted(source.columns)}, but only {marked}.")
    if unlabelled.count:
        warn(
            f"{table.name}: set aside {counted(unlabelled.count, 'row')} without a label ({marked}): {unlabelled}. "
            "`no_label` says what stands for none."
        )


def _check_for_spills(
    table: Table, rows: Iterable[Row], texts: Sequence[str], label: Sequence[str], options: ReadOptions
) -> None:
    """A text with an unquoted delimiter runs on into columns that the header does not name."""
    for column, following in pairwise(table.columns if table.is_grid else ()):
        if column in texts and not column.isdigit() and following.isdigit() and following not in (*texts, *label):
            spilled = (row for row in rows if _has_letters(row.cells[following]))
            if row := next(spilled, None):
                problem = (
                    f"{table.name}, {row.place}: {quoted(row.cells[following])} stands in a column without a name. If "
                    "it is the rest of a text, put quotes around that text."
                )
                if not options.text:
                    raise LaSAError(f"{problem} If it is a note, pass `text={column!r}`.")
                warn(problem)


def _has_letters(cell: Any) -> bool:
    return any(map(str.isalpha, cell_text(cell)))


def _says_total(cell: Any) -> bool:
    return cell_text(cell).strip(" :").casefold() in _TOTALS


def _check_for_totals(source: LabelCells) -> None:
    """A spreadsheet's last row is often a sum, which would be a gross outlier or a class of its own."""
    ((place, cells),) = deque(source.rows, maxlen=1)
    label = cell_text(cells[source.columns[0]])
    if not label.strip() or sum(cell_text(cell) == label for cell in source.cells) > 1:
        return
    has_text = any(_has_letters(cells[name]) and not _says_total(cells[name]) for name in source.texts)
    is_total = not has_text and any(map(_says_total, cells.values()))
    if last := parse_number(label, "."):
        sizes = array("d", (abs(parse_number(cell_text(cell), ".") or 0) for cell in source.cells))
        is_total |= sum(map(bool, sizes)) > _LEAST_SUMMED and math.isclose(2 * last, sum(sizes), rel_tol=1e-4)
    if is_total and source.table.sample[2:]:
        raise LaSAError(f"{source.table.name}, {place} is a row of totals. Remove it.")


def check_known(name: str, values: list[Any], known: Task) -> None:
    found = set(known.count(values))
    if not (unknown := sorted(found - set(known.labels))):
        return
    if are_unnamed(known.labels):
        raise LaSAError(
            f"The model's labels have no names, so nothing says which of {listed_quoted(known.labels, 3)} is "
            f"{quoted(unknown[0])} in {name}. Label the rows 0 to {len(known.labels) - 1}, or put the names "
            'into "id2label" in the model\'s config.json.'
        )
    problem = f"{name} has labels that training lacks: {listed_quoted(unknown)}"
    if len(unknown) == len(found):
        raise LaSAError(f"{problem}. Expected {listed_quoted(known.labels)}. Is `label` the right column?")
    warn(f"{problem}. They count as misses.")
