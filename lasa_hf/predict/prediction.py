"""Labelling data with a trained model, as a stream."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, groupby, islice
from typing import TYPE_CHECKING, Any

from ..common.messages import counted, warn
from ..core.decoding_lasa import Choice
from ..core.errors_lasa import LaSAError
from ..core.term_ids_lasa import mark_listed
from ..core.term_list_lasa import TermList
from ..core.whole_text_lasa import encode_and_mark, takes_windows
from ..core.windows_lasa import window_length
from ..data.frames import is_blank
from ..data.table import cell_text
from ..tasks import Task
from ..tasks.encoding import joined
from ..tasks.whole_text import WholeTextTask
from ..tasks.within_text import WithinTextTask
from ..terms.loading import Terms
from .backends.base import DEFAULT_BATCH_SIZE, Backend, chunks
from .inputs import Input, Inputs, are_plain_texts, lacks_text, open_inputs
from .loaded import Trained, load_backend, version_of, with_fallback
from .rows import EntityRows, Results, as_row
from .several import together
from .unfinished import Unfinished

if TYPE_CHECKING:
    from .devices import Device

_PLAIN_ROWS = 16_384


def predict(
    model: Trained | list[Trained],
    data: Any,
    *,
    fallback: Trained | None = None,
    split: str | None = None,
    terms: Terms | None = None,
    spans: bool = False,
    per_entity: bool = False,
    top_k: int | None = None,
    abstain_below: float | None = None,
    threshold: float | None = None,
    batch_size: int = DEFAULT_BATCH_SIZE,
    device: "Device" = None,
    revision: str | None = None,
    unfinished: Unfinished | None = None,
    show_progress: bool = False,
    **options: Any,
) -> Iterator[dict[str, Any]]:
    """Yield each row of the data, in order, with its `label` and `score`, or its `entities`.

    A column that has one of these names already is kept with `input_` before it. If a text is missing, blank or
    too long, all rows get an `error`: `None`, or for that row the reason, with `None` for its label.
    If a text is cut at the model's length, as a long pair is, all rows get `truncated`.
    A model with a term list says of each entity whether it is `listed`, or adds the `terms` that match in the text.
    If the list has ids, each of these gets an `id`, a `name` and an `id_score`, which are `None` where no id fits.

    Args:
        model: The folder or Hub name of a trained model or an export, or what `load` gives. A list of a classifier
            and an entity model gives rows with both answers.
        data: Whatever `load_data` takes, a file with one text to a line, or a list of texts, of pairs, of a
            tagger's word lists, or of dicts.
        fallback: For a distilled `model`, its teacher, which answers where that is unsure. Each row then says whom it
            is `answered_by`.
        split: For a folder or a data set with several.
        spans: Whether to add the text's `spans`, and `pair_spans` for a second text.
        per_entity: Whether to yield each entity as a row: its `label`, `score`, `text`, `start` and `end`, with the
            `sentence` around it, the number of its `row` and that row's columns but the text.
        top_k: How many of the likeliest labels to add as `top_k`, each with its `label` and `score`.
        abstain_below: The confidence that an answer needs. Each row gets `abstained`, and if so `None` as its `label`.
        threshold: The score above which an entity is given, in place of the model's own.
        terms: Terms to add to the model's own list for this call, in any form that `train` takes.
        device: Such as `"cpu"` or `"cuda:1"`. By default the accelerator, if there is one.
        revision: The branch, tag or commit of a model on the Hub.
        unfinished: Where `lasa predict` keeps the rows done so far, to go on from there after an interruption.
        **options: The reading flags, as for `load_data`.

    Example:
        >>> next(predict("out", ["My card has not arrived."]))["label"]
    """
    models = model if isinstance(model, list) else [model]
    choice = Choice(top_k, abstain_below, threshold)
    versions = unfinished and [
        *(version_of(each, revision) for each in models),
        fallback and version_of(fallback, None),
    ]
    backend = together([(each, load_backend(each, batch_size, device, revision)) for each in models], terms)
    backend = with_fallback(backend, fallback, device).choosing(choice, spans)
    if per_entity and (spans or not isinstance(backend.task, WithinTextTask)):
        raise LaSAError("`per_entity` is for a model that finds entities or tags words, and does not go with `spans`.")
    if per_entity and backend.labeller:
        raise LaSAError("With `per_entity`, both models would give 'label' and 'score'. Name the entity model alone.")
    is_plain_student = backend.words is not None and not backend.fallback and window_length(backend.tokenizer)
    if is_plain_student and not (split or spans or options or unfinished or show_progress) and are_plain_texts(data):
        return chain.from_iterable(_plain_rows(backend, texts) for texts in chunks(data, len, _PLAIN_ROWS))
    inputs = open_inputs(backend.task, data, split, options, needs_columns=per_entity)
    for places, problem in zip(inputs.failing, ("too long a text", "no text"), strict=True):
        if places.count:
            warn(f"{inputs.table.name} has {counted(places.count, 'row')} with {problem} to predict on: {places}.")
    if unfinished:
        settings = [(part.task, part.terms and part.terms.checksum) for part in backend.parts]
        unfinished.find((versions, spans, settings), inputs)
    results = _stream(backend, inputs, spans, unfinished)
    results = with_progress(results, show_progress, inputs.count, unfinished.rows if unfinished else 0)
    if per_entity:
        return EntityRows(results, inputs, backend.terms)
    return (as_row(item.cells, result) for item, result in results)


def _plain_rows(student: Backend, texts: list[str]) -> list[dict[str, Any]]:
    """What `answer` would give. Its care for each row takes longer than a student does."""
    results = student.task.results(
        student, [[(text if text.isascii() else cell_text(text)).strip() for text in texts]]
    )
    if student.task.gives_integers:
        results = [_with_given_labels(result, student.task) for result in results]
    return [{"text": text, **result} for text, result in zip(texts, results, strict=True)]


def answer(backend: Backend, inputs: Iterable[Input], spans: bool, among_cut: bool = False) -> Results:
    """Each input with its prediction: the task's result, the term list's matches and, if asked, the spans."""
    for items, columns in _batches(inputs):
        labels = _labels_beside(backend, items, among_cut)
        for item, label, result in zip(items, labels, backend.task.results(backend, columns), strict=True):
            result = label | _with_given_labels(result, backend.task)
            if among_cut:
                result.setdefault("truncated", False)
            texts = list(map(joined, item.texts))
            if backend.terms is not None:
                result |= _matches(result, texts, backend.terms, backend.task)
            if spans:
                result.update(zip(("spans", "pair_spans"), map(backend.tokenizer.segment, texts), strict=False))
            # That a blank text has no entities is still true.
            if item.error and not (lacks_text(item.error) and "entities" in result):
                result = dict.fromkeys(result)
            yield item, result | {"error": item.error} if item.among_errors else result


def _labels_beside(backend: Backend, items: list[Input], among_cut: bool) -> list[dict[str, Any]]:
    if backend.labeller is None:
        return [{}] * len(items)
    labeller = replace(backend.labeller, before_batch=backend.before_batch)
    return [label for _, label in answer(labeller, _as_running_text(items), False, among_cut)]


def _as_running_text(inputs: Iterable[Input]) -> Iterator[Input]:
    """A tagger beside a classifier may be given lists of words."""
    return (item._replace(texts=list(map(joined, item.texts))) for item in inputs)


def _batches(inputs: Iterable[Input]) -> Iterator[tuple[list[Input], list[list[Any]]]]:
    """Some inputs at a time, with a column for each of their texts."""
    for _, alike in groupby(inputs, lambda item: len(item.texts)):
        for items in chunks(alike, lambda item: item.size):
            yield items, list(map(list, zip(*(item.texts for item in items), strict=True)))


def _cuts_any(backend: Backend, inputs: Inputs) -> bool:
    """Known beforehand, so that all rows have the same fields, as a table needs."""
    task, tokenizer = backend.task, backend.tokenizer
    if backend.fallback and _cuts_any(backend.fallback, inputs):
        return True
    if not isinstance(task, WholeTextTask) or (len(task.texts) == 1 and window_length(tokenizer)):
        return False
    # ASCII text has at most a token for each character, besides each text's special tokens, prompt and word mark.
    room = tokenizer.model_max_length - 2 * (tokenizer.num_special_tokens_to_add() + 1)

    def may_be_cut(item: Input) -> bool:
        is_short = item.characters <= room
        return not (is_short and all(map(str.isascii, item.texts))) and not takes_windows(tokenizer, item.texts)

    batches = _batches(filter(may_be_cut, _as_running_text(inputs.read())))
    return any(any(encode_and_mark(tokenizer, columns)[1]) for _, columns in batches)


def _with_given_labels(result: dict[str, Any], task: Task) -> dict[str, Any]:
    if task.gives_integers:
        for each in (result, *result.get("top_k", ())):
            each["label"] = task.as_given(each["label"])
    return result


def _matches(result: dict[str, Any], texts: Sequence[str], terms: TermList, task: Task) -> dict[str, Any]:
    if "entities" in result:
        return {"entities": mark_listed(result["entities"], texts[0], terms, task.entity_types)}
    return {
        name: terms.link(
            text, [{"label": kind, "text": text[a:b], "start": a, "end": b} for a, b, kind in terms.match(text)]
        )
        for name, text in zip(("terms", "pair_terms"), texts, strict=False)
    }


def _stream(backend: Backend, inputs: Inputs, spans: bool, kept: Unfinished | None) -> Results:
    run = partial(answer, backend, spans=spans, among_cut=_cuts_any(backend.labeller or backend, inputs))
    halves = 0
    for item, result in kept.answer(inputs.read(), run) if kept else run(inputs.read()):
        halves += len(item.texts) == 2 and not item.error and any(map(is_blank, item.texts))
        yield item, result
    (backend.labeller or backend).warn_of_truncation()
    if halves:
        warn(f"{inputs.table.name} has {counted(halves, 'pair')} with one text blank, so the other alone decides.")


def with_progress(results: Results, shown: bool, total: int, done: int = 0) -> Results:
    """The rows that were `done` before come at once, and would make the time left seem short."""
    if not shown:
        yield from results
        return
    from ..common.progress import progress_bar  # Its library would slow a first answer.

    yield from islice(results, done)
    with progress_bar("Predicting", "row", shown, total, done) as bar:
        for each in results:
            yield each
            bar.update()
