"""A study's differences, on each task and on the mean of its tasks. They need the true labels, so they are saved."""

import json
from collections.abc import Mapping
from pathlib import Path
from statistics import mode
from typing import Any

import numpy as np

from lasa_hf.comparing.scoring import row_sums
from lasa_hf.comparing.statistics import paired_interval, resampled_scores
from lasa_hf.core.files_lasa import write_atomically

from .studies import ALIGNED, PAPER, PLAIN, STEADY, UNSEGMENTED, Study

MEAN = "mean"
CONTROL = "control"
# Scored like an arm, to show what a head has to beat.
CONSTANT = "constant"

# For each arm, `(seeds, 1 + resamples)`.
Scores = Mapping[str, np.ndarray]


def summary_file(study: Study) -> Path:
    return study.folder(MEAN).with_name(f"{study.name}.json")


def _resampled(study: Study, task: str, report: dict[str, Any]) -> Scores:
    data, names = study.data(task), [arm["name"] for arm in report["arms"]]
    true = data.validation.to_dict()["label"]
    files = (study.folder(task) / "runs" / f"{name}.seed-{seed}.json" for name in names for seed in report["seeds"])
    predictions = [json.loads(file.read_bytes())["predictions"] for file in files]
    predictions += [[mode(data.train.to_dict()["label"])] * len(true)] * len(report["seeds"])
    runs = [row_sums(data._schema, report["metric"], true, predicted) for predicted in predictions]
    scores = dict(zip([*names, CONSTANT], np.split(resampled_scores(runs), len(names) + 1), strict=True))
    if PAPER not in scores and ALIGNED in scores and task == "cola":
        scores[PAPER] = scores[ALIGNED]
    return scores


def _figures(scores: Scores, arm: str) -> dict[str, Any]:
    control = arm + UNSEGMENTED if arm + UNSEGMENTED in scores else PAPER + UNSEGMENTED
    plain = PLAIN + STEADY if arm == ALIGNED + STEADY else PLAIN
    has_spans = arm not in (PLAIN, CONSTANT) and not arm.endswith(UNSEGMENTED)
    others = {PLAIN: plain, PAPER: PAPER} | ({CONTROL: control} if has_spans else {})
    # One set of runs can stand for two arms, and has no lead over itself.
    leads = {
        kind: scores[arm] - scores[other]
        for kind, other in others.items()
        if other in scores and scores[other] is not scores[arm]
    }
    return {
        "score": float(scores[arm][:, 0].mean()),
        "leads": {kind: [float(lead[:, 0].mean()), *(paired_interval(lead) or ())] for kind, lead in leads.items()},
    }


def summarise(by_task: Mapping[str, Scores]) -> dict[str, Any]:
    """Each arm's score and leads, by task. The mean's interval takes one bootstrap sample of each task at a time."""
    arms = max(by_task.values(), key=len)
    mean = {arm: np.mean([scores[arm] for scores in by_task.values()], axis=0) for arm in arms}
    return {task: {arm: _figures(scores, arm) for arm in scores} for task, scores in {**by_task, MEAN: mean}.items()}


def save_summary(study: Study) -> None:
    """Does nothing until all the study's tasks are done."""
    reports = {task: report for task in study.tasks if (report := study.report(task))}
    if len(reports) == len(study.tasks):
        summary = summarise({task: _resampled(study, task, report) for task, report in reports.items()})
        write_atomically(summary_file(study), f"{json.dumps(summary, indent=1)}\n".encode())
