"""The encoder with loading and saving, and on it the models that classify a sequence or its tokens."""

import copy
import inspect
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor, nn
from transformers import AutoModel, PreTrainedModel, initialization
from transformers.loss.loss_utils import ForSequenceClassificationLoss, ForTokenClassification
from transformers.modeling_outputs import BaseModelOutput
from transformers.utils import ModelOutput, can_return_tuple

from .adapters_lasa import adapter_settings, merged_weights
from .checkpoint_lasa import SavesOwnCode, is_hub_name
from .configuration_lasa import LaSAConfig
from .encoders_lasa import DOWNLOAD_ARGUMENTS, build_encoder, check_encoder, load_own_config, without_pooler
from .errors_lasa import ArgumentTypeError, LaSAError
from .files_lasa import StrPath
from .heads_lasa import SequenceHead, TokenHead
from .operations_lasa import Sizes, measure, needs_static_shapes
from .packing_lasa import EncoderRunner, allow_packing
from .sentence_encoders_lasa import pooling_settings
from .term_layers_lasa import ListedTags, TermLayer, TypeVectors, check_term_ids

_HOW_TO_GET_THEM = (
    "LaSATokenizer makes them: load it from the checkpoint with `AutoTokenizer.from_pretrained`, or with "
    "`LaSATokenizer.from_encoder_pretrained`, and pass all that it returns to the model."
)
_NO_PROMPT_TUNING = " Prompt tuning and P-tuning lengthen the input alone, so they do not work. Use LoRA or IA3."


def check_and_measure(
    span_ids: Tensor | None, shape: Sequence[int], attention_mask: Tensor | None, embedded: bool = False
) -> tuple[Tensor, Sizes | None]:
    """Return valid `span_ids` as 64-bit integers, or raise a `LaSAError` that says what is wrong.

    The batch's sizes come from the same read. A compiled or exported graph has none.

    Args:
        embedded: Whether the input came as `inputs_embeds`, as it does under prompt tuning.
    """
    if span_ids is None:
        raise LaSAError(f"This model needs `span_ids` beside `input_ids`. {_HOW_TO_GET_THEM}")
    if not isinstance(span_ids, Tensor) or span_ids.is_floating_point() or span_ids.dtype == torch.bool:
        found = span_ids.dtype if isinstance(span_ids, Tensor) else type(span_ids).__name__
        raise LaSAError(f"`span_ids` has to be a tensor of integers, not {found}. {_HOW_TO_GET_THEM}")
    span_ids = span_ids.long()
    if needs_static_shapes():
        return span_ids, None
    if span_ids.shape != tuple(shape):
        raise LaSAError(
            f"`span_ids` has shape {tuple(span_ids.shape)} and the input has {tuple(shape)}. Pad and truncate them "
            "together, as LaSATokenizer and its `pad` do." + (_NO_PROMPT_TUNING if embedded else "")
        )

    in_span, previous = span_ids != 0, torch.nn.functional.pad(span_ids, (1, -1))
    wrong = (span_ids != previous) & (span_ids != previous.cummax(dim=1).values + 1)
    mask = None if attention_mask is None else attention_mask != 0
    wrong = in_span & (wrong if mask is None else wrong | ~mask)
    sizes = measure(mask, span_ids, wrong_span_ids=wrong.sum())
    if sizes.wrong_span_ids:
        row, column = wrong.nonzero()[0].tolist()
        raise LaSAError(
            f"`span_ids` is {int(span_ids[row, column])} in row {row}, position {column}. It has to be 0 for padding "
            f"and special tokens, and count each row's spans 1, 2, 3, … in unbroken runs. {_HOW_TO_GET_THEM}"
        )
    return span_ids, sizes


_WEIGHT_FILE_ARGUMENTS = ("use_safetensors", "variant", "dtype")


@dataclass
class LaSAClassifierOutput(ModelOutput):
    """What the task models return.

    Args:
        loss: Present when `labels` are given.
        logits: `(batch, labels)` for sequences, `(batch, length, labels)` for tokens.
        hidden_states: With `output_hidden_states=True`, each layer's `(batch, length, hidden)`; zero at padding.
        attentions: With `output_attentions=True`, each layer's `(batch, heads, length, length)`; zero at padding.
        span_vectors: With `output_span_vectors=True`, `(batch, spans, hidden)`. Span `i` is at index `i - 1`, and
            zeros follow a row's last span.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    hidden_states: tuple[Tensor, ...] | None = None
    attentions: tuple[Tensor, ...] | None = None
    span_vectors: Tensor | None = None


class LaSAPreTrainedModel(SavesOwnCode, PreTrainedModel):
    """Loading and saving, shared by the LaSA models."""

    config_class = LaSAConfig
    base_model_prefix = "lasa"
    supports_gradient_checkpointing = True
    # These leave the choice to the encoder, which refuses what it lacks.
    _supports_sdpa = True
    _supports_flash_attn = True
    _supports_flex_attn = True
    _supports_attention_backend = True

    @classmethod
    def from_encoder_pretrained(cls, encoder_name_or_path: StrPath, **kwargs: Any) -> Self:
        """Put LaSA on a plain pre-trained encoder. A task model's head starts untrained.

        Args:
            encoder_name_or_path: A Hub name or a folder.
            **kwargs: What `from_pretrained` takes but `config`, with settings of `LaSAConfig` or of the encoder's.

        Example:
            >>> LaSAForSequenceClassification.from_encoder_pretrained("google-bert/bert-base-uncased", num_labels=3)
        """
        if "config" in kwargs:
            raise ArgumentTypeError(
                "`from_encoder_pretrained` makes the config. Pass its settings as keyword arguments."
            )
        if "torch_dtype" in kwargs:  # Transformers would take it for the config's, and load the weights as they are.
            raise ArgumentTypeError("`from_encoder_pretrained` takes `dtype`, not `torch_dtype`.")
        download = {name: kwargs.pop(name) for name in DOWNLOAD_ARGUMENTS if name in kwargs}
        weight_files = {name: kwargs.pop(name) for name in _WEIGHT_FILE_ARGUMENTS if name in kwargs}
        # An encoder's own code could not be loaded again from inside a LaSA checkpoint.
        kwargs.pop("trust_remote_code", None)
        encoder_config = load_own_config(encoder_name_or_path, **download)
        check_encoder(encoder_config)
        encoder, loading = AutoModel.from_pretrained(
            encoder_name_or_path,
            config=encoder_config,
            trust_remote_code=False,
            output_loading_info=True,
            **without_pooler(encoder_config),
            **download,
            **weight_files,
        )
        _check_weights_were_found(encoder, loading["missing_keys"], "", encoder_name_or_path)
        if os.path.isdir(encoder_name_or_path):
            # Saving leaves a folder's name out, and a relative one could by then pass for a name on the Hub.
            encoder.config.name_or_path = os.path.abspath(encoder_name_or_path)

        settings = {"text_config": encoder.config, **pooling_settings(encoder_name_or_path, download)}
        config, kwargs = cls.config_class.from_dict(settings, return_unused_kwargs=True, **kwargs)
        prefix = cls._encoder_prefix()
        weights = {prefix + name: tensor for name, tensor in encoder.state_dict().items()}
        return cls.from_pretrained(None, config=config, state_dict=weights, dtype=encoder.dtype, **kwargs)

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: StrPath | None, *args: Any, **kwargs: Any) -> Any:
        """Transformers' `from_pretrained`, but refusing a checkpoint that holds none of the encoder's weights."""
        wants_loading_info = kwargs.pop("output_loading_info", False)
        if saved := adapter_settings(pretrained_model_name_or_path, kwargs):
            kwargs = cls._merged_arguments(pretrained_model_name_or_path, saved, kwargs)
            pretrained_model_name_or_path = None
        model, loading = super().from_pretrained(
            pretrained_model_name_or_path, *args, output_loading_info=True, **kwargs
        )
        encoder = model.base_model.encoder
        _check_weights_were_found(
            encoder, loading["missing_keys"], cls._encoder_prefix(), pretrained_model_name_or_path
        )
        if pretrained_model_name_or_path is None:
            # Transformers leaves "None" here, which PEFT and model cards would take for a name on the Hub.
            model.name_or_path = model.config.name_or_path = ""
        return (model, loading) if wants_loading_info else model

    @classmethod
    def _merged_arguments(cls, adapter: Any, saved: dict[str, Any], arguments: dict[str, Any]) -> dict[str, Any]:
        """Turn what `from_pretrained` was given with an adapter into a config and the weights of the merged model."""
        download = {name: arguments.pop(name) for name in DOWNLOAD_ARGUMENTS if name in arguments}
        if not is_hub_name(adapter):
            download.pop("revision", None)
        arguments.pop("adapter_kwargs", None)
        kinds: dict[str, Any] = {
            kind.__name__: kind for kind in (cls, LaSAForSequenceClassification, LaSAForTokenClassification)
        }
        if (kind := kinds.get((saved.get("architectures") or [""])[0])) is None:
            raise LaSAError(f"The config of {adapter} names no model for a task under `architectures`.")
        own = kind.config_class.from_dict(saved)
        weights = merged_weights(adapter, own, kind, LaSAModel, download)
        config = copy.deepcopy(arguments.pop("config", None))
        if not isinstance(config, LaSAConfig):
            config, arguments = own.from_dict(own.to_dict(), return_unused_kwargs=True, **arguments)
        vars(config).pop("lora_adapter", None)
        return arguments | {"config": config, "state_dict": weights}

    @classmethod
    def _encoder_prefix(cls) -> str:
        return "encoder." if issubclass(cls, LaSAModel) else f"{cls.base_model_prefix}.encoder."

    def get_input_embeddings(self) -> nn.Module:
        return self.base_model.encoder.get_input_embeddings()

    def set_input_embeddings(self, value: nn.Module) -> None:
        self.base_model.encoder.set_input_embeddings(value)

    def set_attn_implementation(self, *args: Any, **kwargs: Any) -> None:
        super().set_attn_implementation(*args, **kwargs)
        allow_packing(self.base_model.encoder.config)


def _check_weights_were_found(encoder: nn.Module, missing: set[str], prefix: str, source: StrPath | None) -> None:
    if all(prefix + name in missing for name, _ in encoder.named_parameters()):
        raise LaSAError(
            f"{source} holds none of the weights of this model's encoder. A plain encoder loads with "
            "`from_encoder_pretrained`, and a LaSA checkpoint with `from_pretrained`."
        )


class LaSAModel(LaSAPreTrainedModel):
    """The encoder alone, without a pooler or a span head, so that a base checkpoint holds no random weights."""

    def __init__(self, config: LaSAConfig):
        super().__init__(config)
        config.check_settings()
        self.encoder = build_encoder(config.text_config)
        self._runner = EncoderRunner(self.encoder)
        self.post_init()

    @property
    def embeddings(self) -> nn.Module:
        """The encoder's, where scripts written for a plain encoder look for them."""
        return self.encoder.embeddings

    def __setattr__(self, name: str, value: Any) -> None:
        # A property's setter would not do: torch registers a module before it looks for one.
        if name == "embeddings":
            self.encoder.embeddings = value
        else:
            super().__setattr__(name, value)

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        span_ids: Tensor | None = None,
        position_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        output_attentions: bool | None = None,
        output_hidden_states: bool | None = None,
        **kwargs: Any,
    ) -> BaseModelOutput:
        """Encode a batch. Outputs have its padded shape and are zero at padding. Spans and terms are not used."""
        _refuse_cache(kwargs)
        shape = _batch_shape(input_ids, inputs_embeds, attention_mask)
        inputs = {
            "input_ids": input_ids,
            "inputs_embeds": inputs_embeds,
            "token_type_ids": token_type_ids,
            "position_ids": None if position_ids is None else position_ids.expand(shape),
        }
        config = self.config
        return self._runner(
            self.encoder,
            inputs,
            attention_mask,
            skip_padding=config.skip_padding,
            output_attentions=config.output_attentions if output_attentions is None else output_attentions,
            output_hidden_states=config.output_hidden_states if output_hidden_states is None else output_hidden_states,
            sizes=kwargs.get("lasa_sizes"),
        )


def _refuse_cache(arguments: dict[str, Any]) -> None:
    for name in ("cache", "past_key_values"):  # Transformers renamed it.
        if arguments.get(name) is not None:
            raise LaSAError(f"LaSA takes no `{name}`, so prefix tuning does not work. Use LoRA or IA3.")


def _batch_shape(
    input_ids: Tensor | None, inputs_embeds: Tensor | None, mask: Tensor | None = None
) -> tuple[int, ...]:
    if input_ids is not None and inputs_embeds is None:
        shape = input_ids.shape
    elif inputs_embeds is not None and input_ids is None:
        shape = inputs_embeds.shape[:-1]
    else:
        raise LaSAError("Pass exactly one of `input_ids` and `inputs_embeds`.")
    if len(shape) != 2 or shape[0] == 0 or shape[1] == 0:
        raise LaSAError(f"The input has to be a non-empty (batch, length), not {tuple(shape)}.")
    if mask is not None and mask.shape != shape:
        raise LaSAError(
            f"`attention_mask` has shape {tuple(mask.shape)} and the input has {tuple(shape)}. "
            "LaSA takes a padding mask with one value for each token."
        )
    return shape


class _LaSAClassifier(LaSAPreTrainedModel):
    """An encoder and a span head. The two tasks differ in their head and loss."""

    _head_class: type[nn.Module]
    _term_layer_class: type[TermLayer]

    def __init__(self, config: LaSAConfig):
        super().__init__(config)
        self.num_labels = config.num_labels
        self.lasa = LaSAModel(config)
        # PEFT trains and saves the module of exactly this name, so the whole head is in it.
        self.classifier = self._build_head(config)
        self._head_takes_sizes = "sizes" in inspect.signature(self.classifier.forward).parameters
        self.post_init()

    @classmethod
    def _build_head(cls, config: LaSAConfig) -> nn.Module:
        head = cls._head_class(config)
        if config.term_types is not None:
            head.add_module(cls._term_layer_class.name, cls._term_layer_class(config))
        return head

    @property
    def term_layer(self) -> Any:
        """The part of the head that reads a term list's matches, or `None`."""
        return getattr(self.classifier, self._term_layer_class.name, None)

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, TermLayer):
            for tensor in (*module.parameters(), *module.buffers()):
                initialization.zeros_(tensor)

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        span_ids: Tensor | None = None,
        position_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        labels: Tensor | None = None,
        output_attentions: bool | None = None,
        output_hidden_states: bool | None = None,
        output_span_vectors: bool = False,
        term_ids: Tensor | None = None,
        **kwargs: Any,
    ) -> LaSAClassifierOutput:
        """Classify a batch from `LaSATokenizer`. The arguments are those of Transformers' models, and three more.

        Args:
            span_ids: Required. 0 for special tokens and padding, and 1, 2, 3, … for each row's spans.
            output_span_vectors: Whether to return a vector for each span.
            term_ids: The matches of the tokenizer's term list. Required if the config has `term_types`.
        """
        _refuse_cache(kwargs)
        shape = _batch_shape(input_ids, inputs_embeds, attention_mask)
        span_ids, sizes = check_and_measure(span_ids, shape, attention_mask, embedded=input_ids is None)
        check_term_ids(term_ids, shape, self.config.term_types)
        encoded = self.lasa(
            input_ids=input_ids,
            attention_mask=attention_mask,
            token_type_ids=token_type_ids,
            position_ids=position_ids,
            inputs_embeds=inputs_embeds,
            output_attentions=output_attentions,
            output_hidden_states=output_hidden_states,
            return_dict=True,
            lasa_sizes=sizes,
        )
        hidden = encoded.last_hidden_state
        if term_ids is not None:
            term_ids = term_ids.to(hidden.device)
            hidden = self.term_layer.before_head(hidden, term_ids)
        measured = {"sizes": sizes} if self._head_takes_sizes else {}
        logits, span_vectors = self.classifier(
            hidden, span_ids.to(hidden.device), attention_mask, output_span_vectors, input_ids, **measured
        )
        if term_ids is not None:
            logits = self.term_layer.after_head(logits, term_ids, labels, self.config)
        if span_vectors is not None and getattr(self, "_is_replica", False):
            # `DataParallel` joins its replicas' outputs, so they have to agree in shape.
            span_vectors = nn.functional.pad(span_vectors, (0, 0, 0, shape[1] - span_vectors.shape[1]))
        return LaSAClassifierOutput(
            loss=None if labels is None else self._loss(logits, labels, kwargs.get("num_items_in_batch")),
            logits=self._calibrated(logits),
            hidden_states=encoded.hidden_states,
            attentions=encoded.attentions,
            span_vectors=span_vectors,
        )

    def _calibrated(self, logits: Tensor) -> Tensor:
        return logits

    def _loss(self, logits: Tensor, labels: Tensor, num_items_in_batch: Tensor | None) -> Tensor:
        raise NotImplementedError


class LaSAForSequenceClassification(_LaSAClassifier):
    """Single-label, multi-label or regression on a text or a pair; `config.problem_type` works as for BERT."""

    _head_class = SequenceHead
    _term_layer_class = TypeVectors
    # The loss is a mean, so the Trainer has to divide it by the accumulation steps.
    accepts_loss_kwargs = False

    def _loss(self, logits: Tensor, labels: Tensor, num_items_in_batch: Tensor | None) -> Tensor:
        if self.config.problem_type in ("regression", "multi_label_classification") or self.num_labels == 1:
            labels = labels.float()
        return ForSequenceClassificationLoss(labels, logits.float(), self.config)


class LaSAForTokenClassification(_LaSAClassifier):
    """A label for each token, as in named-entity recognition. Tokens labelled -100 are left out of the loss."""

    _head_class = TokenHead
    _term_layer_class = ListedTags
    # Batches hold unequal numbers of labels; only the Trainer's total makes accumulation equal to one large batch.
    accepts_loss_kwargs = True

    def _loss(self, logits: Tensor, labels: Tensor, num_items_in_batch: Tensor | None) -> Tensor:
        return ForTokenClassification(logits, labels.contiguous(), self.config, num_items_in_batch=num_items_in_batch)
