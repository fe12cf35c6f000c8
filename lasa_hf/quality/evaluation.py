"""Scoring a trained model on labelled data. For an export, this needs no more than predicting does."""

import math
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..common.messages import logger, warn
from ..common.output import Output
from ..common.progress import progress_bar
from ..core.decoding_lasa import Choice
from ..core.errors_lasa import LaSAError
from ..core.files_lasa import StrPath
from ..data.examples import check_known, describe_columns, stream_examples
from ..data.labels.reading import task_to_score
from ..data.options import ReadOptions
from ..data.rows import Example, text_columns
from ..data.sources import Data, Source
from ..data.table import Table
from ..predict.backends.base import DEFAULT_BATCH_SIZE, Backend, for_each
from ..predict.loaded import Trained, load_backend, load_beside, with_fallback
from ..tasks import Task
from ..tasks.labelling import LabellingTask
from ..tasks.mistakes import KINDS
from ..tasks.whole_text import WholeTextTask
from ..tasks.within_text import WithinTextTask
from ..terms.loading import Terms
from .against import side_by_side
from .baseline import warn_if_no_better
from .ids import score_ids
from .intervals import interval
from .scored import Scored
from .thresholds import THRESHOLDS, above, judged, score_thresholds

if TYPE_CHECKING:
    from ..predict.devices import Device

_NOTABLE_LOSS = 0.005


def evaluate(
    model: Trained,
    data: Data,
    *,
    against: Trained | None = None,
    fallback: Trained | None = None,
    split: str | None = None,
    terms: Terms | None = None,
    threshold: float | None = None,
    report: StrPath | None = None,
    overwrite: bool = False,
    batch_size: int = DEFAULT_BATCH_SIZE,
    device: "Device" = None,
    revision: str | None = None,
    show_progress: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Score a model on labelled data.

    Args:
        model: The folder or Hub name of a trained model or an export, or what `load` gives.
        data: Whatever `load_data` takes.
        against: Another model to score on the same rows, without `terms`, `threshold` and `revision`.
        fallback: For a distilled `model`, its teacher, which answers the `fallback_share` of the rows.
        split: For a folder or a data set with several. By default the validation split.
        report: An HTML file to write, with the scores and each mistake in its text.
        overwrite: Whether to replace `report` if it exists.
        terms: Terms to add to the model's own list for this call, in any form that `train` takes.
        threshold: The score above which an entity is given, in place of the model's own.
        device: Such as `"cpu"` or `"cuda:1"`. By default the accelerator, if there is one.
        revision: The branch, tag or commit of a model on the Hub.
        **options: The reading flags, as for `load_data`.

    Returns:
        The `task`, the number of `rows`, the overall `metrics`, the 95% `interval` of the first of them, scores for
        each of the `classes`, and the commonest `confusions`.
        For entities also counts of the `mistakes`: `missed`, `spurious`, `wrong_type`, `wrong_boundary`; the
        `threshold` in use, the `calibration_error`, and the precision, recall and F1 `by_threshold`.
        If the list and the data have ids, also `wrong_id` and `no_id`, and `id_accuracy`, `id_precision`, `id_recall`.
        For labels also the `calibration_error`, and the `accuracy_by_coverage` at some values of `abstain_below`.
        With `against` also that key: how many rows `model` has `fixed` and `broken`, the `p_value` of the `difference`
        in the `metric`, the change for each of the `classes`, the `changed_rows`, and the other model's `metrics`.
    """
    lists = terms if isinstance(terms, list | tuple) else [terms]
    models = [str(each) for each in (model, against, fallback) if each]
    page = None if report is None else Output(report, [*models, data, *lists], overwrite)
    if page:
        from .report import report_page  # Before the work, since the runtime leaves its library out.
    backend = load_backend(model, batch_size, device, revision, terms).choosing(Choice(threshold=threshold))
    backend = with_fallback(backend, fallback, device)
    other = None if against is None else _load_other(against, backend.task, batch_size, device)
    table = _open(backend.task, data, split, reading := ReadOptions(**options))
    backend.task, columns, examples = _read(backend.task, table, reading)
    logger.info(f"Read {describe_columns(table, columns.texts, columns.label)}")
    its_examples = _read_again(other, str(against), table, reading, columns, examples) if other else []
    scored = _score(backend, examples, show_progress)
    scores = scored.scores
    warn_if_no_better(scored.task, scored.true, scores["metrics"])
    if backend.fallback:
        scores["fallback_share"] = backend.losses["fallback_rows"] / len(examples)
    if scored.task.marks_entities:
        kinds = Counter(mistake.kind for _, mistake in scored.mistakes)
        scores["mistakes"] = {kind: kinds[kind] for kind in KINDS}
    wrong_ids = score_ids(scored, backend.terms)
    if other:
        score_ids(theirs := _score(other, its_examples, show_progress), other.terms)
        scores["against"] = side_by_side(scored, theirs, str(against))
    if page:
        page.write(report_page(scored, str(model), Path(table.name).name, wrong_ids).encode())
        logger.info(f"Saved the report as {report}.")
    return scores


def _load_other(name: Trained, task: Task, batch_size: int, device: "Device") -> Backend:
    other = load_beside(name, batch_size, device)
    kinds = ["entities" if each.marks_entities else each.name for each in (task, other.task)]
    if kinds[0] != kinds[1]:
        raise LaSAError(f"`against` needs a model for {kinds[0]}, and {name} is for {kinds[1]}.")
    if {len(task.texts), len(other.task.texts)} == {1, 2}:
        raise LaSAError(f"Only one of the two models reads pairs of texts, so {name} cannot be compared.")
    return other


def _open(task: Task, data: Data, split: str | None, options: ReadOptions) -> Table:
    source = Source(data, options)
    return source.open(source.choose(split, "validation"), task, needs_labels=True)


def _read(task: Task, table: Table, options: ReadOptions) -> tuple[Task, Task, list[Example]]:
    """The task as this data can score it, one that has the data's columns, and the examples."""
    task, rows = task_to_score(task, table, options), list(table.rows())
    columns, stream = stream_examples(table, rows, rows, options, task)
    examples = list(stream)
    if task.has_classes:
        check_known(table.name, [row["label"] for row in examples], task)
    return task, columns, examples


def _read_again(
    other: Backend, name: str, table: Table, options: ReadOptions, columns: Task, examples: list[Example]
) -> list[Example]:
    """A second model reads the same columns in its own way, as a tagger and an entity model differ in that."""
    try:
        other.task, _, again = _read(replace(other.task, texts=columns.texts, label=columns.label), table, options)
    except LaSAError as error:
        raise LaSAError(f"{name} cannot be scored on these rows. {error}") from error
    if [row["place"] for row in again] != [row["place"] for row in examples]:
        raise LaSAError(f"{name} finds labels in other rows of {table.name}, so the two cannot be compared.")
    return again


def read_to_score(task: Task, data: Data, split: str | None, options: ReadOptions) -> tuple[Task, list[Example]]:
    task, columns, examples = _read(task, table := _open(task, data, split, options), options)
    logger.info(f"Read {describe_columns(table, columns.texts, columns.label)}")
    return task, examples


def score_examples(backend: Backend, examples: Collection[Example], show_progress: bool) -> dict[str, Any]:
    return _score(backend, list(examples), show_progress).scores


def _score(backend: Backend, examples: list[Example], show_progress: bool) -> Scored:
    task, true, confidences = backend.task, [row["label"] for row in examples], []
    if isinstance(task, WholeTextTask):
        logits = _scoring(task.logits, backend, examples, show_progress)
        backend.warn_of_truncation()
        predicted, scores = list(map(task.answer, logits)), task.score_logits(true, logits)
        if isinstance(task, LabellingTask):
            confidences = [task.confidence(task.probabilities(row)) for row in logits]
    elif isinstance(task, WithinTextTask) and task.marks_entities:
        # Entities are chosen from the best down, so one reading at a low threshold holds those of all higher ones.
        own, texts = task.threshold_in(backend.config), [row["text"] for row in examples]
        found = _scoring(replace(task, threshold=min(own, *THRESHOLDS)).found, backend, examples, show_progress)
        predicted = above(own, task, texts, found)
        scores = task.score(true, predicted) | score_thresholds(own, *judged(task, texts, true, found))
    else:
        predicted = predicted_answers(backend, examples, show_progress)
        scores = task.score(true, predicted)
    return Scored(task, examples, predicted, scores | {"interval": interval(task, true, predicted)}, confidences)


def export_loss(model: Backend, export: Backend, task: Task, examples: list[Example]) -> dict[str, Any]:
    """What an export loses against the model that it was made from."""
    true = [row["label"] for row in examples]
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


def predicted_answers(backend: Backend, examples: Collection[Example], show_progress: bool) -> list[Any]:
    """The model's answer for each example, in the form of its `label` column."""
    return _scoring(backend.task.answers, backend, examples, show_progress)


def _scoring(
    read: Callable[..., list[Any]], backend: Backend, examples: Collection[Example], show_progress: bool
) -> list[Any]:
    answers: list[Any] = []
    with progress_bar("Scoring", "row", show_progress, total=len(examples)) as bar:
        for answer in for_each(partial(read, backend), map(text_columns, examples)):
            answers.append(answer)
            bar.update()
    return answers
