"""The one path from examples to a trained model, on the stock Trainer."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset, concatenate_datasets
from transformers import EvalPrediction, PreTrainedModel, TrainingArguments, set_seed

from ..common.messages import counted, logger, warn
from ..core.errors_lasa import LaSAError
from ..core.tokenization_lasa import LaSATokenizer
from ..core.windows_lasa import WINDOW_LENGTH, window_length
from ..data.loading import LabelledData
from ..data.rows import answers_of, text_columns
from ..predict.backends.torch import TorchBackend
from ..predict.models import length_limit
from ..tasks import Task
from ..tasks.entities_by_tags import for_stock_head
from .allocator import keeping_freed_memory
from .arguments import choose_max_length, training_arguments
from .dictionaries import coverage, extended, texts_of
from .long_texts import examples_to_encode
from .options import Options
from .recipes import Recipe
from .shots import sample_shots
from .start import Start, output_layer
from .term_lists import count_matches
from .trainer import quiet_trainer
from .variants import warn_on_pairs
from .weighting import weigh_rows

_BATCH_ROWS = 1000


@dataclass
class Run:
    """A model and what it trains on. `arguments` are those of `args` that decide the result."""

    model: PreTrainedModel
    tokenizer: LaSATokenizer
    task: Task
    start: Start
    recipes: Sequence[Recipe]
    examples: Dataset
    encoded: Dataset
    losses: Counter[str]
    added_phrases: int
    args: TrainingArguments
    arguments: dict[str, Any]
    trainer: Any = None
    seconds: float = 0.0
    has_long_texts: bool = False

    @contextmanager
    def running(self) -> Iterator[None]:
        """The model as its recipes run it."""
        with ExitStack() as stack:
            for recipe in self.recipes:
                stack.enter_context(recipe.running(self.model, self.start))
            yield

    @contextmanager
    def predicting(self) -> Iterator[TorchBackend]:
        """The trained model in full precision, as a saved one would run."""
        with self.running():
            model = self.trainer.accelerator.unwrap_model(self.model, keep_fp32_wrapper=False)
            yield TorchBackend(model, self.tokenizer, self.task, self.args.per_device_eval_batch_size)

    def clock(self) -> float:
        return time.perf_counter() - sum(recipe.shared_seconds() for recipe in self.recipes)


def fit(
    data: LabelledData,
    start: Start,
    recipes: Sequence[Recipe],
    options: Options,
    work: Path,
    begin: Callable[[Run], str | None],
    windows: bool = False,
) -> Run:
    """Train a model.

    Args:
        work: For the Trainer's checkpoints.
        begin: Called when all is ready and nothing is written yet. It gives the checkpoint to go on from, if any.
        windows: Whether a classifier reads long texts whole, in training and once it is saved.
    """
    _check_arguments(data, options)
    data._task.check_head(start.variant.head_settings())
    answering = for_stock_head(data._task) if start.plain else data._task
    task = answering.for_training(data.train.to_dict()["text"], answers_of(data.train))
    examples = data.train if options.shots is None else sample_shots(data.train, task, options.shots, options.seed)
    set_seed(options.seed)
    model, tokenizer = start.load(task)
    tokenizer.model_max_length = choose_max_length(options.max_length, length_limit(model))
    base = tokenizer.dictionary
    if len(task.texts) == 2 and not start.plain:
        warn_on_pairs(model.config, tokenizer, options.freeze_encoder)
    if options.extend_dictionary and not start.plain:
        tokenizer.dictionary = extended(base, texts_of(examples), options.extend_dictionary, data._name)
        added = counted(len(tokenizer.dictionary) - len(base), "phrase")
        logger.info(f"Added {added} to a dictionary that covered {coverage(base, examples):.0%} of training words.")
    kept_window = window_length(tokenizer) if start.kept_labels else None
    fitting = examples_to_encode(TorchBackend(model, tokenizer, task), examples, windows)
    if kept_window:  # The old labels were learned on texts of that length.
        tokenizer.init_kwargs[WINDOW_LENGTH] = kept_window
    encoded, losses = encode_examples(task, model, tokenizer, fitting)
    _warn_of_entities(losses, model)

    defaults: dict[str, Any] = {}
    trainable = model
    for recipe in recipes:
        defaults |= recipe.defaults(len(encoded), model.config.hidden_size)
        trainable = recipe.prepare(trainable, start)
    overrides = {**options.arguments, "seed": options.seed}
    args, arguments = training_arguments(work, len(encoded), defaults, options.batch_size, overrides, options.device)
    added_phrases = len(tokenizer.dictionary) - len(base)
    run = Run(model, tokenizer, answering, start, recipes, examples, encoded, losses, added_phrases, args, arguments)
    run.has_long_texts = fitting is not examples
    parts = {
        "eval_dataset": _held_out(task, run, data.validation),
        "data_collator": task.collator(tokenizer),
        "compute_metrics": partial(_metrics, task, model.config),
    }
    checkpoint = begin(run)
    with run.running():
        parts["train_dataset"] = _start_head(run, task)
        run.trainer = quiet_trainer(trainable, args, options.show_progress, processing_class=tokenizer, **parts)
        weigh_rows(run.trainer, task, TorchBackend(model, tokenizer, task), fitting)
        for recipe in recipes:
            recipe.group_parameters(run.trainer, model)
        began = run.clock()
        if all(recipe.takes_steps for recipe in recipes):
            with keeping_freed_memory(args.device):
                run.trainer.train(checkpoint)
        count_matches(model, _people_labelled(data, run, task), parts["data_collator"], data._guessed_rows > 0)
        run.seconds = run.clock() - began
    for recipe in recipes:
        recipe.finish(model)
    task.leave_training(output_layer(model))
    return run


def _start_head(run: Run, task: Task) -> Dataset:
    rows, args = run.encoded, run.args
    # FSDP and DeepSpeed place the model themselves, and it may not fit one device.
    model = run.model if args.fsdp or args.deepspeed else run.model.to(args.device)
    for recipe in run.recipes:
        rows = recipe.start_head(TorchBackend(model, run.tokenizer, task, args.per_device_eval_batch_size), rows)
    return rows


def _people_labelled(data: LabelledData, run: Run, task: Task) -> Dataset:
    """The encoded rows, without those that a list or a model labelled, which would vouch for the list."""
    if not data._guessed_rows:
        return run.encoded
    if (count := len(run.examples) - data._guessed_rows) <= 0:
        return run.encoded.select([])
    return encode_examples(task, run.model, run.tokenizer, run.examples.take(count))[0]


def _check_arguments(data: LabelledData, options: Options) -> None:
    """The Trainer would find out only at its first step, or its first evaluation."""
    if options.arguments.get("label_smoothing_factor") and not data._task.takes_label_smoothing:
        raise LaSAError(
            f"`label_smoothing_factor` needs one class for each row or word, and this task is {data.task}."
        )
    if (name := options.arguments.get("metric_for_best_model")) is not None:
        known = ["loss", *data._metric_names]
        if str(name).removeprefix("eval_") not in known:
            raise LaSAError(f"`metric_for_best_model` has to be one of {', '.join(known)}, not {name!r}.")


def encode_examples(
    task: Task, model: PreTrainedModel, tokenizer: LaSATokenizer, examples: Dataset, held_out: bool = False
) -> tuple[Dataset, Counter[str]]:
    """What the Trainer takes, and counts of what is lost, such as `truncated_rows`."""
    parts, reader = [], TorchBackend(model, tokenizer, task)
    for batch in examples.iter(_BATCH_ROWS):
        rows = task.encode(reader, text_columns(batch), batch["label"], held_out)
        parts += [Dataset.from_list(rows)] if rows else []
    if not parts:
        raise LaSAError("No row has both a text that the tokenizer can read and a label known from training.")
    return concatenate_datasets(parts), reader.losses


def _warn_of_entities(losses: Counter[str], model: PreTrainedModel) -> None:
    if count := losses["split_entities"]:
        warn(
            f"{count:,} entities begin or end inside a piece of this tokenizer, or across the edge of a window, so "
            "they cannot be learned. They count as misses."
        )
    if count := losses["long_entities"]:
        warn(f"{count:,} entities are over {model.config.max_entity_length} pieces long, so they cannot be learned.")


def _held_out(task: Task, run: Run, examples: Dataset) -> Dataset | None:
    args = run.args
    if args.eval_strategy == "no" and not args.eval_on_start:
        return None
    if args.dataloader_drop_last or not args.eval_do_concat_batches:
        raise LaSAError(
            "Evaluating during training takes all held-out rows together. Leave `dataloader_drop_last` and "
            "`eval_do_concat_batches` as they are."
        )
    return encode_examples(task, run.model, run.tokenizer, examples, held_out=True)[0]


def _metrics(task: Task, config: Any, output: EvalPrediction) -> dict[str, float]:
    answers = task.decode_evaluation(config, torch.as_tensor(output.predictions), output.label_ids)
    return {name: value or 0.0 for name, value in task.score(*answers)["metrics"].items()}
