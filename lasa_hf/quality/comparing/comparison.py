"""Training several arms with one recipe, and saying whether they differ."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from ...common.messages import logger, warn
from ...core.dictionary_lasa import PhraseDictionary
from ...core.errors_lasa import LaSAError
from ...core.files_lasa import StrPath
from ...data.loading import LabelledData, hold_out, load_data
from ...data.rows import answers_of
from ...data.sources import Data
from ...phrases.dictionary import to_dictionary
from ...templates import render
from ...terms.loading import Terms, to_term_list
from ...train.arguments import check_arguments
from ...train.hub import HUB_ARGUMENTS
from ...train.options import Options
from ...train.planning import plan_training
from ...train.start import Start
from ...train.variants import Variant
from . import wording
from .arms import DEFAULT_ARMS, NO_LIST, Arm, default_arms, read_arms
from .folder import ComparisonFolder
from .runs import Runner
from .summary import summarise

_REPORTED = ("shots", "freeze_encoder", "lora_rank", "extend_dictionary")


def compare(
    data: LabelledData | Data,
    model: StrPath,
    output: StrPath,
    *,
    terms: Terms | None = None,
    arms: Iterable[Any] = DEFAULT_ARMS,
    seeds: int = 3,
    metric: str | None = None,
    dictionary: PhraseDictionary | StrPath | None = None,
    variant: Mapping[str, Any] | None = None,
    recipe: str = "auto",
    revision: str | None = None,
    **arguments: Any,
) -> dict[str, Any]:
    """Train each arm with the same recipe, split and seeds, and compare their scores on the held-out rows.

    Args:
        data: What `load_data` returns, or what it takes.
        model: A plain encoder, as a Hub name or a folder.
        output: A folder for `comparison.json`, `report.html` and each run. Runs that are there already are reused.
        terms: A term list, as for `train`, which every arm gets but `"plain"` and `"no-list"`. The default arms are
            then `"no-list"` and `"with-list"`, and for entities also `"list-alone"` and `"rules-first"`.
        arms: The first is the baseline. Each is a name, such as `"plain"`, `"no-segmentation"`, `"random"` or
            `"lasa"`, or a dict of a `name` and any of `model`, `revision`, `plain`, `dictionary` and `train`'s
            variant settings.
        seeds: How many runs each arm gets. Their seeds count up from `seed`, which is 42 by default.
        metric: What to compare. By default the first that `evaluate` gives for the task.
        dictionary: For the arms that name none. By default the English one.
        variant: As for `train`, in every arm that is not plain and does not say otherwise.
        recipe: As for `train`. A folder that began with the standard recipe goes on with it.
        revision: The branch, tag or commit of `model` on the Hub.
        **arguments: Fields of `TrainingArguments`, such as `num_train_epochs`, and these options of `train`: `shots`
            (drawn anew for each seed), `freeze_encoder` (the encoder reads each text once for all runs), `lora_rank`
            (a plain arm gets LoRA too), `extend_dictionary`, `max_length`, `batch_size`, `device` and `show_progress`.

    Returns:
        The `verdict` in words, the `arms` with their scores and costs, their `differences`, and all `runs`.

    Example:
        >>> compare("tickets.csv", "sentence-transformers/all-MiniLM-L6-v2", "comparison")["verdict"]
    """
    first_seed = arguments.pop("seed", 42)
    _check_settings(seeds, first_seed, arguments)
    folder = ComparisonFolder(output)
    options = Options.of(recipe=folder.recipe_for(recipe), **arguments)
    if not isinstance(data, LabelledData):
        data = load_data(data, seed=first_seed)
    plan = plan_training(data, Start(model), options, None)
    data = plan.data if len(plan.data.validation) else hold_out(plan.data)
    plan = replace(plan, data=data, windows=plan.windows and folder.takes_windows(), calibrates=False, folds=())
    logger.info(plan)
    known = data.metric_names
    if (metric := metric or known[0]) not in known:
        raise LaSAError(f"`metric` has to be one of {', '.join(known)}, not {metric!r}.")
    phrases = None if dictionary is None else to_dictionary(dictionary)
    listed = None if terms is None else to_term_list(terms)
    shared = Arm(model, variant=Variant.of(variant), dictionary=phrases, revision=revision, terms=listed, name="")
    if arms == DEFAULT_ARMS:
        arms = default_arms(data.kind, listed is not None)
    chosen = read_arms(arms, shared, data.kind)
    numbers = list(range(first_seed, first_seed + seeds))
    runner = Runner(plan)

    with folder.claim(runner.recipe()):
        done = {(arm.name, seed): run for seed in numbers for arm in chosen if (run := folder.find(arm, seed))}
        if done:
            logger.info(f"{len(done)} of {seeds * len(chosen)} runs are in {output} already.")
        for seed in numbers:
            for arm in (arm for arm in chosen if (arm.name, seed) not in done):
                logger.info(f"Run {len(done) + 1} of {seeds * len(chosen)}: {arm.name}, seed {seed}")
                run = runner.run_rules(arm, done[NO_LIST, seed]) if arm.is_rules else runner.run(arm, seed)
                done[arm.name, seed] = run
                folder.keep(run)
                logger.info(f"{arm.name}, seed {seed}: {metric} {wording.figure(run['metrics'][metric] or 0, metric)}")
        runs = {arm.name: [done[arm.name, seed] for seed in numbers] for arm in chosen}
        report = _report(data, metric, runs, folder.takes_windows()) | {"seeds": numbers}
        report |= {name: getattr(options, name) for name in _REPORTED}
        folder.save_report(report, _page(report))
    logger.info(f"Saved the report as {folder.path / 'report.html'}.")
    return report


def _check_settings(seeds: int, first_seed: int, arguments: Mapping[str, Any]) -> None:
    if seeds < 1:
        raise LaSAError("`seeds` has to be at least 1.")
    check_arguments({"seed": first_seed})
    check_arguments({"seed": first_seed + seeds - 1})
    if arguments.get("load_best_model_at_end"):
        raise LaSAError("`load_best_model_at_end` would choose each model on the rows that then score it.")
    if arguments.keys() & {"descriptions", "keep_labels"}:
        raise LaSAError("`descriptions` and `keep_labels` are for `train`.")
    if arguments.keys() & set(HUB_ARGUMENTS):
        raise LaSAError("A comparison keeps no model, so it has none to upload. Use `lasa train` for that.")


def _report(data: LabelledData, metric: str, runs: dict[str, list[dict[str, Any]]], windows: bool) -> dict[str, Any]:
    summary = summarise(data.kind, metric, answers_of(data.validation), runs)
    every = [
        {key: value for key, value in run.items() if key != "predictions"} for arm in runs.values() for run in arm
    ]
    for seed_runs in zip(*runs.values(), strict=True):
        if any(run["recipe"] != seed_runs[0]["recipe"] for run in seed_runs):
            warn("The arms' recipes differ, since defaults follow the encoder and the hardware. Set them explicitly.")
            break
    if truncated := max(run["truncated_rows"] for run in every):
        could_read_whole = not windows and len(data.kind.texts) == 1
        advice = " This comparison began without windows. A new `output` reads them whole." * could_read_whole
        warn(f"Up to {truncated:,} training rows are truncated. `max_length` sets the length.{advice}")
    facts = {"name": data.name, "task": data.task, "held_out": data.held_out, "held_out_rows": len(data.validation)}
    return {
        "verdict": wording.verdict(summary["differences"], metric),
        "data": facts,
        "metric": metric,
        **summary,
        "runs": every,
    }


def _page(report: dict[str, Any]) -> str:
    recipe = {name: value for name, value in report["runs"][0]["recipe"].items() if name != "seed"}
    recipe |= {"shots": report["shots"], "freeze_encoder": report["freeze_encoder"]}
    intervals = [each["interval"] or [each["mean"]] * 2 for each in report["differences"]]
    reach = max(abs(end) for interval in intervals for end in interval)
    return render("comparison", report=report, wording=wording, recipe=recipe, intervals=intervals, reach=reach)
