"""Scoring a trained model on labelled data."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from datasets import Dataset

from ..common.messages import logger
from ..common.progress import progress_bar
from ..core.errors_lasa import LaSAError
from ..core.files_lasa import StrPath, check_writable, write_atomically
from ..data.examples import describe_columns, read_examples
from ..data.labels.reading import task_to_score
from ..data.options import ReadOptions
from ..data.rows import answers_of, text_columns
from ..data.sources import Data, Source
from ..predict.backends.base import DEFAULT_BATCH_SIZE, Backend, chunks
from ..predict.devices import Device
from ..predict.loaded import Trained, load_backend
from ..tasks.mistakes import KINDS
from ..tasks.whole_text import WholeTextTask
from ..tasks.within_text import WithinTextTask
from ..terms.loading import Terms
from .baseline import warn_if_no_better
from .mistakes_page import mistakes_page, row_mistakes


def evaluate(
    model: Trained,
    data: Data,
    *,
    split: str | None = None,
    terms: Terms | None = None,
    report: StrPath | None = None,
    batch_size: int = DEFAULT_BATCH_SIZE,
    device: Device = None,
    revision: str | None = None,
    show_progress: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Score a model on labelled data.

    Args:
        model: The folder or Hub name of a trained model, or what `load` gives.
        data: Whatever `load_data` takes.
        split: For a folder or a data set with several. By default the validation split.
        report: For entities, an HTML file to write, which shows the mistakes in their texts.
        terms: Terms to add to the model's own list for this call, in any form that `train` takes.
        device: Such as `"cpu"` or `"cuda:1"`. By default the accelerator, if there is one.
        revision: The branch, tag or commit of a model on the Hub.
        **options: The reading flags, as for `load_data`.

    Returns:
        The `task`, the number of `rows`, the overall `metrics`, scores for each of the `classes`, and the commonest
        `confusions`. For entities also counts of the `mistakes`: `missed`, `spurious`, `wrong_type`, `wrong_boundary`.
        For labels also the `calibration_error`, and the `accuracy_by_coverage` at some values of `abstain_below`.
    """
    reading = ReadOptions(**options)
    source = Source(data, reading)
    split = source.choose(split, "validation")
    backend = load_backend(model, batch_size, device, revision, terms)
    if report is not None:
        if not backend.task.marks_entities:
            raise LaSAError(f"`report` is for a model that finds entities, and {model} is not one.")
        check_writable(report)
    table = source.open(split, backend.task, needs_labels=True)
    task = backend.task = task_to_score(backend.task, table, reading)
    read, examples = read_examples(table, reading, task)
    logger.info(f"Read {describe_columns(table, read.texts, read.label)}")
    if not (isinstance(task, WithinTextTask) and task.marks_entities):
        scores = score_examples(backend, examples, show_progress)
        warn_if_no_better(task, answers_of(examples), scores["metrics"])
        return scores
    true, predicted = answers_of(examples), predicted_answers(backend, examples, show_progress)
    columns = examples.select_columns(["place", "text"]).to_dict()
    mistakes = row_mistakes(task, zip(columns["place"], columns["text"], true, predicted, strict=True))
    kinds = Counter(mistake.kind for *_, mistake in mistakes)
    scores = task.score(true, predicted) | {"mistakes": {kind: kinds[kind] for kind in KINDS}}
    if report is not None:
        write_atomically(report, mistakes_page(Path(table.name).name, scores, mistakes).encode())
        logger.info(f"Saved the page of mistakes as {report}.")
    return scores


def score_examples(backend: Backend, examples: Dataset, show_progress: bool) -> dict[str, Any]:
    task, true = backend.task, answers_of(examples)
    if not isinstance(task, WholeTextTask):
        return task.score(true, predicted_answers(backend, examples, show_progress))
    logits = _for_each(task.logits, backend, examples, show_progress)
    backend.warn_of_truncation()
    return task.score_logits(true, logits)


def predicted_answers(backend: Backend, examples: Dataset, show_progress: bool) -> list[Any]:
    """The model's answer for each example, in the form of its `label` column."""
    return _for_each(backend.task.answers, backend, examples, show_progress)


def _for_each(read: Callable[..., list[Any]], backend: Backend, examples: Dataset, show_progress: bool) -> list[Any]:
    answers: list[Any] = []
    with progress_bar("Scoring", "row", show_progress, total=len(examples)) as bar:
        for rows in chunks(map(text_columns, examples), lambda texts: sum(map(len, texts))):
            answers += read(backend, list(map(list, zip(*rows, strict=True))))
            bar.update(len(rows))
    return answers
