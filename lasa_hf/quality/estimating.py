"""Predictions for rows that a model did not train on, when it trains on all: to calibrate it, and to estimate it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any
from warnings import catch_warnings

import numpy as np
import torch
from datasets import Dataset
from torch import Tensor
from transformers.utils import logging as library_logging

from ..common.messages import logger, warn
from ..core.errors_lasa import LaSAError
from ..data.rows import answers_of, text_columns
from ..predict.backends.base import for_each
from ..tasks.labelling import LabellingTask
from ..train.calibration import Unseen, calibrate, target_matrix
from ..train.fit import Run, fit
from ..train.planning import FOLDS
from ..train.start import output_layer
from .baseline import warn_if_no_better
from .intervals import LEVEL, interval


def calibrate_and_estimate(run: Run) -> dict[str, Any] | None:
    """Calibrate the run's model. If it held no rows out, give an estimate in place of their scores."""
    plan, task = run.plan, run.task
    if not isinstance(task, LabellingTask):
        return None
    if len(held_out := plan.data.validation):
        known = [row for row, answer in enumerate(answers_of(held_out)) if task.to_target(answer) is not None]
        if plan.calibrates and len(rows := held_out.select(known)):
            _calibrate(task, run, answers_of(rows), _logits(run, rows))
        return None
    if plan.recipe.takes_steps and run.recipe.estimates_itself(run.has_long_texts):
        with run.predicting() as reader:
            return _estimate(task, run.recipe.estimate(reader, len(run.encoded)))
    if (unseen := _cross_validate(run)) and plan.calibrates:
        unseen = unseen._replace(logits=_calibrate(task, run, unseen.answers, unseen.logits))
    return _estimate(task, unseen)


def _calibrate(task: LabellingTask, run: Run, answers: list[Any], logits: Tensor) -> Tensor:
    """Change the model by these logits of rows that it has not seen, and give them as they then are."""
    targets = target_matrix(list(map(task.to_target, answers)), len(task.labels))
    calibration = calibrate(task, logits, targets, run.recipe.prior)
    calibration.fold_into(output_layer(run.model))
    return calibration(logits)


def _logits(run: Run, examples: Dataset) -> Tensor:
    assert isinstance(run.task, LabellingTask)
    with run.predicting() as predictor:
        rows = for_each(partial(run.task.logits, predictor), map(text_columns, examples))
        return torch.from_numpy(np.stack(list(rows)))


def _cross_validate(run: Run) -> Unseen | None:
    """Train as the run did, without each fold in turn."""
    rows, plan = run.plan.rows, run.plan.with_arguments(num_train_epochs=run.args.num_train_epochs)
    plan = replace(plan, options=replace(plan.options, show_progress=False))
    answers: list[Any] = []
    logits = []
    for number, fold in enumerate(plan.folds, 1):
        logger.info(f"Estimating the quality: extra fit {number} of {len(plan.folds)}.")
        train, scored = rows.select(sorted({*range(len(rows))} - {*fold})), rows.select(fold)
        try:
            with _silence():
                logits.append(_logits(fit(plan.with_rows(train)), scored))
        except LaSAError as error:  # The model itself is trained, and must not be lost for its estimate.
            warn(f"Fold {number} of the cross-validation is left out. {error}")
            continue
        answers += answers_of(scored)
    method = f"{FOLDS}-fold cross-validation" + (f", of which {len(logits)} ran" if len(logits) < FOLDS else "")
    return Unseen(answers, torch.cat(logits), method) if answers else None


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


def _estimate(task: LabellingTask, unseen: Unseen | None) -> dict[str, Any]:
    """The keys that `evaluate` gives, and `estimate`, which says how they came about."""
    if unseen is None:
        any_answer = task.answer(torch.zeros(len(task.labels)))
        metrics = dict.fromkeys(task.score([any_answer], [any_answer])["metrics"])
        scores: dict[str, Any] = {"task": task.name, "rows": 0, "metrics": metrics, "classes": {}, "confusions": []}
        return scores | {"calibration_error": None, "accuracy_by_coverage": [], "estimate": None}
    scores = task.score_logits(unseen.answers, list(unseen.logits))
    warn_if_no_better(task, unseen.answers, scores["metrics"])
    bounds = interval(task, unseen.answers, list(map(task.answer, unseen.logits)))
    metric = next(iter(scores["metrics"]))
    return scores | {"estimate": {"method": unseen.method, "metric": metric, "level": LEVEL, "interval": bounds}}


def estimate_in_words(report: dict[str, Any]) -> str:
    if (estimate := report["estimate"]) is None:
        return "No row is left to score this model on. For a figure, run `lasa evaluate` on labelled rows."
    low, high = estimate["interval"]
    return (
        f"Estimated {estimate['metric']}: {report['metrics'][estimate['metric']] or 0:.3f} ({estimate['level']:.0%} "
        f"interval {low:.3f} to {high:.3f}), by {estimate['method']}. The saved model learned from every row, and "
        "tends to score higher."
    )
