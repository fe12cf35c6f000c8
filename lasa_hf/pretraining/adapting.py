"""Adapting a plain encoder to unlabelled text, by span masking and the span boundary objective."""

import hashlib
import random
import tempfile
import zlib
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from transformers import PreTrainedTokenizerFast, TrainerCallback, TrainerState, TrainingArguments, set_seed

from ..common.messages import counted, logger, warn
from ..common.progress import progress_bar
from ..core.dictionary_lasa import PhraseDictionary
from ..core.encoders_lasa import load_encoder_tokenizer
from ..core.errors_lasa import DivergedError, LaSAError
from ..core.files_lasa import StrPath
from ..data.options import ReadOptions
from ..data.writing import to_json
from ..phrases.dictionary import to_dictionary
from ..predict.devices import Device
from ..predict.loading import (
    check_base,
    length_limit,
    load_config,
    load_own_tokenizer,
    load_tokenizer,
    load_weights,
    model_checksums,
    name_settings,
)
from ..train.arguments import check_arguments, check_batch_size, check_device, choose_max_length, training_arguments
from ..train.hub import HUB_ARGUMENTS
from ..train.model_card import adapted_encoder_card
from ..train.recipes.standard import REGULARISATION
from ..train.run_folder import RunFolder
from ..train.trainer import quiet_trainer
from . import DataCollatorForSpanMasking, SpanBoundaryModel, SpanLossCallback
from .documents import Corpus
from .losses import LOSS_NAMES
from .masked_lm import check_architecture, restore_pooler
from .masking import IGNORED
from .segments import segment_lengths, split_segments, write_segments

_BATCH_SIZE = 16
_FEW_MASKED = 100
_RECIPE = {"num_train_epochs": 3, "learning_rate": 5e-5, **REGULARISATION, "batch_size": _BATCH_SIZE}


class _RepeatableMasking(DataCollatorForSpanMasking, TrainerCallback):
    """Masks follow from the seed, the epoch and the batch, so a resumed run and each evaluation repeat them."""

    epoch = -1

    def on_epoch_begin(self, args: TrainingArguments, state: TrainerState, *_: Any, **__: Any) -> None:
        self.epoch = int(state.epoch or 0)

    def _generator(self, ids: np.ndarray) -> random.Random:
        return random.Random(f"{self._seed} {self.epoch} {zlib.crc32(ids.tobytes())}")


def pretrain(
    corpus: StrPath | Iterable[StrPath],
    model: StrPath,
    output: StrPath,
    *,
    masking: str = "geometric",
    mlm_probability: float = 0.15,
    dictionary: PhraseDictionary | StrPath | None = None,
    max_length: int | None = None,
    batch_size: int | None = None,
    reading: Mapping[str, Any] | None = None,
    device: Device = None,
    revision: str | None = None,
    resume: bool = False,
    show_progress: bool = False,
    **arguments: Any,
) -> dict[str, Any] | None:
    """Adapt a plain encoder to a corpus, and save it as a plain encoder.

    Args:
        corpus: Text files, in which blank lines part the documents; data files, in which each text is one; or folders.
            A DataFrame or a Series is read as a data file is.
        model: A plain encoder, as a Hub name or a folder.
        output: A new or empty folder.
        masking: `"geometric"` or `"phrases"`, as for `DataCollatorForSpanMasking`.
        mlm_probability: The share of pieces to mask.
        dictionary: For `masking="phrases"`. By default the English one.
        max_length: The most pieces in a segment. By default 256, or the encoder's limit if that is lower.
        batch_size: Segments in a batch, over all devices. By default 16.
        reading: The reading flags for data files, as for `load_data`.
        device: Such as `"cpu"` or `"cuda"`. By default the accelerator, if there is one.
        revision: The branch, tag or commit of a model on the Hub.
        resume: Whether to continue an unfinished run in `output`.
        **arguments: Fields of `TrainingArguments`, such as `num_train_epochs`, `max_steps` or `push_to_hub`.

    Returns:
        The held-out `mlm_loss` and `sbo_loss` `before` and `after`, the `settings`, and facts about the `corpus`. In
        a distributed run, `None` in every process but the first.
    """
    check_arguments(arguments)
    check_batch_size(batch_size, arguments)
    check_device(device, arguments)
    if arguments.get("load_best_model_at_end") or arguments.get("eval_strategy", "no") != "no":
        raise LaSAError("Pre-training scores the held-out text before and after, and takes no evaluation settings.")
    if arguments.get("label_smoothing_factor"):
        raise LaSAError("The Trainer's `label_smoothing_factor` cannot reach the two losses of pre-training.")
    if arguments.get("dataloader_persistent_workers"):
        raise LaSAError("With `dataloader_persistent_workers`, workers would not learn that a new epoch has begun.")
    hub_arguments = {name: arguments.pop(name) for name in HUB_ARGUMENTS if name in arguments}
    arguments.setdefault("seed", 42)
    folder = RunFolder(output)
    folder.check(resume)
    documents = Corpus(corpus, ReadOptions(**reading or {}))
    config = load_config(model, revision=revision)
    check_architecture(config)
    check_base(model, config, revision=revision)
    load_own_tokenizer(model, config, revision=revision)
    set_seed(arguments["seed"])
    network = load_weights(SpanBoundaryModel.from_encoder_pretrained, model, revision=revision)
    tokenizer = load_tokenizer(load_encoder_tokenizer, model, revision=revision)
    dictionary = None if dictionary is None else to_dictionary(dictionary)
    collator = _RepeatableMasking(
        tokenizer, mlm_probability, masking=masking, dictionary=dictionary, seed=arguments["seed"]
    )
    max_length = choose_max_length(max_length, length_limit(network.masked_lm))

    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="lasa-", ignore_cleanup_errors=True)))
        segments, checksum = _segment(documents, tokenizer, max_length, scratch / "segments.arrow", show_progress)
        train, held_out = split_segments(segments, arguments["seed"])
        args, recipe = training_arguments(folder.work, max(1, len(train)), _RECIPE, batch_size, arguments, device)
        if len(train) < recipe["batch_size"]:
            raise LaSAError(
                f"{documents.name} is too small: it fills {counted(len(segments), 'segment')} of up to {max_length} "
                f"pieces, and training takes {recipe['batch_size']} for one batch and one more to hold out. Add text, "
                "or lower `batch_size` or `max_length`."
            )
        facts = {"name": documents.name, "segments": len(train), "pieces": int(segment_lengths(train).sum())}
        facts["held_out_segments"] = len(held_out)
        settings = name_settings(model, revision) | {"masking": masking, "mlm_probability": mlm_probability}
        settings |= {"max_length": max_length, **recipe}
        logger.info(
            f"Training on {facts['pieces']:,} pieces in {len(train):,} segments; {len(held_out):,} are held out."
        )
        checksums = {"corpus": checksum, "dictionary": dictionary and dictionary.checksum}
        checksums |= model_checksums(model, revision)

        checkpoint, upload = stack.enter_context(folder.start(args, settings, checksums, hub_arguments, resume))
        batches = [collator(batch["input_ids"]) for batch in held_out.iter(_BATCH_SIZE)]
        before = _held_out_losses(network.to(args.device), batches)
        logger.info(f"Held-out losses before: {_describe(before)}")
        trainer = quiet_trainer(
            network, args, show_progress, [collator, SpanLossCallback()], data_collator=collator, train_dataset=train
        )
        trainer.train(checkpoint)
        trainer.accelerator.wait_for_everyone()
        if args.process_index != 0:
            return None
        network = trainer.accelerator.unwrap_model(network, keep_fp32_wrapper=False)
        after = _held_out_losses(network, batches)
        if not all(map(np.isfinite, after.values())):
            raise DivergedError("The held-out losses are not numbers: training diverged. Lower `learning_rate`.")
        report = {"before": before, "after": after, "settings": settings, "corpus": facts}
        restore_pooler(network.masked_lm, model, revision=revision)
        network.masked_lm.save_pretrained(folder.staging)
        tokenizer.save_pretrained(folder.staging)
        card = adapted_encoder_card(report, upload or folder.path, model)
        folder.publish({"README.md": card, "pretraining.json": to_json(report, indent=2) + "\n"})
    logger.info(f"Held-out losses after: {_describe(after)}. Saved the encoder in {output}.")
    if upload:
        upload.send(folder.path)
    return report


def _segment(
    documents: Corpus, tokenizer: PreTrainedTokenizerFast, max_length: int, path: Path, show_progress: bool
) -> tuple[Dataset, str]:
    """The segments, mapped from disk, and their checksum."""
    with progress_bar("Reading", "character", show_progress) as bar:
        written = write_segments(documents.passages(bar.update), tokenizer, max_length, path)
    if not written:
        raise LaSAError(f"{documents.name} holds no text.")
    with open(path, "rb") as file:
        return Dataset.from_file(str(path)), hashlib.file_digest(file, "sha256").hexdigest()


@torch.no_grad()
def _held_out_losses(model: SpanBoundaryModel, batches: list[dict[str, torch.Tensor]]) -> dict[str, float]:
    """Each loss as a mean over all masked pieces."""
    counts = [int((batch["labels"] != IGNORED).sum()) for batch in batches]
    if not any(counts):
        raise LaSAError("The held-out text is too short to have a piece masked. Add text.")
    if sum(counts) < _FEW_MASKED:
        warn(f"The held-out losses rest on {counted(sum(counts), 'masked piece')}, so they are rough.")
    model.eval()
    outputs = [model(**{name: rows.to(model.masked_lm.device) for name, rows in batch.items()}) for batch in batches]
    return {name: float(np.average([float(each[name]) for each in outputs], weights=counts)) for name in LOSS_NAMES}


def _describe(losses: dict[str, float]) -> str:
    return f"MLM {losses['mlm_loss']:.3f}, SBO {losses['sbo_loss']:.3f}"
