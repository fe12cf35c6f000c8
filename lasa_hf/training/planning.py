"""What `auto` picks: the recipe, the head, the labels, and whether rows are held out."""

import os
from dataclasses import replace
from typing import Any, NamedTuple

from datasets import Dataset

from ..common.messages import counted, listed_quoted, warn
from ..core.configuration_lasa import MEAN_HEAD, LaSAConfig
from ..core.errors_lasa import LaSAError
from ..data.examples import answers_of
from ..data.loading import LabelledData, check_learnable
from ..tasks import Classes, MultiLabel, Task, task_of
from ..tasks.labelling import LabellingTask
from .options import ADDING_LABELS, DESCRIBED, FEW_LABELS, STANDARD, TRAINING_ON, Options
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
    if (before := _task_to_go_on_from(data, start, options, config)) is not None:
        data, start, picked, reason = _training_on(data, start, options, before)
    else:
        if options.keep_labels:
            raise LaSAError(
                f"`keep_labels` needs a `model` that was trained for {data.task} with the same head, and a `recipe` "
                "other than 'standard'."
            )
        picked, reason = pick_recipe(data, options)
        if picked != STANDARD:
            data, start = _with_labels(data, data.labels, options), with_mean_head(start, options, config)
        if data._is_unchecked:
            described = data.labels if data._are_descriptions else options.descriptions or ()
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
    """That of the model to start from, if its labels are to be kept."""
    before, task = task_of(config) if isinstance(config, LaSAConfig) else None, data._task
    if (
        not isinstance(before, LabellingTask)
        or options.recipe == STANDARD
        or options.keep_labels is False
        # A file in which no row has two labels reads as classes.
        or not isinstance(task, (type(before), Classes))
        or len(before.texts or task.texts) != len(task.texts)
        or any(getattr(config, key) != value for key, value in start.variant.head_settings().items())
    ):
        return None
    if options.keep_labels is None and set(task.labels).isdisjoint(before.labels):
        is_new_task = len(task.labels) >= len(before.labels)
        warn(
            f"{start.model} has none of the labels of {data._name}. "
            + (
                "They replace its own, as those of another task. `keep_labels=True` adds them instead."
                if is_new_task
                else "They are added to its own. For another task, `keep_labels=False` replaces those."
            )
        )
        return None if is_new_task else before
    return before


def _training_on(
    data: LabelledData, start: Start, options: Options, before: Task
) -> tuple[LabelledData, Start, str, str]:
    present, old = set(data._task.count(answers_of(data.train))), len(before.labels)
    if type(before) is not type(data._task):
        data = _as_multi_label(data)
    data = _with_labels(data, [*before.labels, *data.labels], options)
    new, shown = data.labels[old:], len(present.intersection(before.labels))
    if not new and shown < 2 and before.has_one_class:
        raise LaSAError(
            f"{data._name} has only {listed_quoted(sorted(present))}, which {start.model} knows. To improve a label, "
            "add rows of those that it is mistaken for."
        )
    start = replace(start, kept_labels=old)
    reason = f"training on, keeping {counted(old, 'label')}" + (f" and adding {listed_quoted(new)}" if new else "")
    if new and (2 * shown <= old or data._are_descriptions):
        return data, start, ADDING_LABELS, f"{reason}. Nothing else changes, since most old labels have no rows"
    if not new and shown == old and pick_recipe(data, replace(options, recipe="auto"))[0] == STANDARD:
        return data, start, STANDARD, f"standard, keeping {counted(old, 'label')}"
    return data, start, TRAINING_ON, reason


def _with_labels(data: LabelledData, labels: Any, options: Options) -> LabelledData:
    """With these labels first, and then those that are only described."""
    if only_described := [label for label in options.descriptions or () if label not in labels]:
        warn(f"No row has the described {listed_quoted(only_described)}. If that is mistyped, correct it.")
    return replace(data, _task=replace(data._task, labels=tuple(dict.fromkeys([*labels, *only_described]))))


def _as_multi_label(data: LabelledData) -> LabelledData:
    train, validation = (
        Dataset.from_dict(split.to_dict() | {"label": [[label] for label in answers_of(split)]})
        for split in (data.train, data.validation)
    )
    task = MultiLabel(data._task.texts, data._task.label, data.labels)
    return replace(data, train=train, validation=validation, _task=task)
