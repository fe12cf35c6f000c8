"""Labelling data with a trained model, as a stream."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

from ..common.messages import counted, listed, warn
from ..core.decoding_lasa import Choice
from ..core.errors_lasa import LaSAError
from ..core.term_ids_lasa import mark_listed
from ..core.term_list_lasa import TermList
from ..tasks.encoding import joined
from ..tasks.within_text import WithinTextTask
from ..terms.loading import Terms
from .backends.base import DEFAULT_BATCH_SIZE, Backend, chunks
from .inputs import Input, Inputs, open_inputs
from .loaded import Trained, load_backend

if TYPE_CHECKING:
    from .devices import Device

Results = Iterator[tuple[Input, dict[str, Any]]]

_ENTITY_FIELDS = ("label", "score", "text", "start", "end")


class FailedRow(dict[str, Any]):
    """A row that has an `error` in place of a prediction."""


class EntityRows(Iterator[dict[str, Any]]):
    """Rows whose `fields` are known even if there is none."""

    def __init__(self, results: Results, inputs: Inputs, listed: bool):
        # A document's text, or its labelled entities, would stand again in each of its rows.
        lists = {name for row in inputs.table.sample for name, cell in row.cells.items() if isinstance(cell, list)}
        columns = [name for name in inputs.table.columns if name not in {*inputs.columns, *lists}]
        of_entity = [*_ENTITY_FIELDS, *["listed"] * listed]
        added = ["row", *of_entity]
        self.fields = [*_kept_names(columns, added).values(), *added]
        self._rows = _by_entity(results, of_entity, columns)

    def __next__(self) -> dict[str, Any]:
        return next(self._rows)


def predict(
    model: Trained,
    data: Any,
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
        model: The folder or Hub name of a trained model or an export, or what `load` gives.
        data: Whatever `load_data` takes, a file with one text to a line, or a list of texts, of pairs, of a
            tagger's word lists, or of dicts.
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
    backend = load_backend(model, batch_size, device, revision, terms).choosing(Choice(top_k, abstain_below), spans)
    if per_entity and (spans or not isinstance(backend.task, WithinTextTask)):
        raise LaSAError("`per_entity` is for a model that finds entities or tags words, and does not go with `spans`.")
    inputs = open_inputs(backend.task, data, split, options, needs_columns=per_entity)
    table = inputs.table
    # Known beforehand, so that all rows have the same fields, as a CSV file needs.
    if failing := [row.place for row in table.rows() if inputs.error(row)]:
        warn(f"{table.name} has {counted(len(failing), 'row')} with too long a text to predict on: {listed(failing)}.")
    results = with_progress(_stream(backend, inputs, spans, bool(failing)), show_progress)
    if per_entity:
        return EntityRows(results, inputs, backend.terms is not None)
    return (as_row(item.cells, result) for item, result in results)


def answer(backend: Backend, inputs: Iterable[Input], spans: bool) -> Results:
    """Each input with its prediction: the task's result, the term list's matches and, if asked, the spans."""
    for _, alike in groupby(inputs, lambda item: len(item.texts)):
        for items in chunks(alike, lambda item: item.size):
            columns = list(map(list, zip(*(item.texts for item in items), strict=True)))
            for item, result in zip(items, backend.task.results(backend, columns), strict=True):
                texts = list(map(joined, item.texts))
                if backend.terms is not None:
                    result |= _matches(result, texts, backend.terms)
                if spans:
                    result.update(zip(("spans", "pair_spans"), map(backend.tokenizer.segment, texts), strict=False))
                yield item, result


def as_row(cells: dict[str, Any], result: dict[str, Any]) -> dict[str, Any]:
    row = {name: cells[column] for column, name in _kept_names(list(cells), list(result)).items()} | result
    return FailedRow(row) if result.get("error") else row


def _matches(result: dict[str, Any], texts: Sequence[str], terms: TermList) -> dict[str, Any]:
    if "entities" in result:
        return {"entities": mark_listed(result["entities"], texts[0], terms)}
    return {
        name: [
            {"label": kind, "text": text[start:end], "start": start, "end": end}
            for start, end, kind in terms.match(text)
        ]
        for name, text in zip(("terms", "pair_terms"), texts, strict=False)
    }


def _stream(backend: Backend, inputs: Inputs, spans: bool, has_errors: bool) -> Results:
    empty = 0
    for item, result in answer(backend, inputs.read(), spans):
        if has_errors:
            result = (dict.fromkeys(result) if item.error else result) | {"error": item.error}
        empty += not item.error and not all(joined(text).strip() for text in item.texts)
        yield item, result
    backend.warn_of_truncation()
    if empty:
        warn(f"{inputs.table.name} has {counted(empty, 'row')} with an empty text, whose prediction means little.")


def with_progress(results: Results, shown: bool) -> Results:
    if not shown:
        yield from results
        return
    from ..common.progress import progress_bar  # Its library would slow a first answer.

    with progress_bar("Predicting", "row", shown) as bar:
        for each in results:
            yield each
            bar.update()


def _by_entity(results: Results, fields: Sequence[str], columns: Sequence[str]) -> Iterator[dict[str, Any]]:
    for number, (item, result) in enumerate(results, start=1):
        entities = result.pop("entities")
        for entity in [dict.fromkeys(fields)] if entities is None else entities:
            yield as_row({name: item.cells[name] for name in columns}, {"row": number} | entity | result)


def _kept_names(columns: Sequence[str], added: Sequence[str]) -> dict[str, str]:
    """The name under which each of the input's columns stands beside the `added` ones."""
    names = {}
    for column in columns:
        name = column
        while name in added or (name != column and name in columns):
            name = f"input_{name}"
        names[column] = name
    return names
