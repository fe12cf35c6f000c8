"""From finished runs to each arm's figures and the differences between arms."""

from collections.abc import Sequence
from statistics import fmean, stdev
from typing import Any

import numpy as np

from ...tasks import Task
from ...train.arguments import LOWER_IS_BETTER
from .arms import LASA, LIST_ALONE, NO_SEGMENTATION, RULES_FIRST, WITH_LIST
from .scoring import row_sums
from .statistics import mcnemar, paired_interval, resampled_scores

BETTER, WORSE, SAME, UNKNOWN = "better", "worse", "no measurable difference", "too few seeds to tell"

Runs = dict[str, list[dict[str, Any]]]


def summarise(task: Task, metric: str, true: Sequence[Any], runs: Runs) -> dict[str, Any]:
    """`runs` has each arm's runs in the order of their seeds. The first arm is the baseline."""
    every = [row_sums(task, metric, true, run["predictions"]) for arm in runs.values() for run in arm]
    scores = dict(zip(runs, np.split(resampled_scores(every), len(runs)), strict=True))
    baseline, *others = runs
    pairs = [(arm, baseline) for arm in others]
    if {LASA, NO_SEGMENTATION} <= set(others):
        pairs.append((LASA, NO_SEGMENTATION))
    if WITH_LIST in others:
        controls = [arm for arm in others if arm in (LIST_ALONE, RULES_FIRST)]
        pairs = [pair for pair in pairs if pair[0] not in controls] + [(WITH_LIST, arm) for arm in controls]
    differences = []
    for arm, other in pairs:
        difference = _difference(scores[arm] - scores[other], metric)
        tests = [
            {"seed": first["seed"], **mcnemar(true, first["predictions"], second["predictions"])}
            for first, second in zip(runs[arm], runs[other], strict=True)
            if task.has_one_class
        ]
        differences.append({"arm": arm, "baseline": other, **difference, "mcnemar": tests})
    return {"arms": [_arm(name, runs[name], scores[name][:, 0].tolist()) for name in runs], "differences": differences}


def _arm(name: str, runs: list[dict[str, Any]], scores: list[float]) -> dict[str, Any]:
    spans = [run["mean_spans"] for run in runs]
    return {
        "name": name,
        "scores": scores,
        "mean": fmean(scores),
        "deviation": stdev(scores) if len(scores) > 1 else None,
        "training_seconds": fmean(run["training_seconds"] for run in runs),
        "mean_spans": None if None in spans else fmean(spans),
        **{key: runs[0][key] for key in ("parameters", "trained_parameters")},
    }


def _difference(differences: np.ndarray, metric: str) -> dict[str, Any]:
    interval = paired_interval(differences)
    if interval is None:
        outcome = UNKNOWN
    elif interval[0] <= 0 <= interval[1]:
        outcome = SAME
    else:
        outcome = BETTER if (interval[0] > 0) != (metric in LOWER_IS_BETTER) else WORSE
    return {"mean": float(differences[:, 0].mean()), "interval": interval and list(interval), "outcome": outcome}
