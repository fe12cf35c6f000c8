"""What `auto` picks: the recipe, the head, the labels, and whether rows are held out."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from datasets import Dataset

from ..common.messages import counted, listed_quoted, warn
from ..core.configuration_lasa import MEAN_HEAD, LaSAConfig
from ..core.errors_lasa import LaSAError
from ..data.loading import LabelledData, check_learnable
from ..data.rows import answers_of
from ..tasks import Classes, MultiLabel, Task, task_of
from ..tasks.labelling import LabellingTask
from .options import ADDING_LABELS, DESCRIBED, FEW_LABELS, STANDARD, TRAINING_ON, Options
from .spelling import respelled_data, respelled_descriptions
from .start import Start

# Below this many rows, a held-out sample costs too much and says too little.
FEW_ROWS = 3000
# With many labels, a head from noise is slow to catch up with one from the class means.
FEW_ROWS_A_LABEL = 100

_NEED_HELD_OUT_ROWS = ("eval_on_start", "load_best_model_at_end", "metric_for_best_model")


class Plan(NamedTuple):
    """What `fit` takes, and in words why. `options.picked` names the way to train."""

    data: LabelledData
    start: Start
    options: Options
    reason: str

    def __str__(self) -> str:
        return f"{self.data}\nRecipe: {self.reason}"


def plan_training(data: LabelledData, start: Start, options: Options, config: Any) -> Plan:
    """For `train`. `config` is that of the model to start from, or `None` for a plain encoder."""
    if options.recipe == "auto" and isinstance(data._task, LabellingTask) and _is_sharded(options):
        options = replace(options, recipe=STANDARD)  # The others change the output layer once it is trained.
    if data._are_descriptions:
        if options.recipe == STANDARD:
            raise LaSAError("`descriptions` are for the recipe few-labels, not for 'standard'.")
        options = replace(options, descriptions=None)  # They are the rows.
    if before := _task_to_go_on_from(data, start, options, config):
        data = respelled_data(data, before.labels)
    if before and not _is_another_task(data, start, options, before):
        data = data if type(before) is type(data._task) else _as_multi_label(data)
        data, options = _with_labels(data, [*before.labels, *data.labels], options)
        start = replace(start, kept_labels=len(before.labels))
        picked, reason = _training_on(data, start, options, before)
    else:
        if options.keep_labels:
            raise LaSAError(
                f"`keep_labels` needs a `model` that was trained for {data.task} with the same head, and a `recipe` "
                "other than 'standard'."
            )
        picked, reason = pick_recipe(data, options)
        if picked != STANDARD:
            data, options = _with_labels(data, data.labels, options)
            start = with_mean_head(start, options, config)
        if data._is_unchecked:
            # Unless it is asked for, one row a label is more likely a column of ids.
            is_one_shot = options.recipe == picked == FEW_LABELS and len(data.train) < 2 * len(data.labels)
            described = data.labels if data._are_descriptions or is_one_shot else options.descriptions or ()
            check_learnable(data._name, data._task, data.train, described)
    if options.descriptions and (picked == STANDARD or len(data._task.texts) == 2):
        raise LaSAError(f"`descriptions` are for labels of single texts, under few-labels. The recipe is {reason}.")
    data._check_held_out()
    if not _trains_every_row(data, options, picked):
        data = data._with_sample()
    return Plan(data, start, replace(options, picked=picked), reason)


def pick_recipe(data: LabelledData, options: Options) -> tuple[str, str]:
    """For a new head: the way to train, and why."""
    task, labels = data._task, max(1, len(data.labels))
    if data._are_descriptions:
        return DESCRIBED, "few-labels, from the descriptions alone"
    if options.recipe == STANDARD:
        return STANDARD, "standard"
    if not isinstance(task, LabellingTask) or len(task.texts) == 2:
        kind = "pairs" if isinstance(task, LabellingTask) else task.name
        name = "that for entities" if task.marks_entities else STANDARD
        if options.recipe == FEW_LABELS:
            warn(f"The recipe few-labels is for labels of single texts. For {kind} it falls back to {name}.")
        return STANDARD, f"{name}, for {kind}"
    rows = min(len(data.train), (options.shots or len(data.train)) * labels)
    size = f"for {counted(rows, 'row')} and {counted(labels, 'label')}"
    is_few = rows < max(FEW_ROWS, FEW_ROWS_A_LABEL * labels)
    is_asked = options.recipe == FEW_LABELS or bool(options.descriptions)
    if is_few and not is_asked and options.lora_rank is not None:
        # PEFT can put such an adapter on any LaSA model with as many labels.
        return STANDARD, f"standard, for LoRA. `recipe='few-labels'` should do better {size}"
    picked = FEW_LABELS if is_few or is_asked else STANDARD
    return picked, f"{picked}, {size}"


def with_mean_head(start: Start, options: Options, config: Any) -> Start:
    """The mean vector alone or, if anything says how spans are to be read, beside the span head."""
    asks_for_spans = start.variant.settings() or start.dictionary is not None or options.extend_dictionary
    head = {"use_mean": True} if asks_for_spans or isinstance(config, LaSAConfig) else {"head_type": MEAN_HEAD}
    return replace(start, variant=replace(start.variant, **head))


def _is_sharded(options: Options) -> bool:
    launched = (os.environ.get(f"ACCELERATE_USE_{name}", "").lower() == "true" for name in ("FSDP", "DEEPSPEED"))
    return any(launched) or any(map(options.arguments.get, ("fsdp", "deepspeed")))


def _trains_every_row(data: LabelledData, options: Options, picked: str) -> bool:
    given = options.arguments
    needs_rows = any(map(given.get, _NEED_HELD_OUT_ROWS)) or given.get("eval_strategy", "no") != "no"
    is_few = len(data.train) < FEW_ROWS and options.shots is None
    return data._are_descriptions or (picked != STANDARD and is_few and not needs_rows)


def _task_to_go_on_from(data: LabelledData, start: Start, options: Options, config: Any) -> Task | None:
    """That of the model to start from, if its labels can be kept."""
    before, task = task_of(config) if isinstance(config, LaSAConfig) else None, data._task
    if not isinstance(before, LabellingTask) or options.recipe == STANDARD or options.keep_labels is False:
        return None
    # A file in which no row has two labels reads as classes.
    if not isinstance(task, (type(before), Classes)):
        obstacle = f"is for {before.name} and the data for {task.name}"
    elif len(before.texts or task.texts) != len(task.texts):
        obstacle = "and the data differ in the number of texts to a row"
    elif any(getattr(config, key) != value for key, value in start.variant.head_settings().items()):
        obstacle = "has another head than the one asked for"
    else:
        return before
    if options.keep_labels is None and isinstance(task, LabellingTask):
        warn(f"{start.model} {obstacle}, so its labels and their weights are not kept.")
    return None


def _is_another_task(data: LabelledData, start: Start, options: Options, before: Task) -> bool:
    if options.keep_labels or not data.labels or not set(data.labels).isdisjoint(before.labels):
        return False
    is_another = len(data.labels) >= len(before.labels)
    warn(
        f"{start.model} has none of the labels of {data._name}. "
        + (
            "They replace its own, as those of another task. `keep_labels=True` adds them instead."
            if is_another
            else "They are added to its own. For another task, `keep_labels=False` replaces those."
        )
    )
    return is_another


def _training_on(data: LabelledData, start: Start, options: Options, before: Task) -> tuple[str, str]:
    """The way to train, and why."""
    answers, old = answers_of(data.train), len(before.labels)
    present = set(data._task.count(answers))
    new, shown = data.labels[old:], len(present.intersection(before.labels))
    # Such rows could only teach that answer for any text.
    if not new and all(data._task.classes_in(answer) == present for answer in answers):
        found = f"{listed_quoted(sorted(present))}, which {start.model} knows" if present else "rows without a label"
        raise LaSAError(
            f"{data._name} has only {found}. To improve a label, add rows of those that it is mistaken for."
        )
    reason = f"training on, keeping {counted(old, 'label')}" + (f" and adding {listed_quoted(new)}" if new else "")
    if new and (2 * shown <= old or data._are_descriptions):
        return ADDING_LABELS, f"{reason}. Nothing else changes, since most old labels have no rows"
    if not new and shown == old and pick_recipe(data, replace(options, recipe="auto"))[0] == STANDARD:
        return STANDARD, f"standard, keeping {counted(old, 'label')}"
    return TRAINING_ON, reason


def _with_labels(data: LabelledData, labels: Sequence[str], options: Options) -> tuple[LabelledData, Options]:
    """With these labels first, and then those that are only described."""
    if options.descriptions:
        options = replace(options, descriptions=respelled_descriptions(options.descriptions, dict.fromkeys(labels)))
    if only_described := [label for label in options.descriptions or () if label not in labels]:
        warn(f"No row has the described {listed_quoted(only_described)}. If that is mistyped, correct it.")
    task = replace(data._task, labels=tuple(dict.fromkeys([*labels, *only_described])))
    return replace(data, _task=task), options


def _as_multi_label(data: LabelledData) -> LabelledData:
    train, validation = (
        Dataset.from_dict(split.to_dict() | {"label": [[label] for label in answers_of(split)]})
        for split in (data.train, data.validation)
    )
    task = MultiLabel(data._task.texts, data._task.label, data.labels)
    return replace(data, train=train, validation=validation, _task=task)
