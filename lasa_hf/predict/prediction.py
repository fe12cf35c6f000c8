"""Labelling data with a trained model, as a stream."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from ..common.messages import counted, listed, logger, warn
from ..common.progress import progress_bar
from ..core.decoding_lasa import Choice
from ..core.errors_lasa import LaSAError
from ..data.columns import find_texts
from ..data.examples import describe_columns
from ..data.labels.reading import read_text
from ..data.options import ReadOptions
from ..data.sources import Data, Source
from ..data.table import Row, Table, cell_text, length_problem
from ..tasks.encoding import joined
from ..tasks.within_text import WithinTextTask
from ..terms.loading import Terms
from .backends.base import DEFAULT_BATCH_SIZE, Backend, chunks
from .backends.choosing import load_reader
from .listed import terms_of, with_terms
from .loaded import Trained
from .rows import check_has_spans, kept_names, results_of

if TYPE_CHECKING:
    from .devices import Device

Results = Iterator[tuple[Row, dict[str, Any]]]

_ENTITY_FIELDS = ("label", "score", "text", "start", "end")


class FailedRow(dict[str, Any]):
    """A row that has an `error` in place of a prediction."""


class EntityRows(Iterator[dict[str, Any]]):
    """Rows whose `fields` are known even if there is none."""

    def __init__(self, results: Results, columns: Sequence[str], listed: bool = False):
        of_entity = [*_ENTITY_FIELDS, *["listed"] * listed]
        added = ["row", *of_entity]
        self.fields = [*kept_names(columns, added).values(), *added]
        self._rows = _with_cells(_by_entity(results, of_entity), columns)

    def __next__(self) -> dict[str, Any]:
        return next(self._rows)


def predict(
    model: Trained,
    data: Data,
    *,
    split: str | None = None,
    terms: Terms | None = None,
    spans: bool = False,
    per_entity: bool = False,
    top_k: int | None = None,
    abstain_below: float | None = None,
    batch_size: int = DEFAULT_BATCH_SIZE,
    device: "Device" = None,
    revision: str | None = None,
    show_progress: bool = False,
    **options: Any,
) -> Iterator[dict[str, Any]]:
    """Yield each row of the data, in order, with its `label` and `score`, or its `entities`.

    A column that has one of these names already is kept with `input_` before it. If a text is over the limit of
    length, all rows get an `error`: `None`, or for that row the reason, with `None` for its prediction.
    A model with a term list says of each entity whether it is `listed`, or adds the `terms` that match in the text.

    Args:
        model: The folder or Hub name of a trained model, or what `load` gives.
        data: Whatever `load_data` takes, a file with one text to a line, or a list of texts.
        split: For a folder or a data set with several.
        spans: Whether to add the text's `spans`, and `pair_spans` for a second text.
        per_entity: Whether to yield each entity as a row: its `label`, `score`, `text`, `start` and `end`, with the
            number of its `row` and that row's columns but the text.
        top_k: How many of the likeliest labels to add as `top_k`, each with its `label` and `score`.
        abstain_below: The confidence that an answer needs. Each row gets `abstained`, and if so `None` as its `label`.
        terms: Terms to add to the model's own list for this call, in any form that `train` takes.
        device: Such as `"cpu"` or `"cuda:1"`. By default the accelerator, if there is one.
        revision: The branch, tag or commit of a model on the Hub.
        **options: The reading flags, as for `load_data`.

    Example:
        >>> next(predict("out", ["My card has not arrived."]))["label"]
    """
    reading, choice = ReadOptions(**options), Choice(top_k, abstain_below)
    source = Source(data, reading)
    split = source.choose(split, None)
    reader = with_terms(load_reader(model, batch_size, device, revision), terms)
    reader.task = reader.task.choosing(choice)
    if spans:
        check_has_spans(reader, model)
    if per_entity and (spans or not isinstance(reader.task, WithinTextTask)):
        raise LaSAError("`per_entity` is for a model that finds entities or tags words, and does not go with `spans`.")
    table = source.open(split, reader.task, needs_labels=False)
    columns = find_texts(table, reading, reader.task)
    logger.info(f"Read {describe_columns(table, columns)}")
    # Known beforehand, so that all rows have the same fields, as a CSV file needs.
    if failing := [row.place for row in table.rows() if _error(row, columns)]:
        warn(f"{table.name} has {counted(len(failing), 'row')} with too long a text to predict on: {listed(failing)}.")
    results = _stream(reader, table, columns, spans, bool(failing), show_progress)
    if not per_entity:
        return _with_cells(results, table.columns)
    # A document's text, or its labelled entities, would stand again in each of its rows.
    lists = {name for row in table.sample for name, cell in row.cells.items() if isinstance(cell, list)}
    kept = [name for name in table.columns if name not in {*columns, *lists}]
    return EntityRows(results, kept, terms_of(reader.tokenizer) is not None)


def _error(row: Row, columns: Sequence[str]) -> str | None:
    return next((f"{row.place}: {problem}." for column in columns if (problem := length_problem(row, column))), None)


def _stream(
    reader: Backend, table: Table, columns: Sequence[str], spans: bool, has_errors: bool, show_progress: bool
) -> Results:
    empty = 0
    # Stands in for a row that is too long, to show which fields that row has to leave empty.
    blank = Row("", dict.fromkeys(columns, ""))
    with progress_bar("Predicting", "row", show_progress) as bar:
        for rows in chunks(table.rows(), lambda row: sum(len(cell_text(cell)) for cell in row.cells.values())):
            errors = [_error(row, columns) for row in rows]
            usable = [blank if error else row for row, error in zip(rows, errors, strict=True)]
            texts = [[read_text(reader.task, table, row, column) for row in usable] for column in columns]
            results = results_of(reader, texts, spans)
            for row, error, result, *read in zip(rows, errors, results, *texts, strict=True):
                if has_errors:
                    result = (dict.fromkeys(result) if error else result) | {"error": error}
                empty += not error and not all(joined(text).strip() for text in read)
                yield row, result
            bar.update(len(rows))
    reader.warn_of_truncation()
    if empty:
        warn(f"{table.name} has {counted(empty, 'row')} with an empty text, whose prediction means little.")


def _by_entity(results: Results, fields: Sequence[str]) -> Results:
    for number, (row, result) in enumerate(results, start=1):
        entities = result.pop("entities")
        for entity in [dict.fromkeys(fields)] if entities is None else entities:
            yield row, {"row": number} | entity | result


def _with_cells(results: Results, columns: Sequence[str]) -> Iterator[dict[str, Any]]:
    names = None
    for row, result in results:
        names = kept_names(columns, list(result)) if names is None else names
        fields = {name: row.cells[column] for column, name in names.items()} | result
        yield FailedRow(fields) if result.get("error") else fields
