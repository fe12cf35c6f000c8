"""What a model can be trained for, one file a task. Importing them loads neither torch nor Transformers."""

from dataclasses import replace
from typing import Any

from ..core.errors_lasa import LaSAError
from .base import Task
from .classes import Classes
from .entities import Entities
from .multi_label import MultiLabel
from .regression import Regression
from .tagging import Tagging

# Two texts go with any task but tagging, so this one leaves the task to be inferred.
PAIR = "pair"
TASKS: dict[str, type[Task]] = {task.name: task for task in (Classes, MultiLabel, Regression, Tagging, Entities)}


def asked_task(name: str | None) -> type[Task] | None:
    """The task that a user names, or `None` if it is left to be inferred."""
    if name not in (None, PAIR, *TASKS):
        raise LaSAError(f"`task` has to be one of {', '.join(map(repr, [*TASKS, PAIR]))}, not {name!r}.")
    return TASKS.get(name or "")


def task_of(config: Any, architecture: str | None = None) -> Task | None:
    """The task that a checkpoint was trained for, if any. Only `train` records the columns."""
    architecture = architecture or (config.architectures or [""])[0]
    for task in TASKS.values():
        if architecture.endswith(task.architecture) and task.fits(config):
            columns = getattr(config, "training_columns", {})
            labels = tuple(str(config.id2label[number]) for number in range(config.num_labels))
            integers = getattr(config, "integer_labels", False)
            found = task(tuple(columns.get("texts", ())), tuple(columns.get("label", ())), labels, integers)
            # It names the labels, so that it lapses when another script trains a head for other ones.
            knows_none = getattr(config, "none_of", None) == list(labels)
            return replace(found, knows_none=knows_none) if isinstance(found, Classes) else found
    return None
