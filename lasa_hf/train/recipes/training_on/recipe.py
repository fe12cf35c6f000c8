"""The recipe, and when a model's labels are kept."""

from dataclasses import replace
from typing import Any

import torch
from datasets import Dataset
from torch import Tensor
from transformers import PreTrainedModel

from ....common.messages import counted, listed_quoted, warn
from ....core.configuration_lasa import LaSAConfig
from ....core.errors_lasa import LaSAError
from ....data.rows import answers_of
from ....predict.backends.torch import TorchBackend
from ....tasks import Classes, Task, task_of
from ....tasks.labelling import LabellingTask
from ...calibration import fit_shift, target_matrix
from ...labels import as_labels_of, with_labels
from ...plan import Plan
from ...recipe import Recipe
from ...start import output_layer
from ..few_labels.class_means import shift_logits, training_prior
from ..few_labels.label_texts import label_points
from ..few_labels.recipe import suits as suits_few_labels
from ..few_labels.schedule import schedule, tolerable_rate
from ..few_labels.vectors import Points
from .new_labels import fit_new_labels

# The model has learned from more rows than these, and should forget little of them.
_RATE_FACTOR = 0.25
_MOST_EPOCHS = 5
_MOST_ROWS = 500


class TrainingOn(Recipe):
    name = "training-on"
    starts_head = True

    def schedule(self, rows: int, hidden_size: int) -> dict[str, Any]:
        usual = schedule(self.task, rows, hidden_size, self.options.batch_size)
        epochs = min(usual["num_train_epochs"], _MOST_EPOCHS)
        rate = _RATE_FACTOR * tolerable_rate(self.task, hidden_size)
        return usual | {"num_train_epochs": epochs, "learning_rate": rate}

    def start_head(self, reader: TorchBackend, rows: Dataset) -> Dataset:
        labels = self.task.labels
        described = label_points(reader, self.options.descriptions or {})
        if self.kept_labels < len(labels):
            fit_new_labels(reader, self.kept_labels, Points.read(reader, rows.to_list()).plus(described))
        rows = Dataset.from_list(rows.to_list() + described.rows) if described.rows else rows
        self._offsets = self._training_offsets(reader, rows) if self.takes_steps else torch.zeros(len(labels))
        shift_logits(output_layer(reader.model), self._offsets)
        return rows

    def _training_offsets(self, reader: TorchBackend, rows: Dataset) -> Tensor:
        # A label that these rows lack is out of the running, so that nothing teaches the model to avoid it.
        targets = target_matrix(rows.to_dict()["labels"], len(self.task.labels))
        prior = training_prior(self.task, targets)
        if self.task.has_one_class:
            return prior
        # The bias holds thresholds that favour recall, which the loss would take for an error and undo.
        chosen = list(range(0, len(rows), -(-len(rows) // _MOST_ROWS)))
        sample = rows.select(chosen).remove_columns("labels")
        logits, present = torch.stack(reader.logits(sample.to_list())), targets.sum(0) > 0
        return prior.where(~present, fit_shift(logits[:, present], targets[chosen][:, present]))

    def finish(self, model: PreTrainedModel) -> None:
        shift_logits(output_layer(model), -self._offsets)


class AddingLabels(TrainingOn):
    takes_steps = False


def propose(plan: Plan, config: Any) -> Plan | None:
    if not (before := _task_to_keep(plan, config)):
        return None
    data, old = as_labels_of(plan.data, before), len(before.labels)
    _check_same_task(replace(plan, data=data), before)
    plan = with_labels(replace(plan, data=data), [*before.labels, *data.labels])
    plan = replace(plan, start=replace(plan.start, kept_labels=old))
    task, answers = plan.data.kind, answers_of(data.train)
    present = set(task.count(answers))
    new, shown = task.labels[old:], len(present.intersection(before.labels))
    # Such rows could only teach that answer for any text.
    if not new and all(task.classes_in(answer) == present for answer in answers):
        known = f"{listed_quoted(sorted(present))}, which {plan.start.model} knows"
        raise LaSAError(
            f"{data.name} has only {known if present else 'rows without a label'}. To improve a label, add rows of "
            "those that it is mistaken for."
        )
    kept = f"keeping {counted(old, 'label')}" + (f" and adding {listed_quoted(new)}" if new else "")
    # The standard recipe would unlearn a label that has no rows.
    is_usual = not new and not suits_few_labels(replace(plan, options=replace(plan.options, recipe="auto")))
    if shown == old and (is_usual or plan.options.recipe == "standard"):
        return replace(plan, reason=f"standard, {kept}")
    # The model keeps its scale: it may have seen these rows, and has seen others.
    plan = replace(plan, recipe=TrainingOn, reason=f"training-on, {kept}", calibrates=False)
    if new and (2 * shown <= old or data.are_descriptions):
        reason = f"{plan.reason}. Nothing else changes, since most old labels have no rows"
        return replace(plan, recipe=AddingLabels, reason=reason)
    return plan


def _task_to_keep(plan: Plan, config: Any) -> Task | None:
    """That of the model to start from, if its labels can be kept."""
    before, task = task_of(config) if isinstance(config, LaSAConfig) else None, plan.data.kind
    # A span head does not train on as a tagger at all, which `Start` says.
    if before and task.marks_entities and task.has_offsets >= before.has_offsets and plan.options.keep_labels is None:
        _check_types(plan, before)
    if not isinstance(before, LabellingTask) or plan.options.keep_labels is False:
        return None
    # A file in which no row has two labels reads as classes.
    if not isinstance(task, (type(before), Classes)):
        obstacle = f"is for {before.name} and the data for {task.name}"
    elif len(before.texts or task.texts) != len(task.texts):
        obstacle = "and the data differ in the number of texts to a row"
    elif any(getattr(config, key) != value for key, value in plan.start.variant.head_settings().items()):
        obstacle = "has another head than the one asked for"
    else:
        return before
    if plan.options.keep_labels is None and isinstance(task, LabellingTask):
        raise LaSAError(
            f"{plan.start.model} {obstacle}, so its labels and their weights cannot be kept. To replace them, pass "
            "`keep_labels=False`."
        )
    return None


def _check_types(plan: Plan, before: Task) -> None:
    if lacking := sorted(before.entity_types - plan.data.kind.entity_types):
        raise LaSAError(
            f"{plan.data.name} has no {listed_quoted(lacking)}, so {plan.start.model} would no longer find that. Add "
            "rows that have it, or pass `keep_labels=False` to replace the model's types."
        )


def _check_same_task(plan: Plan, before: Task) -> None:
    """A few new labels are added, which loses nothing. As many as the model has may as well be another task."""
    data = plan.data
    if plan.options.keep_labels or not data.labels or not set(data.labels).isdisjoint(before.labels):
        return
    seen = f"{plan.start.model} has none of the labels of {data.name}."
    if len(data.labels) >= len(before.labels):
        raise LaSAError(
            f"{seen} Pass `keep_labels=True` to add them to its own, or `keep_labels=False` to replace those."
        )
    warn(f"{seen} They are added to its own. For another task, `keep_labels=False` replaces those.")
