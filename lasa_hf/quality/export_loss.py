"""What an export loses against the model that it was made from, on a user's labelled data."""

import math
from typing import Any

from ..common.messages import logger, warn
from ..data.examples import describe_columns, read_examples
from ..data.labels.reading import task_to_score
from ..data.options import ReadOptions
from ..data.rows import answers_of
from ..data.sources import Data, Source
from ..predict.backends.base import Backend
from ..tasks import Task
from .evaluation import predicted_answers

_NOTABLE_LOSS = 0.005


class LossCheck:
    """It reads the data at once, so that a mistake there fails before the export is made."""

    def __init__(self, task: Task, data: Data, split: str | None, options: ReadOptions):
        source = Source(data, options)
        table = source.open(source.choose(split, "validation"), task, needs_labels=True)
        self._task = task_to_score(task, table, options)
        read, self._examples = read_examples(table, options, self._task)
        logger.info(f"Read {describe_columns(table, read.texts, read.label)}")

    def measure(self, model: Backend, export: Backend) -> dict[str, Any]:
        true, task = answers_of(self._examples), self._task
        model.task = export.task = task
        answers = [predicted_answers(backend, self._examples, show_progress=False) for backend in (model, export)]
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
