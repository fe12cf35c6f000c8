"""From labelled data to a trained, documented model."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..common.messages import logger, warn
from ..core.configuration_lasa import MEAN_HEAD
from ..core.dictionary_lasa import PhraseDictionary
from ..core.errors_lasa import ArgumentTypeError
from ..core.files_lasa import StrPath
from ..core.term_ids_lasa import PUBLISHED
from ..core.windows_lasa import WINDOW_LENGTH, window_length
from ..data.descriptions import Descriptions, described_data, read_descriptions
from ..data.loading import LabelledData
from ..data.rows import answers_of, checksum
from ..data.sources import Data
from ..data.writing import to_json
from ..predict.adapters import ADAPTER_FOLDER, note_base
from ..predict.backends.torch import TorchBackend
from ..predict.devices import Device
from ..predict.loading import is_adapter, load_config, load_trained, model_checksums, name_settings
from ..quality.baseline import warn_if_no_better
from ..quality.estimating import calibrate_and_estimate, figure_in_words
from ..quality.evaluation import score_examples
from ..teach.model import Unlabelled, taught_by_model, with_unlabelled
from ..teach.term_list import load_for_terms
from ..terms.linking import with_mentions
from ..terms.loading import Terms, to_term_list
from ..train.arguments import check_arguments
from ..train.cost import describe_cost
from ..train.default_encoder import choose_model
from ..train.dictionaries import LOW_COVERAGE, coverage
from ..train.fit import Run
from ..train.hub import HUB_ARGUMENTS
from ..train.model_card import model_card
from ..train.none_of_these import add_none
from ..train.options import Options
from ..train.plan import Plan
from ..train.planning import plan_training
from ..train.run_folder import RunFolder
from ..train.seen import save_record
from ..train.span_head import prefer_span_head
from ..train.start import Start
from ..train.term_lists import describe_terms
from ..train.variants import Variant


def train(
    data: LabelledData | Data | None = None,
    model: StrPath | None = None,
    output: StrPath | None = None,
    *,
    descriptions: Descriptions | None = None,
    keep_labels: bool | None = None,
    terms: Terms | None = None,
    unlabelled: Unlabelled = None,
    dictionary: PhraseDictionary | StrPath | None = None,
    extend_dictionary: int = 0,
    variant: Mapping[str, Any] | None = None,
    max_length: int | None = None,
    batch_size: int | None = None,
    lora_rank: int | None = None,
    freeze_encoder: bool = False,
    shots: int | None = None,
    recipe: str = "auto",
    estimate: bool = True,
    device: Device = None,
    revision: str | None = None,
    resume: bool = False,
    show_progress: bool = False,
    **arguments: Any,
) -> dict[str, Any] | None:
    """Fine-tune a model, score it on the held-out rows, and save it with a model card.

    Args:
        data: What `load_data` returns, or what it takes. `None` makes a model of the `descriptions` alone.
        model: A plain encoder or a LaSA checkpoint, as a Hub name or a folder. By default RoBERTa for entities
            and otherwise a small sentence encoder or, if the texts are not in English, a multilingual one.
        output: A new or empty folder.
        descriptions: What each label means: a mapping to a text or to several, or a file of labels and descriptions.
        keep_labels: Whether a trained `model` keeps its labels beside the data's. By default it does. You have to
            choose if the data has as many labels and none in common, or if they cannot be kept.
        terms: A `TermList`, a mapping from terms to types, a path, or several. It is saved with the model, and
            added to a checkpoint's own. If `data` has no labels, the model learns entities from the list's matches.
        unlabelled: Texts that a first model labels, and that the saved one then learns from too. For a classifier,
            the rows of `data` without a label count as such texts, unless this is `False`.
        dictionary: By default the checkpoint's own, or the English one for a plain encoder.
        extend_dictionary: How many of the training split's most frequent phrases to add to it.
        variant: Any of the tokenizer's `segmenter`, `max_spans` and `max_span_length`, the config's `head_type` and
            `use_first_token`, and `dictionary_size`, which keeps that many of the most frequent phrases.
        max_length: The most tokens in a row. By default 256, or the model's own length if that is lower.
        batch_size: Rows in a batch, over all devices.
        lora_rank: Train a LoRA adapter of this rank and the head, with the encoder frozen. `output` gets the merged
            model, and the adapter alone in `adapter/`.
        freeze_encoder: Train the head alone. The encoder reads each text once, and its vectors wait on disk.
        shots: Train on this many examples of each class, drawn by the seed.
        recipe: The schedule. `"few-labels"` starts from the class means, and `"standard"` is common fine-tuning.
            `"auto"` picks by the data, and has a third for entities.
        estimate: Whether to score the model where no rows are held out. Without it, all rows train, once.
        device: Such as `"cpu"` or `"cuda"`. By default the accelerator, if there is one.
        revision: The branch, tag or commit of a model on the Hub.
        resume: Whether to continue an unfinished run in `output`.
        **arguments: Fields of `TrainingArguments`, such as `num_train_epochs`, `seed` or `push_to_hub`.

    Returns:
        What `evaluate` returns, with the `settings` and facts about the `training`. If every row trained, the
        scores are extrapolated from cross-validation, and `estimate` has the `method`. If no row can give an honest
        score, the metrics are `None` and `unscored` says why. In a distributed run, `None` in every process but the
        first.

    Example:
        >>> train("tickets.csv", output="out")["metrics"]
    """
    if output is None:
        raise ArgumentTypeError("`train` needs an `output` folder.")
    hub_arguments = {name: arguments.pop(name) for name in HUB_ARGUMENTS if name in arguments}
    check_arguments(hub_arguments)
    folder = RunFolder(output)
    folder.check(resume)
    options = Options(
        shots=shots,
        freeze_encoder=freeze_encoder,
        lora_rank=lora_rank,
        extend_dictionary=extend_dictionary,
        max_length=max_length,
        batch_size=batch_size,
        show_progress=show_progress,
        arguments=arguments,
        device=device,
        recipe=recipe,
        descriptions=None if descriptions is None else read_descriptions(descriptions),
        keep_labels=keep_labels,
        estimate=estimate,
    )
    listed = None if terms is None else to_term_list(terms)
    chosen = Variant.of(variant)
    if data is None:
        data = described_data(options.descriptions)
    elif not isinstance(data, LabelledData):
        data = load_for_terms(data, listed, options.seed, options.descriptions, validation_share="auto")
    if data.task == "entities":
        listed = with_mentions(listed, data.train)
    model, why = choose_model(model, data)
    start = Start(model, variant=chosen, dictionary=dictionary, revision=revision, terms=listed)
    config = load_config(model, revision=revision)
    plan = replace(plan_run(data, start, options, config, unlabelled), model_reason=why)
    logger.info(f"{plan}\n{describe_cost(plan, config)}")
    run = Run(taught_by_model(plan) if plan.unlabelled else plan, folder.work)
    args, tokenizer, config = run.args, run.tokenizer, run.model.config
    facts = {"settings": _settings(run), "training": _describe_examples(run)}
    if tokenizer.terms is not None and hub_arguments.get("hub_private_repo") is False:
        warn(PUBLISHED)
    with folder.start(args, facts["settings"], _checksums(run), hub_arguments, resume) as (checkpoint, upload):
        scores = calibrate_and_estimate(run.fit(checkpoint), plan)
        add_none(run)
        if not _save(run, folder.staging):
            return None
        save_record(folder.staging, run.plan.rows, plan.seen)
        del run
        if not scores:
            # The model as it is on disk, so that `evaluate` will give the same figures.
            saved = TorchBackend.load(folder.staging, args.per_device_eval_batch_size, args.device)
            scores = score_examples(saved, plan.data.scored, show_progress)
            warn_if_no_better(saved.task, answers_of(plan.data.scored), scores["metrics"])
        logger.info(figure_in_words(report := scores | facts))
        card = model_card(plan, report, tokenizer, upload or folder.path, model, config)
        folder.publish({"README.md": card, "training.json": to_json(report, indent=2) + "\n"})
    logger.info(f"Saved the model in {output}.")
    if upload:
        upload.send(folder.path)
    return report


def plan_run(data: LabelledData, start: Start, options: Options, config: Any, unlabelled: Unlabelled) -> Plan:
    """What `train` carries out, and a dry run prints."""
    if data.are_descriptions:
        options = replace(options, descriptions=None)  # They are the rows.
    data = prefer_span_head(data, start, options, config)
    return with_unlabelled(plan_training(data, start, options, config), unlabelled)


def _settings(run: Run) -> dict[str, Any]:
    plan = run.plan
    return {
        **name_settings(plan.start.model, plan.start.revision),
        "encoder": run.model.config.encoder_name,
        "max_length": run.tokenizer.model_max_length,
        **({WINDOW_LENGTH: length} if (length := window_length(run.tokenizer)) else {}),
        **plan.start.variant.settings(),
        "recipe": plan.recipe.name,
        **({"calibrated": True} if plan.calibrates and not plan.recipe.starts_head else {}),
        **({} if plan.options.shots is None else {"shots": plan.options.shots}),
        **plan.tuning.settings,
        **({} if plan.recipe.takes_steps else {"fine_tuned": False}),
        **run.arguments,
    }


def _checksums(run: Run) -> dict[str, Any]:
    """What else has to be the same for a run to resume."""
    plan, tokenizer = run.plan, run.tokenizer
    checksums = {"data": checksum(plan.data.labels, plan.rows), "dictionary": tokenizer.dictionary.checksum}
    checksums |= model_checksums(plan.start.model, plan.start.revision)
    if tokenizer.terms is not None:
        checksums["terms"] = tokenizer.terms.checksum
    if run.args.metric_for_best_model:  # These rows then choose the model, or steer the learning rate.
        checksums["held-out data"] = checksum(plan.data.labels, plan.data.validation)
    return checksums | {"descriptions": plan.options.descriptions or None}


def _describe_examples(run: Run) -> dict[str, Any]:
    tokenizer, data, rows = run.tokenizer, run.plan.data, run.plan.rows
    covered = coverage(tokenizer.dictionary, rows)
    uses_spans = run.task.uses_spans and run.model.config.head_type != MEAN_HEAD
    if uses_spans:
        others = (
            len(data.validation) and f" and {coverage(tokenizer.dictionary, data.validation):.0%} of held-out ones"
        )
        logger.info(f"The dictionary's phrases cover {covered:.0%} of training words{others or ''}.")
    if covered < LOW_COVERAGE and tokenizer.segmenter == "dictionary" and uses_spans:
        warn(
            f"The dictionary covers only {covered:.1%} of the training words, so nearly every span is a single word. "
            "For another language or domain, make one with `lasa dictionary build` and pass it as `dictionary`, or "
            "add the data's own phrases with `extend_dictionary`."
        )
    if run.task.marks_entities and not run.task.has_offsets:
        logger.info(
            "Training a tagger for the `token-classification` pipeline. On few rows, `task='entities'` scores higher."
        )
    if truncated := run.losses["truncated_rows"]:
        warn(
            f"{truncated:,} of {len(rows):,} training rows are truncated to "
            f"{tokenizer.model_max_length} tokens. `max_length` sets that length."
        )
    return {
        "rows": run.plan.taught_rows if data.are_descriptions else len(rows),
        "truncated_rows": truncated,
        **run.losses,
        "repeated_rows": data.repeated_rows,
        "coverage": covered,
        "added_phrases": run.added_phrases,
        **({"guessed_rows": run.plan.taught_rows} if run.plan.taught_rows else {}),
        **describe_terms(tokenizer, run.encoded),
    }


def _save(run: Run, folder: Path) -> bool:
    """Save the whole model, and an adapter in a subfolder. Only the first process goes on, and is told so."""
    adapter = folder / ADAPTER_FOLDER if is_adapter(run.model.config) else None
    run.trainer.save_model(str(adapter or folder))
    run.trainer.accelerator.wait_for_everyone()
    if adapter and run.args.process_index == 0:
        run.model.config.save_pretrained(adapter)
        note_base(adapter, run.plan.start.model)
        # The Trainer's pickled arguments, and PEFT's blank model card.
        for name in ("training_args.bin", "README.md"):
            (adapter / name).unlink(missing_ok=True)
        load_trained(adapter)[0].save_pretrained(folder)
        run.tokenizer.save_pretrained(folder)
    return run.args.process_index == 0
