"""Deciding a run: the recipe, the labels, and which rows score the model."""

import os
from dataclasses import replace
from typing import Any

from ..core.errors_lasa import LaSAError
from ..data.examples import check_known
from ..data.loading import AUDIT_ROWS, LabelledData, check_learnable, hold_out
from ..data.rows import SCORED, answers_of, column
from ..data.splitting import copies_in, deal_folds, scorable
from ..tasks.labelling import LabellingTask
from .options import Options
from .plan import Plan
from .recipes import PROPOSALS, standard
from .seen import mark_seen, read_record
from .start import Start
from .tuning import choose_tuning

FOLDS = 3

# Below this many rows, a held-out sample costs too much and says too little.
_ENOUGH_TO_SPARE = 3000
# Later folds are skipped once this many rows are scored. A row counts for each of its entities, up to a limit.
_ENOUGH_SCORED, _MOST_OF_A_ROW = 250, 5
_NEED_HELD_OUT_ROWS = ("eval_on_start", "load_best_model_at_end", "metric_for_best_model")


def plan_training(data: LabelledData, start: Start, options: Options, config: Any) -> Plan:
    """`config` is that of the model to start from. `None` stands for a plain encoder."""
    has_scores = isinstance(data.kind, LabellingTask)
    draft = Plan(data, start, options, standard.Standard, choose_tuning(options), calibrates=has_scores)
    if has_scores and options.recipe != "few-labels" and _is_sharded(options):
        # The other recipes and calibration change the output layer, and choosing windows runs the whole model.
        plan = replace(draft, reason="standard, for FSDP or DeepSpeed", windows=False, calibrates=False)
    else:
        plan = next(filter(None, (propose(draft, config) for propose in PROPOSALS)))
    _check_labels(plan)
    _check_arguments(plan)
    seen = read_record(start, config)
    plan = _with_scoring(replace(plan, data=mark_seen(plan.data, seen), seen=seen))
    if data.kind.has_offsets and not _is_sharded(options):  # By the rows that score it, so at no further cost.
        plan = replace(plan, calibrates=bool(plan.folds or len(plan.data.scored)))
    return plan


def _with_scoring(plan: Plan) -> Plan:
    """With the held-out rows or the folds that score and calibrate the model, if it has use for any."""
    data, given = plan.data, plan.options.arguments
    is_few = plan.recipe is not standard.Standard and 1 < len(data.train) < _ENOUGH_TO_SPARE
    has_folds = is_few and plan.options.shots is None
    if len(data.validation):
        # Audit rows that chose the thresholds would flatter them.
        return _with_folds(plan) if data.held_out == AUDIT_ROWS and has_folds and plan.calibrates else plan
    if data.are_descriptions:
        return plan
    if any(map(given.get, _NEED_HELD_OUT_ROWS)) or given.get("eval_strategy", "no") != "no":
        return replace(plan, data=hold_out(data))
    needs_thresholds = plan.calibrates and not data.kind.has_one_class
    if not (plan.options.estimate or needs_thresholds):
        return replace(plan, calibrates=plan.calibrates and plan.recipe.starts_head)
    rows = zip(column(data.train, "source"), answers_of(data.train), strict=True)
    if not plan.calibrates and not plan.can_score([answer for source, answer in rows if source in SCORED]):
        return plan
    return _with_folds(plan) if has_folds else replace(plan, data=hold_out(data))


def _with_folds(plan: Plan) -> Plan:
    rows, task = plan.rows, plan.data.kind
    copies, answers = copies_in(task, rows), answers_of(rows)
    entities = [len(task.claims("entity_f1", answer)) if task.marks_entities else 1 for answer in answers]
    worth = {row: min(max(1, entities[row]), _MOST_OF_A_ROW) for row in scorable(rows, copies) or copies}
    folds = deal_folds(rows, task, FOLDS, plan.options.seed)
    sizes = [sum(worth.get(row, 0) for row in fold) for fold in folds]
    needed = (fold for at, fold in enumerate(folds) if fold and sum(sizes[:at]) < _ENOUGH_SCORED)
    return replace(plan, folds=tuple(needed))


def _is_sharded(options: Options) -> bool:
    launched = (os.environ.get(f"ACCELERATE_USE_{name}", "").lower() == "true" for name in ("FSDP", "DEEPSPEED"))
    return any(launched) or any(map(options.arguments.get, ("fsdp", "deepspeed")))


def _check_labels(plan: Plan) -> None:
    """The model to start from and the descriptions may have labels that the rows lack, so reading could not tell."""
    data, options, task = plan.data, plan.options, plan.data.kind
    if not plan.start.kept_labels:
        if options.keep_labels:
            raise LaSAError(f"`keep_labels` needs a `model` that was trained for {data.task} with the same head.")
        answers = answers_of(data.train) + (answers_of(data.validation) if data.is_sampled else [])
        # Unless it is asked for, one row a label is more likely a column of ids.
        is_one_shot = plan.recipe.starts_head and options.recipe == "few-labels"
        allowed = data.labels if data.are_descriptions or is_one_shot else options.descriptions or ()
        check_learnable(data.name, task, answers, allowed)
    has_descriptions = options.descriptions or data.are_descriptions
    if has_descriptions and (not plan.recipe.starts_head or len(task.texts) == 2):
        raise LaSAError(
            f"`descriptions` are for labels of single texts, under few-labels. The recipe is {plan.reason}."
        )
    if task.has_classes and not data.is_sampled:
        check_known(data.held_out, answers_of(data.validation), task)


def _check_arguments(plan: Plan) -> None:
    """The Trainer would find out only at its first step, or its first evaluation."""
    data, arguments = plan.data, plan.options.arguments
    data.kind.check_head(plan.start.variant.head_settings())
    if arguments.get("label_smoothing_factor") and not data.kind.takes_label_smoothing:
        raise LaSAError(
            f"`label_smoothing_factor` needs one class for each row or word, and this task is {data.task}."
        )
    if (name := arguments.get("metric_for_best_model")) is not None:
        known = ["loss", *data.metric_names]
        if str(name).removeprefix("eval_") not in known:
            raise LaSAError(f"`metric_for_best_model` has to be one of {', '.join(known)}, not {name!r}.")
