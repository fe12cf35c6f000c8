"""Training and scoring one arm with one seed."""

import os
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

from transformers import PreTrainedModel, set_seed

from ..common.messages import warn
from ..core.errors_lasa import LaSAError
from ..data.loading import LabelledData
from ..inference.evaluation import predicted_labels
from ..inference.models import length_limit, rescale_output
from ..inference.predictor import Predictor
from ..tables.options import CLASSES, REGRESSION, TAGGING
from ..tasks.encoding import encode_examples
from ..tasks.metrics import score
from ..training.arguments import choose_max_length, training_arguments
from ..training.stand_ins import StateCache, frozen_encoder, skipping_padding
from ..training.train import build_trainer, checksum, target_scale
from ..training.variants import warn_on_pairs
from .arms import Arm
from .shots import sample_shots


@dataclass
class Runner:
    """The data and the recipe that all arms share."""

    data: LabelledData
    scratch: Path
    shots: int | None
    freeze_encoder: bool
    max_length: int | None
    batch_size: int | None
    arguments: Mapping[str, Any]
    show_progress: bool
    _caches: dict[str, StateCache] = field(default_factory=dict)

    def close(self) -> None:
        for cache in self._caches.values():
            cache.close()

    def recipe(self) -> dict[str, Any]:
        """What runs have to share to be compared."""
        return {
            "data": checksum(self.data.labels, self.data.train, self.data.validation),
            "shots": self.shots,
            "freeze_encoder": self.freeze_encoder,
            "max_length": self.max_length,
            "batch_size": self.batch_size,
            **self.arguments,
        }

    def run(self, arm: Arm, seed: int) -> dict[str, Any]:
        """The run's settings, scores, costs and predictions."""
        schema, scale = self.data._schema, target_scale(self.data)
        examples = self.data.train if self.shots is None else sample_shots(self.data.train, schema, self.shots, seed)
        set_seed(seed)
        model, tokenizer = arm.load(schema, scale)
        if len(schema.texts) == 2 and not arm.plain:
            warn_on_pairs(model.config, tokenizer, self.freeze_encoder)
        tokenizer.model_max_length = choose_max_length(self.max_length, length_limit(model))
        tokenizer.truncation_side = "right" if schema.task == TAGGING else tokenizer.truncation_side
        encoded, truncated = encode_examples(tokenizer, examples, schema, scale)
        arguments = {"save_strategy": "no", **self.arguments, "seed": seed}
        args, recipe = training_arguments(
            self.scratch,
            len(encoded),
            model.config.hidden_size,
            self.batch_size,
            arguments,
            few_shot=self.shots is not None,
        )
        if args.world_size > 1:
            raise LaSAError("A comparison runs in one process. Start it without `torchrun` or `accelerate launch`.")

        parameters = model.num_parameters()
        with self._encoder_for(arm, model):
            trained = model.num_parameters(only_trainable=True)
            trainer = build_trainer(model, tokenizer, args, self.data, encoded, scale, self.show_progress)
            start = self._clock()
            trainer.train()
            seconds = self._clock() - start
            # Scored in full precision, as a saved model would be.
            model = trainer.accelerator.unwrap_model(model, keep_fp32_wrapper=False)
            if schema.task == REGRESSION:
                rescale_output(model, *scale)
            predictor = Predictor(model, tokenizer, schema, args.per_device_eval_batch_size)
            predicted = predicted_labels(predictor, self.data.validation, self.show_progress)
        if schema.task == CLASSES and len(set(predicted)) == 1:
            warn(
                f"Arm {arm.name!r}, seed {seed}, gives every row one label. "
                "Try more `num_train_epochs` or another rate."
            )
        has_spans = "span_ids" in encoded.column_names
        return {
            "arm": arm.name,
            "seed": seed,
            "settings": arm.settings(),
            "recipe": {"max_length": tokenizer.model_max_length, **recipe},
            "metrics": score(schema, self.data.validation.to_dict()["label"], predicted)["metrics"],
            "training_rows": len(examples),
            "truncated_rows": truncated,
            "mean_spans": fmean(map(max, encoded.to_dict()["span_ids"])) if has_spans else None,
            "training_seconds": round(seconds, 2),
            "parameters": parameters,
            "trained_parameters": trained,
            "predictions": predicted,
        }

    def _encoder_for(self, arm: Arm, model: PreTrainedModel) -> AbstractContextManager[None]:
        if not self.freeze_encoder:
            return skipping_padding(model) if arm.plain else nullcontext()
        if (name := os.fspath(arm.model)) not in self._caches:
            self._caches[name] = StateCache(model)
        return frozen_encoder(model, self._caches[name])

    def _clock(self) -> float:
        """It stands still while a frozen encoder works, or the first arm would pay for all."""
        return time.perf_counter() - sum(cache.seconds for cache in self._caches.values())
