"""The model that a training run starts from."""

from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import nn
from transformers import PreTrainedConfig, PreTrainedModel

from ..core.configuration_lasa import LaSAConfig, LaSAEntityConfig
from ..core.decoding_lasa import DEFAULT_THRESHOLD
from ..core.dictionary_lasa import PhraseDictionary
from ..core.encoders_lasa import check_encoder
from ..core.errors_lasa import LaSAError
from ..core.files_lasa import StrPath
from ..core.term_list_lasa import TermList
from ..phrases.dictionary import to_dictionary
from ..predict.loading import (
    check_base,
    encoder_name,
    is_adapter,
    is_export,
    load_config,
    load_own_tokenizer,
    load_tokenizer,
    load_weights,
    load_whole,
)
from ..tasks import Task, task_of
from ..tokenizer import LaSATokenizer
from .term_lists import add_terms, keep_type_vectors
from .variants import Variant


@dataclass(frozen=True)
class Start:
    """A variant of LaSA on an encoder or a checkpoint or, if `plain`, an encoder under its stock head.

    With `kept_labels`, so many of the task's first labels are the checkpoint's, and keep their weights.
    """

    model: StrPath
    plain: bool = False
    variant: Variant = Variant()  # noqa: RUF009 (it is frozen)
    dictionary: PhraseDictionary | StrPath | None = None
    revision: str | None = field(default=None, kw_only=True)
    terms: TermList | None = field(default=None, kw_only=True)
    kept_labels: int = field(default=0, kw_only=True)

    def check(self) -> PreTrainedConfig:
        """Refuse what is damaged or cannot be trained. Loading with a new head could not tell its gaps from damage."""
        name = self.model
        config = load_config(name, revision=self.revision)
        if is_export(config):
            raise LaSAError(
                f"{name} is an ONNX export, which cannot be trained. Name the model that it was made from."
            )
        if is_adapter(config):
            raise LaSAError(f"{name} is an adapter. To train on, name the merged model that was saved with it.")
        if not isinstance(config, LaSAConfig):
            check_encoder(config)
        check_base(name, config, revision=self.revision)
        load_own_tokenizer(name, config, revision=self.revision)
        return config

    def load(self, task: Task) -> tuple[PreTrainedModel, LaSATokenizer]:
        """A model with the task's labels. A head that fits them is kept."""
        config = self.check()
        if self.plain:
            return self._load_plain(task)
        name, head = self.model, self.variant.head_settings()
        if isinstance(config, LaSAEntityConfig) and not task.has_offsets:
            raise LaSAError(
                f"{name} is an entity model, which trains on only with `task='entities'`. For {task.name}, start "
                "from its encoder."
            )
        before, loader, settings = None, task.model_class.from_encoder_pretrained, task.config_settings() | head
        if isinstance(config, LaSAConfig):
            before, loader = task_of(config), task.model_class.from_pretrained
            settings["ignore_mismatched_sizes"] = True
            tokenizer = load_tokenizer(LaSATokenizer.from_pretrained, name, revision=self.revision)
            if self.dictionary is not None:
                tokenizer.dictionary = self.dictionary
        else:
            tokenizer = self.encoder_tokenizer()
        task.prepare_tokenizer(tokenizer)
        if self.terms is not None or tokenizer.terms is not None:
            settings["term_types"] = add_terms(tokenizer, self.terms, task)
        model = load_weights(loader, name, revision=self.revision, **settings | task.head_settings(tokenizer, config))
        if before and not before.marks_entities and 0 < len(config.term_types or ()) < len(tokenizer.term_types or ()):
            keep_type_vectors(load_whole(name, before, revision=self.revision), model)
        other_head = any(getattr(config, key, value) != value for key, value in head.items())
        if 0 < self.kept_labels < len(task.labels):
            _copy_rows(output_layer(load_whole(name, before, revision=self.revision)), output_layer(model))
        elif before and (other_head or (before.name, before.labels) != (task.name, task.labels)):
            nn.init.normal_(output_layer(model).weight, std=0.02)
            nn.init.zeros_(output_layer(model).bias)
            if isinstance(config, LaSAEntityConfig):
                model.classifier.forget_types()
                model.config.update({"entity_calibration": None, "entity_threshold": DEFAULT_THRESHOLD})
        elif before:
            task.enter_training(output_layer(model))
        model.config.encoder_name = encoder_name(name, config)
        model.config.training_columns = {"texts": list(task.texts), "label": list(task.label)}
        kept_integers = bool(before and self.kept_labels and before.integer_labels)
        model.config.integer_labels = task.gives_integers or kept_integers
        return model, self.variant.apply_to(tokenizer)

    def encoder_tokenizer(self, **settings: Any) -> LaSATokenizer:
        """A plain encoder's, with spans."""
        # Read first, so that a fault in this file is not laid to the encoder.
        settings["dictionary"] = None if self.dictionary is None else to_dictionary(self.dictionary)
        return load_tokenizer(LaSATokenizer.from_encoder_pretrained, self.model, revision=self.revision, **settings)

    def _load_plain(self, task: Task) -> tuple[PreTrainedModel, LaSATokenizer]:
        settings = {"trust_remote_code": False, "ignore_mismatched_sizes": True, **task.config_settings()}
        model = load_weights(task.auto_class.from_pretrained, self.model, revision=self.revision, **settings)
        # Stock heads return a mean whatever they are passed, and the Trainer has to know that to accumulate.
        model.accepts_loss_kwargs = False
        # The very pieces that LaSA gets, without spans.
        tokenizer = replace(self, dictionary=PhraseDictionary()).encoder_tokenizer(segmenter="none")
        tokenizer.model_input_names = [name for name in tokenizer.model_input_names if name != "span_ids"]
        task.prepare_tokenizer(tokenizer)
        return model, tokenizer


@torch.no_grad()
def _copy_rows(source: nn.Linear, target: nn.Linear) -> None:
    target.weight[: source.out_features] = source.weight
    target.bias[: source.out_features] = source.bias


def output_layer(model: PreTrainedModel) -> nn.Linear:
    if isinstance(model.config, LaSAConfig):
        return model.classifier.output
    # Stock heads name theirs in many ways, and all end with it.
    return [module for module in model.modules() if isinstance(module, nn.Linear)][-1]
