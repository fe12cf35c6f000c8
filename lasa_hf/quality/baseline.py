"""Telling when a model has learned nothing."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..common.messages import warn
from ..tasks import Task
from ..tasks.whole_text import WholeTextTask


def warn_if_no_better(task: Task, true: Sequence[Any], metrics: Mapping[str, float | None]) -> None:
    """Warn if one answer for all these rows scores as well as the `metrics` that a model got on them."""
    # Rows that all have one answer cannot tell.
    if not isinstance(task, WholeTextTask) or all(answer == true[0] for answer in true):
        return
    name = next(iter(metrics)) if task.has_classes else "rmse"
    for wording, answer in task.blind_answers(true).items():
        ours, blind = metrics[name], task.score(true, [answer] * len(true))["metrics"][name]
        if ours is not None and (ours <= blind if task.has_classes else ours >= blind):
            warn(
                f"The model does no better than always giving {wording}: its {name} is {ours:.3f}, against "
                f"{blind:.3f}. Check the labels, or add rows."
            )
            return
