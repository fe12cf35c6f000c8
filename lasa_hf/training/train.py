"""From labelled data to a trained, documented model."""

import hashlib
import json
import os
from collections.abc import Mapping
from contextlib import ExitStack, closing, nullcontext
from functools import partial
from pathlib import Path
from statistics import fmean, pstdev
from typing import Any

import transformers
from datasets import Dataset
from transformers import PreTrainedModel, PreTrainedTokenizerFast, TrainingArguments, set_seed

from ..common.messages import counted, logger, warn
from ..core.dictionary_lasa import PhraseDictionary
from ..core.errors_lasa import LaSAError
from ..core.files_lasa import StrPath
from ..core.tokenization_lasa import LaSATokenizer
from ..data.loading import LabelledData, load_data
from ..data.sources import Data
from ..data.writing import to_json
from ..inference.adapters import ADAPTER_FOLDER, add_adapter, check_rank
from ..inference.evaluation import predicted_labels, trainer_metrics
from ..inference.models import is_hub_name, length_limit, load_for_training, public_name, rescale_output, save_merged
from ..inference.predictor import Predictor
from ..tables.options import MULTI_LABEL, REGRESSION, TAGGING
from ..tasks.encoding import encode_examples
from ..tasks.metrics import score
from .arguments import LORA_LEARNING_RATE, check_arguments, check_batch_size, choose_max_length, training_arguments
from .dictionaries import LOW_COVERAGE, coverage, extended, texts_of
from .hub import HUB_ARGUMENTS
from .model_card import model_card
from .run_folder import RunFolder
from .stand_ins import StateCache, frozen_arguments, frozen_encoder
from .trainer import quiet_trainer
from .variants import Variant, warn_on_pairs


def train(
    data: LabelledData | Data,
    model: StrPath,
    output: StrPath,
    *,
    dictionary: PhraseDictionary | StrPath | None = None,
    extend_dictionary: int = 0,
    variant: Mapping[str, Any] | None = None,
    max_length: int | None = None,
    batch_size: int | None = None,
    lora_rank: int | None = None,
    freeze_encoder: bool = False,
    resume: bool = False,
    show_progress: bool = False,
    **arguments: Any,
) -> dict[str, Any] | None:
    """Fine-tune a model, score it on the held-out rows, and save it with a model card.

    Args:
        data: What `load_data` returns, or what it takes.
        model: A plain encoder or a LaSA checkpoint, as a Hub name or a folder.
        output: A new or empty folder.
        dictionary: By default the checkpoint's own, or the English one for a plain encoder.
        extend_dictionary: How many of the training split's most frequent phrases to add to it.
        variant: Any of the tokenizer's `segmenter`, `max_spans` and `max_span_length`, the config's `head_type` and
            `use_first_token`, and `dictionary_size`, which keeps that many of the most frequent phrases.
        max_length: The most pieces in a row. By default 256, or the encoder's limit if that is lower.
        batch_size: Rows in a batch, over all devices.
        lora_rank: Train a LoRA adapter of this rank and the head, with the encoder frozen. `output` gets the merged
            model, and the adapter alone in `adapter/`.
        freeze_encoder: Train the head alone. The encoder reads each text once, and its vectors wait on disk.
        resume: Whether to continue an unfinished run in `output`.
        **arguments: Fields of `TrainingArguments`, such as `num_train_epochs`, `seed` or `push_to_hub`.

    Returns:
        What `evaluate` returns, with the `settings` and facts about the `training`. In a distributed run, `None`
        in every process but the first.

    Example:
        >>> train("tickets.csv", "google-bert/bert-base-uncased", "out")["metrics"]
    """
    check_arguments(arguments)
    check_batch_size(batch_size, arguments)
    if extend_dictionary < 0:
        raise LaSAError(f"`extend_dictionary` has to be at least 0, not {extend_dictionary}.")
    chosen = Variant.of(variant)
    if freeze_encoder:
        if lora_rank is not None:
            raise LaSAError(
                "`lora_rank` trains an adapter inside the encoder, so it does not go with `freeze_encoder`."
            )
        arguments = frozen_arguments(arguments)
    if lora_rank is not None:
        check_rank(lora_rank)
        arguments.setdefault("learning_rate", LORA_LEARNING_RATE)
    hub_arguments = {name: arguments.pop(name) for name in HUB_ARGUMENTS if name in arguments}
    folder = RunFolder(output)
    folder.check(resume)
    seed = arguments.setdefault("seed", 42)
    set_seed(seed)
    if not isinstance(data, LabelledData):
        data = load_data(data, seed=seed)
    _check_best_metric(data, arguments.get("metric_for_best_model"))
    if data.task == TAGGING:
        chosen.check_for_tagging()

    scale = target_scale(data)
    network, tokenizer = load_for_training(model, data._schema, dictionary, scale, chosen)
    if len(data._schema.texts) == 2:
        warn_on_pairs(network.config, tokenizer, freeze_encoder)
        if freeze_encoder and network.config.head_type == "cnn-cnn":
            logger.info("For pairs on a frozen encoder, try `head_type='cnn-aligned'`, which compares the two texts.")
    tokenizer.model_max_length = choose_max_length(max_length, length_limit(network))
    encoded, facts = _prepare_examples(data, tokenizer, extend_dictionary, scale)
    args, recipe = training_arguments(folder.work, len(encoded), network.config.hidden_size, batch_size, arguments)
    settings = {
        "model": public_name(model),
        "max_length": tokenizer.model_max_length,
        **chosen.settings(),
        **({"freeze_encoder": True} if freeze_encoder else {}),
        **recipe,
    }
    if lora_rank:
        network = add_adapter(network, lora_rank, model)
        settings["lora_rank"] = lora_rank
        logger.info("LoRA and the head have {:,} of {:,} weights.".format(*network.get_nb_trainable_parameters()))
    checksums = {"data": checksum(data.labels, data.train), "dictionary": tokenizer.dictionary.checksum}

    with ExitStack() as stack:
        checkpoint, upload = stack.enter_context(folder.start(args, settings, checksums, hub_arguments, resume))
        cache = stack.enter_context(closing(StateCache(network))) if freeze_encoder else None
        with frozen_encoder(network, cache) if cache else nullcontext():
            trainer = build_trainer(network, tokenizer, args, data, encoded, scale, show_progress)
            trainer.train(checkpoint)
        trainer.save_model(str(folder.staging / ADAPTER_FOLDER if lora_rank else folder.staging))
        trainer.accelerator.wait_for_everyone()
        if args.process_index != 0:
            return None
        config = network.config
        del trainer, network
        if lora_rank:
            config.save_pretrained(folder.staging / ADAPTER_FOLDER)
            save_merged(folder.staging, tokenizer, scale)
            scale = 0.0, 1.0  # It is in the saved weights now.

        report = _score_saved(folder.staging, data, args, scale, show_progress)
        report |= {"settings": settings, "training": facts}
        location = upload.repo if upload else os.fspath(output)
        card = model_card(data, report, tokenizer.dictionary, location, is_hub_name(model))
        folder.publish({"README.md": card, "training.json": to_json(report, indent=2) + "\n"})
    logger.info(f"Saved the model in {output}.")
    if upload:
        upload.send(folder.path)
    return report


def metric_names(data: LabelledData) -> list[str]:
    labels = data.validation[:2]["label"]
    return list(score(data._schema, labels, labels)["metrics"])


def _check_best_metric(data: LabelledData, name: str | None) -> None:
    """The Trainer would find out only at its first evaluation."""
    if name is not None:
        known = ["loss", *metric_names(data)]
        if str(name).removeprefix("eval_") not in known:
            raise LaSAError(f"`metric_for_best_model` has to be one of {', '.join(known)}, not {name!r}.")


def target_scale(data: LabelledData) -> tuple[float, float]:
    """Regression is trained on standardised targets, so that one learning rate suits prices and stars alike."""
    if data.task != REGRESSION:
        return 0.0, 1.0
    values = data.train.to_dict()["label"]
    return fmean(values), pstdev(values) or 1.0


def checksum(labels: tuple[str, ...], *splits: Dataset) -> str:
    digest = hashlib.sha256(json.dumps(labels).encode())
    for split in splits:
        for batch in split.iter(1000):
            digest.update(json.dumps(batch).encode())
    return digest.hexdigest()


def _prepare_examples(
    data: LabelledData, tokenizer: LaSATokenizer, new_phrases: int, scale: tuple[float, float]
) -> tuple[Dataset, dict[str, Any]]:
    """Extend the tokenizer's dictionary, encode the training split, and report on both."""
    base = tokenizer.dictionary
    tokenizer.truncation_side = "right" if data.task == TAGGING else tokenizer.truncation_side
    if new_phrases:
        tokenizer.dictionary = extended(base, texts_of(data.train), new_phrases, data._name)
        added = counted(len(tokenizer.dictionary) - len(base), "phrase")
        logger.info(f"Added {added} to a dictionary that covered {coverage(base, data.train):.0%} of training words.")
    covered, held_out = (coverage(tokenizer.dictionary, split) for split in (data.train, data.validation))
    logger.info(f"The dictionary's phrases cover {covered:.0%} of training words and {held_out:.0%} of held-out ones.")
    if covered < LOW_COVERAGE and tokenizer.segmenter == "dictionary":
        warn(
            f"The dictionary covers only {covered:.1%} of the training words, so nearly every span is a single word. "
            "For another language or domain, make one with `lasa dictionary build` and pass it as `dictionary`, or "
            "add the data's own phrases with `extend_dictionary`."
        )
    encoded, truncated = encode_examples(tokenizer, data.train, data._schema, scale)
    if truncated:
        warn(
            f"{truncated:,} of {len(data.train):,} training rows are truncated to {tokenizer.model_max_length} "
            "pieces. `max_length` sets that length."
        )
    else:
        logger.info("No training row is truncated.")
    return encoded, {
        "rows": len(data.train),
        "truncated_rows": truncated,
        "repeated_rows": data._repeated_rows,
        "coverage": covered,
        "added_phrases": len(tokenizer.dictionary) - len(base),
    }


def build_trainer(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerFast,
    args: TrainingArguments,
    data: LabelledData,
    encoded: Dataset,
    scale: tuple[float, float],
    show_progress: bool,
) -> Any:
    if args.label_smoothing_factor and data.task in (REGRESSION, MULTI_LABEL):
        raise LaSAError(
            f"`label_smoothing_factor` needs one class for each row or word, and this task is {data.task}."
        )
    held_out = None
    if args.eval_strategy != "no" or args.eval_on_start:
        if args.dataloader_drop_last or not args.eval_do_concat_batches:
            raise LaSAError(
                "Evaluating during training takes all held-out rows together. Leave `dataloader_drop_last` and "
                "`eval_do_concat_batches` as they are."
            )
        held_out, _ = encode_examples(tokenizer, data.validation, data._schema, scale, every_piece=False)
    return quiet_trainer(
        model,
        args,
        show_progress,
        data_collator=transformers.DataCollatorForTokenClassification(tokenizer) if data.task == TAGGING else None,
        train_dataset=encoded,
        eval_dataset=held_out,
        processing_class=tokenizer,
        compute_metrics=partial(trainer_metrics, data._schema, scale),
    )


def _score_saved(
    folder: Path, data: LabelledData, args: TrainingArguments, scale: tuple[float, float], show_progress: bool
) -> dict[str, Any]:
    """Score the model as it is on disk, so that `evaluate` will give the same figures."""
    predictor = Predictor.load(folder, args.per_device_eval_batch_size, args.device)
    if data.task == REGRESSION:
        rescale_output(predictor.model, *scale)
        predictor.model.save_pretrained(folder)
    predicted = predicted_labels(predictor, data.validation, show_progress)
    predictor.warn_of_truncation()
    return score(data._schema, data.validation.to_dict()["label"], predicted)
