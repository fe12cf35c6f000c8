"""Scoring a trained model on labelled data."""

import math
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from datasets import Dataset

from ..common.messages import logger, warn
from ..common.output import Output
from ..common.progress import progress_bar
from ..core.errors_lasa import LaSAError
from ..core.files_lasa import StrPath
from ..data.examples import describe_columns, read_examples
from ..data.labels.reading import task_to_score
from ..data.options import ReadOptions
from ..data.rows import answers_of, text_columns
from ..data.sources import Data, Source
from ..predict.backends.base import DEFAULT_BATCH_SIZE, Backend, for_each
from ..predict.devices import Device
from ..predict.loaded import Trained, load_backend
from ..tasks import Task
from ..tasks.mistakes import KINDS
from ..tasks.whole_text import WholeTextTask
from ..tasks.within_text import WithinTextTask
from ..terms.loading import Terms
from .baseline import warn_if_no_better
from .mistakes_page import mistakes_page, row_mistakes

_NOTABLE_LOSS = 0.005


def evaluate(
    model: Trained,
    data: Data,
    *,
    split: str | None = None,
    terms: Terms | None = None,
    report: StrPath | None = None,
    overwrite: bool = False,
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
        overwrite: Whether to replace `report` if it exists.
        terms: Terms to add to the model's own list for this call, in any form that `train` takes.
        device: Such as `"cpu"` or `"cuda:1"`. By default the accelerator, if there is one.
        revision: The branch, tag or commit of a model on the Hub.
        **options: The reading flags, as for `load_data`.

    Returns:
        The `task`, the number of `rows`, the overall `metrics`, scores for each of the `classes`, and the commonest
        `confusions`. For entities also counts of the `mistakes`: `missed`, `spurious`, `wrong_type`, `wrong_boundary`.
        For labels also the `calibration_error`, and the `accuracy_by_coverage` at some values of `abstain_below`.
    """
    lists = terms if isinstance(terms, list | tuple) else [terms]
    page = None if report is None else Output(report, [str(model), data, *lists], overwrite)
    backend = load_backend(model, batch_size, device, revision, terms)
    if page and not backend.task.marks_entities:
        raise LaSAError(f"`report` is for a model that finds entities, and {model} is not one.")
    name, task, examples = read_to_score(backend.task, data, split, ReadOptions(**options))
    backend.task = task
    if not (isinstance(task, WithinTextTask) and task.marks_entities):
        scores = score_examples(backend, examples, show_progress)
        warn_if_no_better(task, answers_of(examples), scores["metrics"])
        return scores
    true, predicted = answers_of(examples), predicted_answers(backend, examples, show_progress)
    columns = examples.select_columns(["place", "text"]).to_dict()
    mistakes = row_mistakes(task, zip(columns["place"], columns["text"], true, predicted, strict=True))
    kinds = Counter(mistake.kind for *_, mistake in mistakes)
    scores = task.score(true, predicted) | {"mistakes": {kind: kinds[kind] for kind in KINDS}}
    if page:
        page.write(mistakes_page(Path(name).name, scores, mistakes).encode())
        logger.info(f"Saved the page of mistakes as {report}.")
    return scores


def read_to_score(task: Task, data: Data, split: str | None, options: ReadOptions) -> tuple[str, Task, Dataset]:
    """The data's name, the task as this data can score it, and the examples."""
    source = Source(data, options)
    table = source.open(source.choose(split, "validation"), task, needs_labels=True)
    task = task_to_score(task, table, options)
    read, examples = read_examples(table, options, task)
    logger.info(f"Read {describe_columns(table, read.texts, read.label)}")
    return table.name, task, examples


def score_examples(backend: Backend, examples: Dataset, show_progress: bool) -> dict[str, Any]:
    task, true = backend.task, answers_of(examples)
    if not isinstance(task, WholeTextTask):
        return task.score(true, predicted_answers(backend, examples, show_progress))
    logits = _scoring(task.logits, backend, examples, show_progress)
    backend.warn_of_truncation()
    return task.score_logits(true, logits)


def export_loss(model: Backend, export: Backend, task: Task, examples: Dataset) -> dict[str, Any]:
    """What an export loses against the model that it was made from."""
    true = answers_of(examples)
    model.task = export.task = task
    answers = [predicted_answers(backend, examples, show_progress=False) for backend in (model, export)]
    before, after = (task.score(true, each)["metrics"] for each in answers)
    metric = next(iter(before))
    loss = None if before[metric] is None or after[metric] is None else before[metric] - after[metric]
    if loss is not None and loss > _NOTABLE_LOSS and not math.isclose(loss, _NOTABLE_LOSS):
        warn(f"The export loses {100 * loss:.1f} points of {metric} on these {len(true):,} rows.")
    report = {"rows": len(true), "metric": metric, "model": before[metric], "export": after[metric], "loss": loss}
    if task.has_classes:
        pairs = zip(*answers, strict=True)
        report["changed_rows"] = sum(task.claims(metric, a) != task.claims(metric, b) for a, b in pairs)
    return report


def predicted_answers(backend: Backend, examples: Dataset, show_progress: bool) -> list[Any]:
    """The model's answer for each example, in the form of its `label` column."""
    return _scoring(backend.task.answers, backend, examples, show_progress)


def _scoring(read: Callable[..., list[Any]], backend: Backend, examples: Dataset, show_progress: bool) -> list[Any]:
    answers: list[Any] = []
    with progress_bar("Scoring", "row", show_progress, total=len(examples)) as bar:
        for answer in for_each(partial(read, backend), map(text_columns, examples)):
            answers.append(answer)
            bar.update()
    return answers
