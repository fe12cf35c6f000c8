"""Predictions for rows that a model did not train on: to calibrate it, and for the figure that training reports."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from statistics import geometric_mean
from typing import Any
from warnings import catch_warnings

import numpy as np
import torch
from datasets import Dataset
from transformers.utils import logging as library_logging

from ..common.messages import counted, logger, warn
from ..core.decoding_lasa import sigmoid
from ..core.errors_lasa import LaSAError
from ..data.rows import PREDICTED, SCORED, SEEN, answers_of, by_people, column, text_columns
from ..data.splitting import copies_in, scorable
from ..predict.backends.base import Backend, for_each
from ..tasks import Entities, Task
from ..tasks.labelling import LabellingTask
from ..tasks.whole_text import WholeTextTask
from ..teach.model import taught_by_model
from ..train.calibration import LEAST_ENTITY_SCORE, Unseen, calibrate, calibrate_entities, target_matrix
from ..train.fit import Run, fit
from ..train.plan import MOST_TAUGHT_ROWS, Plan
from ..train.planning import FOLDS
from ..train.start import output_layer
from .baseline import warn_if_no_better
from .extrapolating import extrapolate, gain_from, widened
from .intervals import LEVEL, effective_rows, row_shares, wilson
from .thresholds import above, judged

_HOW = "For a figure, label a random sample of new texts, and pass it to `lasa evaluate` or as validation data."
_OR_AUDIT = " The audit rows of `lasa review` are such a sample."
_MOST_ENTITY_ROWS = 500


def calibrate_and_estimate(run: Run, plan: Plan) -> dict[str, Any] | None:
    """Calibrate the run's model, and give an estimate unless held-out rows can score it. `plan` is before teaching."""
    task, unseen = run.task, None
    if plan.folds:
        copies = copies_in(task, plan.rows)
        if plan.recipe.takes_steps and run.recipe.estimates_itself(run.has_long_texts):
            with run.predicting() as reader:
                unseen = run.recipe.estimate(reader, copies)
        if not unseen and (unseen := _cross_validate(run, plan, copies)):
            unseen = unseen._replace(outputs=_calibrate(run, plan.rows.select(unseen.rows), unseen.outputs))
    elif plan.calibrates and len(plan.data.validation):
        rows = plan.data.scored or plan.data.validation
        if task.has_offsets:
            rows = rows.select(range(0, len(rows), -(-len(rows) // _MOST_ENTITY_ROWS)))
        with run.predicting() as reader:
            _calibrate(run, rows, _outputs(reader, rows, plan))
    if len(plan.data.validation):
        return None if plan.can_score(answers_of(plan.data.scored)) else _no_figure(plan)
    return (unseen and _estimate(plan, unseen, scorable(plan.rows, copies))) or _no_figure(plan)


def _estimate(plan: Plan, unseen: Unseen, honest: list[int]) -> dict[str, Any] | None:
    outputs = dict(zip(unseen.rows, unseen.outputs, strict=True))
    rows = [row for row in honest if row in outputs]
    true = answers_of(plan.rows.select(rows))
    if not plan.can_score(true) or not any(map(plan.data.kind.classes_in, true)):
        return None
    scores = _scores(plan.data.kind, true, [outputs[row] for row in rows], unseen.gain)
    estimate = {"method": unseen.method, "metric": next(iter(scores["metrics"])), "level": LEVEL}
    return scores | {"estimate": estimate | {"interval": scores["interval"]}}


def _outputs(backend: Backend, rows: Dataset, plan: Plan) -> list[Any]:
    """Logits for whole texts, all plausible entities if they are to calibrate, and otherwise answers."""
    task = backend.task
    read: Any = task.logits if isinstance(task, WholeTextTask) else task.answers
    if plan.calibrates and isinstance(task, Entities):
        backend.config.entity_calibration = None  # That of the model that training started from.
        read = replace(task, threshold=LEAST_ENTITY_SCORE).found
    return list(for_each(partial(read, backend), map(text_columns, rows)))


def _calibrate(run: Run, rows: Dataset, outputs: list[Any]) -> list[Any]:
    """Change the model by these logits of rows that it has not seen, and give them as they then are."""
    if run.plan.calibrates and isinstance(run.task, Entities):
        return _calibrate_entities(run, run.task, rows, outputs)
    if not (run.plan.calibrates and isinstance(task := run.task, LabellingTask)):
        return outputs
    targets, logits = list(map(task.to_target, answers_of(rows))), torch.from_numpy(np.stack(outputs))
    if not (known := [row for row, target in enumerate(targets) if target is not None]):
        return outputs
    matrix = target_matrix([targets[row] for row in known], len(task.labels))
    calibration = calibrate(task, logits[known], matrix, run.recipe.prior, run.recipe.knows_scale)
    calibration.fold_into(output_layer(run.model))
    calibrated = calibration(logits)
    if run.plan.folds and not task.has_one_class and len(rows) > 1:
        # Thresholds flatter the rows that chose them.
        for part in range(FOLDS):
            own = torch.arange(len(rows)) % FOLDS == part
            by_others = calibrate(task, logits[~own], matrix[~own], run.recipe.prior, run.recipe.knows_scale)
            calibrated[own] = by_others(logits[own])
    return list(calibrated.numpy())


def _calibrate_entities(run: Run, task: Entities, rows: Dataset, found: list[Any]) -> list[Any]:
    texts, config = column(rows, "text"), run.model.config
    scores, are_right, wanted = judged(task, texts, answers_of(rows), found)
    config.update(calibrate_entities(scores, are_right, max(1, wanted), run.tokenizer.terms is not None))
    scale, shift = config.entity_calibration
    logger.info(f"Calibrated the scores on {counted(len(rows), 'row')}. The threshold is {config.entity_threshold}.")
    cut = (np.log(config.entity_threshold / (1 - config.entity_threshold)) - shift) / scale
    return above(float(sigmoid(cut)), task, texts, found)


def _cross_validate(run: Run, plan: Plan, copies: list[int]) -> Unseen | None:
    """Train as the run did, without each fold in turn. So does a teacher, which would pass the fold on."""
    rows, asked = plan.rows, replace(plan, extent=run.extent, options=replace(plan.options, show_progress=False))
    if not plan.unlabelled:
        asked = asked.with_arguments(num_train_epochs=run.args.num_train_epochs)
    honest = set(scorable(rows, copies) or copies)
    scored: list[int] = []
    outputs, growths = [], []
    for number, fold in enumerate(plan.folds, 1):
        logger.info(f"Estimating the quality: fold {number} of {len(plan.folds)}.")
        train, chosen = sorted({*range(len(rows))} - {*fold}), sorted(honest.intersection(fold))
        part = replace(asked.with_rows(rows.select(train)), unlabelled=plan.unlabelled[:MOST_TAUGHT_ROWS])
        try:
            with _silence(), fit(taught_by_model(part) if part.unlabelled else part).predicting() as reader:
                outputs += _outputs(reader, rows.select(chosen), plan)
        except LaSAError as error:  # The model itself is trained, and must not be lost for its estimate.
            warn(f"Fold {number} of the cross-validation is left out. {error}")
            continue
        scored += chosen
        growths.append(len(set(copies)) / len({copies[row] for row in train}))
    if not scored:
        return None
    method = f"{FOLDS}-fold cross-validation" + (f", of which {len(growths)} ran" if len(growths) < FOLDS else "")
    # A trained model has learned from other rows too, beside which a fold is little.
    gain = gain_from(geometric_mean(growths)) if plan.seen == frozenset() else 1.0
    return Unseen(scored, outputs, method, gain)


@contextmanager
def _silence() -> Iterator[None]:
    """A fold would repeat what the run has said."""
    level, verbosity = logger.level, library_logging.get_verbosity()
    logger.setLevel(logging.ERROR)
    library_logging.set_verbosity_error()
    try:
        with catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)
        library_logging.set_verbosity(verbosity)


def _scores(task: Task, true: Sequence[Any], outputs: Sequence[Any], gain: float) -> dict[str, Any]:
    """The keys that `evaluate` gives. The outputs are those of other models than the saved one."""
    if isinstance(task, WholeTextTask):
        scores, predicted = task.score_logits(true, outputs), list(map(task.answer, outputs))
    else:
        scores, predicted = task.score(true, outputs), list(outputs)
    warn_if_no_better(task, true, scores["metrics"])
    hits, sizes = row_shares(task, true, predicted)
    scores = extrapolate(task, true, scores, gain)
    score = next(iter(scores["metrics"].values()))
    ends = widened(wilson(score, effective_rows(hits, sizes)), score)
    # The saved model is calibrated by these very outputs, so they cannot say how well.
    return scores | {"interval": ends} | dict.fromkeys(scores.keys() & {"calibration_error"})


def _no_figure(plan: Plan) -> dict[str, Any]:
    data, has_logits = plan.data, isinstance(plan.data.kind, LabellingTask)
    sources = {*column(data.validation or plan.rows, "source")}
    if not (plan.options.estimate or len(data.validation)):
        why = "It was trained without an estimate."
    elif SEEN in sources and plan.seen is None:
        why = "The model that training started from does not record which rows it has seen."
    elif SEEN in sources:
        why = "The model that training started from has seen the rows that could score its labels."
    elif data.are_descriptions or not len(by_people(data.validation or plan.rows)):
        why = "No row was labelled by a person."
    elif PREDICTED in sources:
        why = "The labels are a model's predictions. If you have checked them all, delete their scores."
    elif sources.isdisjoint(SCORED):
        why = "The rows were picked for being hard."
    elif data.repeated_rows:
        why = "The held-out texts also occur in training."
    elif plan.start.kept_labels:
        why = "Too few rows have the labels that the model already knew."
    else:
        why = "Too few different texts have each label."
    scores = {"task": data.task, "rows": 0, "metrics": dict.fromkeys(data.metric_names), "interval": None}
    scores |= {"classes": {}, "confusions": [], "estimate": None, "unscored": f"{why} {_HOW}{_OR_AUDIT * has_logits}"}
    return scores | ({"calibration_error": None, "accuracy_by_coverage": []} if has_logits else {})


def figure_in_words(report: dict[str, Any]) -> str:
    if not report["rows"]:
        return f"This model has no score. {report['unscored']}"
    (metric, score), estimate = next(iter(report["metrics"].items())), report.get("estimate")
    if score is None or report["interval"] is None:
        return f"The {metric} is undefined on these rows."
    figure = "{:.3f} ({:.0%} interval {:.3f} to {:.3f})".format(score, LEVEL, *report["interval"])
    if not estimate:
        return f"The {metric} is {figure}, on {counted(report['rows'], 'held-out row')}."
    return f"Estimated {metric} of the saved model: {figure}, by {estimate['method']}."
