"""The one path from a plan to a trained model, on the stock Trainer."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import torch
from datasets import Dataset, concatenate_datasets
from transformers import EvalPrediction, PreTrainedModel, TrainingArguments, set_seed

from ..common.messages import counted, logger, warn
from ..core.errors_lasa import LaSAError
from ..core.tokenization_lasa import LaSATokenizer
from ..core.windows_lasa import WINDOW_LENGTH, window_length
from ..data.rows import answers_of, by_people, column, text_columns
from ..predict.backends.torch import TorchBackend
from ..predict.loading import length_limit
from ..tasks import Task
from ..tasks.entities_by_tags import for_stock_head
from .allocator import keeping_freed_memory
from .arguments import choose_max_length, training_arguments
from .dictionaries import coverage, extended, texts_of
from .long_texts import windowed
from .plan import Plan
from .start import output_layer
from .term_lists import count_matches
from .trainer import quiet_trainer
from .variants import warn_on_pairs
from .weighting import weigh_rows

_BATCH_ROWS = 1000


class Run:
    """A plan's model and encoded rows, ready to train. Nothing is written before `fit`.

    Args:
        work: The folder for the Trainer's checkpoints.
    """

    def __init__(self, plan: Plan, work: Path):
        data, start, options = plan.data, plan.start, plan.options
        self.plan, self.recipe, self.seconds = plan, plan.new_recipe(), 0.0
        self.task = for_stock_head(data.kind) if start.plain else data.kind
        self._task = self.task.for_training(column(data.train, "text"), answers_of(data.train))
        set_seed(options.seed)
        self.model, self.tokenizer = model, tokenizer = start.load(self._task)
        tokenizer.model_max_length = choose_max_length(
            options.max_length, length_limit(model), tokenizer.model_max_length
        )
        if len(self.task.texts) == 2 and not start.plain:
            warn_on_pairs(model.config, tokenizer, options.freeze_encoder)
        self.added_phrases = self._extend_dictionary() if options.extend_dictionary and not start.plain else 0
        self.extent = plan.extent
        self.fitting = self._fitting_rows(work)
        self.has_long_texts = self.fitting is not plan.rows
        self.encoded, self.losses = encode_examples(self._task, model, tokenizer, self.fitting)
        _warn_of_entities(self.losses, model)
        if not plan.recipe.trains_embeddings:
            model.get_input_embeddings().requires_grad_(False)
        self._trainable = plan.tuning.prepare(model, self.task, start)
        # `arguments` are those of `args` that decide the result.
        self.args, self.arguments = self._arguments(work, len(self.encoded))
        self._held_out = self._encode_held_out()

    def fit(self, checkpoint: str | None = None) -> Self:
        """Train, from the start or from one of the Trainer's checkpoints."""
        plan, task, model, tokenizer, args = self.plan, self._task, self.model, self.tokenizer, self.args
        with plan.tuning.running(model, plan.start):
            reader = TorchBackend(self._placed(args), tokenizer, task, args.per_device_eval_batch_size)
            self.trainer = quiet_trainer(
                self._trainable,
                args,
                plan.options.show_progress,
                processing_class=tokenizer,
                train_dataset=self.recipe.start_head(reader, self.encoded),
                eval_dataset=self._held_out,
                data_collator=task.collator(tokenizer),
                compute_metrics=partial(_metrics, task, model.config),
            )
            weigh_rows(self.trainer, task, TorchBackend(model, tokenizer, task), self.fitting)
            self.recipe.group_parameters(self.trainer, model)
            began = time.perf_counter() - plan.tuning.shared_seconds()
            if plan.recipe.takes_steps:
                with keeping_freed_memory(args.device):
                    self.trainer.train(checkpoint)
            count_matches(model, self._encoded_by_people(), task.collator(tokenizer), plan.taught_rows > 0)
            self.seconds = time.perf_counter() - plan.tuning.shared_seconds() - began
        self.recipe.finish(model)
        task.leave_training(output_layer(model))
        return self

    @contextmanager
    def predicting(self) -> Iterator[TorchBackend]:
        """The trained model in full precision, as a saved one would run."""
        with self.plan.tuning.running(self.model, self.plan.start):
            model = self.trainer.accelerator.unwrap_model(self.model, keep_fp32_wrapper=False)
            yield TorchBackend(model, self.tokenizer, self.task, self.args.per_device_eval_batch_size)

    def _arguments(self, work: Path, rows: int) -> tuple[TrainingArguments, dict[str, Any]]:
        options, schedule = self.plan.options, self.plan.schedule(rows, self.model.config.hidden_size)
        overrides = {**options.arguments, "seed": options.seed}
        return training_arguments(work, rows, schedule, options.batch_size, overrides, options.device)

    def _placed(self, args: TrainingArguments) -> PreTrainedModel:
        """FSDP and DeepSpeed place the model themselves, and it may not fit one device."""
        return self.model if args.fsdp or args.deepspeed else self.model.to(args.device)

    def _extend_dictionary(self) -> int:
        plan, base = self.plan, self.tokenizer.dictionary
        self.tokenizer.dictionary = extended(base, texts_of(plan.rows), plan.options.extend_dictionary, plan.data.name)
        added, covered = len(self.tokenizer.dictionary) - len(base), coverage(base, plan.rows)
        logger.info(f"Added {counted(added, 'phrase')} to a dictionary that covered {covered:.0%} of training words.")
        return added

    def _fitting_rows(self, work: Path) -> Dataset:
        """Without windows, long texts are cut, whatever the model that training starts from did with them."""
        plan, tokenizer = self.plan, self.tokenizer
        before = window_length(tokenizer) if plan.start.kept_labels else None
        tokenizer.init_kwargs.pop(WINDOW_LENGTH, None)
        rows = plan.rows
        if plan.windows:  # The model reads every long text, so it goes to this process's device for that.
            placed = self._placed(self._arguments(work, len(rows))[0])
            rows, self.extent = windowed(TorchBackend(placed, tokenizer, self._task), rows, plan.extent)
            placed.cpu()
        if before:  # The old labels were learned on texts of that length.
            tokenizer.init_kwargs[WINDOW_LENGTH] = before
        return rows

    def _encoded_by_people(self) -> Dataset:
        """Rows that a teacher labelled would vouch for the list."""
        if not self.plan.taught_rows:
            return self.encoded
        rows = by_people(self.plan.rows)
        return encode_examples(self._task, self.model, self.tokenizer, rows)[0] if len(rows) else rows

    def _encode_held_out(self) -> Dataset | None:
        args = self.args
        if args.eval_strategy == "no" and not args.eval_on_start:
            return None
        if args.dataloader_drop_last or not args.eval_do_concat_batches:
            raise LaSAError(
                "Evaluating during training takes all held-out rows together. Leave `dataloader_drop_last` and "
                "`eval_do_concat_batches` as they are."
            )
        return encode_examples(self._task, self.model, self.tokenizer, self.plan.data.validation, held_out=True)[0]


def fit(plan: Plan) -> Run:
    """Train a model in memory, with no folder, evaluation or estimate."""
    quiet = {"save_strategy": "no", "eval_strategy": "no", "load_best_model_at_end": False, "report_to": "none"}
    with TemporaryDirectory(prefix="lasa-") as scratch:
        return Run(plan.with_arguments(**quiet), Path(scratch)).fit()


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
            f"{count:,} entities begin or end inside a token of this tokenizer, or across the edge of a window, so "
            "they cannot be learned. They count as misses."
        )
    if count := losses["long_entities"]:
        warn(f"{count:,} entities are over {model.config.max_entity_length} tokens long, so they cannot be learned.")


def _metrics(task: Task, config: Any, output: EvalPrediction) -> dict[str, float]:
    answers = task.decode_evaluation(config, torch.as_tensor(output.predictions), output.label_ids)
    return {name: value or 0.0 for name, value in task.score(*answers)["metrics"].items()}
