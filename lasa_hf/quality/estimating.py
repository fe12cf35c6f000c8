"""Predictions for rows that a model did not train on, when it trains on all: to calibrate it, and to estimate it."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import NormalDist
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from warnings import catch_warnings

import numpy as np
import torch
from datasets import Dataset
from torch import Tensor
from transformers.utils import logging as library_logging

from ..common.messages import logger, warn
from ..core.errors_lasa import LaSAError
from ..data.rows import answers_of, text_columns
from ..data.splitting import fold_numbers
from ..predict.backends.base import chunks
from ..tasks.labelling import LabellingTask
from ..train.calibration import Calibration, calibrate
from ..train.few.leave_one_out import leave_one_out, margin
from ..train.few.schedule import MANY_LABELS
from ..train.few.vectors import Points, target_matrix
from ..train.fit import Run, fit
from ..train.options import ADDING_LABELS, STANDARD, TRAINING_ON
from ..train.planning import Plan
from ..train.recipes.few_labels import FewLabelsRecipe
from ..train.start import output_layer
from .baseline import warn_if_no_better

FOLDS = 3
# Later folds are skipped once this many rows are scored.
ENOUGH_ROWS = 250

_LEVEL = 0.95
_RESAMPLES = 1000
_SCALE_LIMITS = (0.25, 4.0)


class Unseen(NamedTuple):
    """Rows' answers, their logits from a model that did not train on them, and in words how those were got."""

    answers: list[Any]
    logits: Tensor
    method: str


def calibrate_and_estimate(plan: Plan, run: Run) -> dict[str, Any] | None:
    """Calibrate the run's model. If it held no rows out, give an estimate in place of their scores."""
    task, picked = run.task, plan.options.picked
    if not isinstance(task, LabellingTask) or plan.options.recipe == STANDARD:
        return None
    recipe = next((each for each in run.recipes if isinstance(each, FewLabelsRecipe)), None)
    prior = recipe.prior if recipe else torch.zeros(len(task.labels))
    # A model that is trained on keeps its scale: it may have seen these rows, and has seen others.
    calibrates = picked not in (TRAINING_ON, ADDING_LABELS)
    if len(held_out := plan.data.validation):
        known = held_out.select([row for row, each in enumerate(answers_of(held_out)) if _is_known(task, each)])
        if calibrates and len(known):
            _calibration(task, Unseen(answers_of(known), _logits(run, known), ""), prior).fold_into(_output(run))
        return None
    if plan.data._are_descriptions:
        return _estimate(task, None)
    # The parts of a long text would vouch for each other, and were chosen by their label.
    if recipe and task.has_one_class and len(task.labels) >= MANY_LABELS and not run.has_long_texts:
        return _estimate(task, _frozen(task, run, recipe.points, prior))
    if (unseen := _cross_validate(plan, run)) and calibrates:
        calibration = _calibration(task, unseen, prior)
        calibration.fold_into(_output(run))
        unseen = unseen._replace(logits=calibration(unseen.logits))
    return _estimate(task, unseen)


def _is_known(task: LabellingTask, answer: Any) -> bool:
    return task.to_target(answer) is not None


def _output(run: Run) -> torch.nn.Linear:
    return output_layer(run.model)


def _calibration(task: LabellingTask, unseen: Unseen, prior: Tensor) -> Calibration:
    targets = target_matrix(list(map(task.to_target, unseen.answers)), len(task.labels))
    return calibrate(task, unseen.logits, targets, prior)


def _logits(run: Run, examples: Dataset) -> Tensor:
    assert isinstance(run.task, LabellingTask)
    with run.predicting() as predictor:
        parts = chunks(map(text_columns, examples), lambda texts: sum(map(len, texts)))
        columns = (list(map(list, zip(*rows, strict=True))) for rows in parts)
        return torch.from_numpy(np.stack([row for texts in columns for row in run.task.logits(predictor, texts)]))


def _frozen(task: LabellingTask, run: Run, points: Points, prior: Tensor) -> Unseen | None:
    count = len(run.encoded)
    if points.targets[:count].sum(0).max() < 2:
        return None
    width = run.model.config.hidden_size
    logits, wanted = leave_one_out(points._replace(vectors=points.vectors[:, -width:]), count)
    sample = slice(0, count, -(-count // ENOUGH_ROWS))
    with run.predicting() as predictor:
        tuned = Points.read(predictor, points.rows[sample])
    weight, bias = (tensor.detach().cpu().float() for tensor in (_output(run).weight, _output(run).bias))
    found = margin(tuned.vectors @ weight.T + bias - prior, tuned.targets)
    scale = float(np.clip(wanted / max(found, 1e-6), *_SCALE_LIMITS))
    Calibration(scale, (1 - scale) * prior).fold_into(_output(run))
    answers = [task.from_target(row["labels"]) for row in points.rows[:count]]
    return Unseen(answers, logits, "leave-one-out cross-validation on the frozen encoder")


def _cross_validate(plan: Plan, run: Run) -> Unseen | None:
    """Train as the run did, without each fold in turn."""
    examples, task = run.examples, run.task
    folds = fold_numbers(examples, task, FOLDS, plan.options.seed)
    quiet = {"save_strategy": "no", "report_to": "none", "num_train_epochs": run.args.num_train_epochs}
    options = replace(plan.options, arguments={**plan.options.arguments, **quiet}, show_progress=False)
    answers: list[Any] = []
    logits = []
    for fold in sorted({number for number in folds if number is not None}):
        if len(answers) >= ENOUGH_ROWS:
            break
        logger.info(f"Cross-validating: fold {fold + 1} of {FOLDS}.")
        train, scored = (
            examples.select([row for row, number in enumerate(folds) if (number == fold) == side])
            for side in (False, True)
        )
        try:
            with TemporaryDirectory(prefix="lasa-") as scratch, _silence():
                data = replace(plan.data, train=train)
                without = fit(data, plan.start, run.recipes, options, Path(scratch), lambda _: None, windows=True)
                logits.append(_logits(without, scored))
        except LaSAError as error:  # The model itself is trained, and must not be lost for its estimate.
            warn(f"Fold {fold + 1} of the cross-validation is left out. {error}")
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
    interval = _interval(task, unseen.answers, list(map(task.answer, unseen.logits)))
    metric = next(iter(scores["metrics"]))
    return scores | {"estimate": {"method": unseen.method, "metric": metric, "level": _LEVEL, "interval": interval}}


def _interval(task: LabellingTask, true: Sequence[Any], predicted: Sequence[Any]) -> list[float]:
    """Wilson's for accuracy, and the bootstrap's for micro F1."""
    pairs = [(task.classes_in(a), task.classes_in(b)) for a, b in zip(true, predicted, strict=True)]
    hits, sizes = np.array([(2 * len(a & b), len(a) + len(b)) for a, b in pairs]).T
    if task.has_one_class:
        share, z = hits.mean() / 2, NormalDist().inv_cdf((1 + _LEVEL) / 2)
        added = z * z / len(pairs)
        half = np.sqrt(added * share * (1 - share) + added**2 / 4)
        return [float(np.clip((share + added / 2 + sign * half) / (1 + added), 0, 1)) for sign in (-1, 1)]
    drawn = np.random.default_rng(0).integers(len(pairs), size=(_RESAMPLES, len(pairs)))
    scores = hits[drawn].sum(1) / sizes[drawn].sum(1).clip(min=1)
    return np.quantile(scores, [(1 - _LEVEL) / 2, (1 + _LEVEL) / 2]).tolist()


def estimate_in_words(report: dict[str, Any]) -> str:
    if (estimate := report["estimate"]) is None:
        return "No row is left to score this model on. For a figure, run `lasa evaluate` on labelled rows."
    low, high = estimate["interval"]
    return (
        f"Estimated {estimate['metric']}: {report['metrics'][estimate['metric']] or 0:.3f} ({estimate['level']:.0%} "
        f"interval {low:.3f} to {high:.3f}), by {estimate['method']}. The saved model learned from every row, and "
        "tends to score higher."
    )
