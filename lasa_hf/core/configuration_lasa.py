"""The configs: `LaSAConfig` for classifiers and taggers, and `LaSAEntityConfig` for entity models."""

import copy
import dataclasses
import math
import sys
from typing import Any, Self

from transformers import CONFIG_MAPPING, AutoConfig, BertConfig, PreTrainedConfig

from .checkpoint_lasa import (
    MODEL_AUTO_MAP,
    SavesOwnCode,
    check_format_version,
    save_code,
    without_local_paths,
)
from .decoding_lasa import DEFAULT_THRESHOLD, OVERLAPS, check_threshold
from .encoders_lasa import check_encoder
from .errors_lasa import LaSAError
from .files_lasa import StrPath
from .sentence_encoders_lasa import SENTENCE_POOLINGS
from .table_lasa import TableConfig
from .term_ids_lasa import read_term_types

# The newest that is read. A config is saved as the lowest that can hold it: 2 has term lists and the mean, 3 a
# sentence encoder's other poolings, and 4 an entity model's calibration and a distilled table.
FORMAT_VERSION = 4
# Left out of a saved config while they have these values.
_FROM_FORMAT_2 = {"term_types": None, "use_mean": False}
_FROM_FORMAT_3 = {"sentence_pooling": "mean", "unpooled_tokens": 0}

# The pooling within spans, and that across them.
HEAD_TYPES = ("cnn-cnn", "cnn-aligned", "cnn-max", "attention-max", "attention-attention")
# Reads no spans: the mean of the pieces' vectors alone.
MEAN_HEAD = "mean"
# Transformers rewrites or validates these on any config that has them, and would do so by the wrong class's rules.
_ACTED_ON = ("rope_parameters", "layer_types")

# Each list has the projections as every tested encoder names them. PEFT takes those that a model has.
# Query and value.
LORA_TARGETS = ["query", "value", "q_lin", "v_lin", "q", "v", "query_proj", "value_proj", "Wqkv"]
# The feed-forward output; and before it, key and value. As in PEFT's BERT, the first name is attention's output too.
_IA3_FEEDFORWARD = ["output.dense", "lin2", "mlp.Wo"]
_IA3_TARGETS = ["key", "value", "k_lin", "v_lin", "k", "v", "key_proj", "value_proj", "Wqkv", *_IA3_FEEDFORWARD]

_TABLES = {"LORA_TARGET": LORA_TARGETS, "IA3_TARGET": _IA3_TARGETS, "IA3_FEEDFORWARD": _IA3_FEEDFORWARD}


def _register_adapter_targets(model_type: str) -> None:
    """Add the defaults to PEFT's tables, if PEFT is in use. Importing it for this would slow everyone else."""
    for name, targets in _TABLES.items():
        table = getattr(sys.modules.get("peft.utils"), f"TRANSFORMERS_MODELS_TO_{name}_MODULES_MAPPING", {})
        table.setdefault(model_type, list(targets))


def _from_encoder(name: str) -> property:
    return property(lambda config: getattr(config.text_config, name), doc=f"The encoder's `{name}`.")


class LaSAConfig(SavesOwnCode, PreTrainedConfig):
    """Settings of the span head, and the encoder's own config.

    A setting that belongs to the encoder, such as `hidden_dropout_prob`, goes to `text_config`, whether it is given
    here, passed to `from_pretrained` or assigned later, and can be read here too.

    Args:
        text_config: The encoder's config, or its `to_dict()`. BERT-base if left out.
        head_type: The pooling within spans and across them. `"cnn-cnn"` is the paper's head, and `"cnn-aligned"` also
            compares the two texts of a pair, which suits a frozen encoder. The others are `"cnn-max"`,
            `"attention-max"` and `"attention-attention"`. A tagger has the first level alone. `"mean"` has no span
            head: it reads the normalised mean of the encoder's vectors, as a sentence encoder does.
        use_first_token: Whether a sequence's logits read the first token's vector beside the pooled spans.
        kernel_size: The width of both convolutions. Odd, because windows are centred.
        classifier_dropout: Dropout after each level of the head.
        skip_padding: Whether the encoder computes on real tokens only. The results are the same either way.
        format_version: The version of the checkpoint format.
        term_types: The types of a term list whose matches the model reads: the tokenizer's `term_types`.
        use_mean: Whether a sequence's logits read that mean beside a span head.
        sentence_pooling: What takes the mean's place for a sentence encoder that was trained with another pooling:
            `"cls"`, `"max"`, `"weightedmean"` or `"lasttoken"`. `from_encoder_pretrained` reads it from the encoder.
        unpooled_tokens: How many of a row's first tokens that pooling leaves out, as some encoders do their prompt.
    """

    model_type = "lasa"
    sub_configs = {"text_config": AutoConfig}
    keys_to_ignore_at_inference = ["span_vectors"]

    text_config: Any = None
    head_type: str = "cnn-cnn"
    use_first_token: bool = True
    kernel_size: int = 3
    classifier_dropout: float = 0.1
    skip_padding: bool = True
    format_version: int = 1
    term_types: Any = None
    use_mean: bool = False
    sentence_pooling: str = "mean"
    unpooled_tokens: int = 0

    hidden_size = _from_encoder("hidden_size")
    vocab_size = _from_encoder("vocab_size")
    num_hidden_layers = _from_encoder("num_hidden_layers")
    num_attention_heads = _from_encoder("num_attention_heads")
    max_position_embeddings = _from_encoder("max_position_embeddings")
    pad_token_id = _from_encoder("pad_token_id")
    bos_token_id = _from_encoder("bos_token_id")
    eos_token_id = _from_encoder("eos_token_id")

    # As a dataclass this would compare its declared fields alone.
    __eq__ = PreTrainedConfig.__eq__

    def __post_init__(self, **kwargs: Any) -> None:
        check_format_version(self.format_version, "This LaSA config", FORMAT_VERSION)
        self.text_config = _to_encoder_config(self.text_config)
        kwargs["auto_map"] = dict(MODEL_AUTO_MAP)
        super().__post_init__(**kwargs)
        self.check_settings()

    @property
    def reads_mean(self) -> bool:
        return self.use_mean or self.head_type == MEAN_HEAD

    def check_settings(self) -> None:
        """Raise a `LaSAError` for a setting that cannot work."""
        check_encoder(self.text_config)
        if self.term_types is not None:
            self.term_types = read_term_types(self.term_types)
        if self.head_type not in (known := (*HEAD_TYPES, MEAN_HEAD)):
            raise LaSAError(f"`head_type` has to be one of {known}, not {self.head_type!r}.")
        if self.sentence_pooling not in (modes := tuple(SENTENCE_POOLINGS)):
            raise LaSAError(f"`sentence_pooling` has to be one of {modes}, not {self.sentence_pooling!r}.")
        if type(self.kernel_size) is not int or self.kernel_size < 1 or self.kernel_size % 2 == 0:
            raise LaSAError(f"`kernel_size` has to be a positive odd number, not {self.kernel_size!r}.")
        if not isinstance(self.classifier_dropout, int | float) or not 0 <= self.classifier_dropout < 1:
            raise LaSAError(f"`classifier_dropout` has to be from 0 to below 1, not {self.classifier_dropout!r}.")
        for name in ("use_first_token", "use_mean", "skip_padding"):
            if not isinstance(getattr(self, name), bool):
                raise LaSAError(f"`{name}` has to be True or False, not {getattr(self, name)!r}.")

    def _belongs_to_encoder(self, name: str) -> bool:
        encoder = self.__dict__.get("text_config")
        # The Trainer sets `use_cache` on every config and expects to find it there.
        if not isinstance(encoder, PreTrainedConfig) or name.startswith("_") or name == "use_cache":
            return False
        if name in self.__dataclass_fields__ or hasattr(PreTrainedConfig, name):
            return False
        forwarded = isinstance(getattr(type(self), name, None), property)
        return forwarded or name in encoder.attribute_map or name in (f.name for f in dataclasses.fields(encoder))

    def __getattr__(self, name: str) -> Any:
        if self._belongs_to_encoder(name) and name not in _ACTED_ON:
            return getattr(self.text_config, name)
        raise AttributeError(f"LaSAConfig has no {name!r}. The encoder's settings are all in `config.text_config`.")

    def __setattr__(self, name: str, value: Any) -> None:
        if self._belongs_to_encoder(name):
            setattr(self.text_config, name, value)
        else:
            super().__setattr__(name, value)

    @classmethod
    def from_dict(cls, config_dict: dict[str, Any], **kwargs: Any) -> Self | tuple[Self, dict[str, Any]]:
        if (model_type := config_dict.get("model_type", cls.model_type)) != cls.model_type:
            if model_type == "lasa-entities":
                raise LaSAError("This is an entity model. Load it with `LaSAForEntityRecognition` or `AutoModel`.")
            raise LaSAError(
                f"This is a plain {model_type!r} checkpoint, not a LaSA one. Load it with `from_encoder_pretrained`, "
                "or convert it with `lasa init`."
            )
        return_unused = kwargs.pop("return_unused_kwargs", False)
        config, unused = super().from_dict(config_dict, return_unused_kwargs=True, **kwargs)
        for name in [name for name in unused if config._belongs_to_encoder(name)]:
            setattr(config, name, unused.pop(name))
        config.check_settings()
        return (config, unused) if return_unused else config

    def to_dict(self) -> dict[str, Any]:
        # PEFT calls this just before it looks its defaults up, whichever package was imported first.
        _register_adapter_targets(self.model_type)
        settings = super().to_dict()
        for name, default in (_FROM_FORMAT_2 | _FROM_FORMAT_3).items():
            if settings[name] == default:
                del settings[name]
        text_config = without_local_paths(settings["text_config"])
        return settings | {"text_config": text_config, "format_version": self._lowest_format_version()}

    def _lowest_format_version(self) -> int:
        if isinstance(self.text_config, TableConfig):
            return 4
        if any(getattr(self, name) != default for name, default in _FROM_FORMAT_3.items()):
            return 3
        return 1 if self.term_types is None and not self.reads_mean else 2

    def save_pretrained(self, save_directory: StrPath, push_to_hub: bool = False, **kwargs: Any) -> None:
        self.check_settings()
        save_code(save_directory)
        super().save_pretrained(str(save_directory), push_to_hub=push_to_hub, **kwargs)


def _to_encoder_config(value: PreTrainedConfig | dict[str, Any] | None) -> PreTrainedConfig:
    if value is None:
        return BertConfig()
    if isinstance(value, PreTrainedConfig):
        return copy.deepcopy(value)
    settings = dict(value)
    model_type = settings.pop("model_type", None)
    # Only Transformers' own classes: trusting a checkpoint's code does not extend to code that its config names.
    if model_type not in CONFIG_MAPPING:
        raise LaSAError(f"`text_config` needs a `model_type` that this Transformers knows, not {model_type!r}.")
    settings.pop("auto_map", None)
    return CONFIG_MAPPING[model_type](**settings)


_ENTRY = "auto_entities_lasa"


class LaSAEntityConfig(LaSAConfig):
    """Settings of `LaSAForEntityRecognition`, beside those of `LaSAConfig`. The labels are the entity types.

    Its model type is its own, so that no reader mistakes the checkpoint for a classifier's or a tagger's.

    Args:
        max_entity_length: The most pieces in an entity. The head's cost grows with it, and its weights depend on it.
        span_hidden_size: The width of the layer that reads a span's first, last and mean vectors together.
        entity_overlap: Whether predicted entities may lie within one another (`"nested"`), also cross or coincide
            (`"any"`), or share no text (`"none"`).
        entity_threshold: The score above which a span is an entity.
        whole_words: Whether predicted entities have to begin and end where words do.
        entity_calibration: `[scale, shift]`. In evaluation mode, the logits are `scale * logits + shift`.
    """

    model_type = "lasa-entities"

    max_entity_length: int = 24
    span_hidden_size: int = 64
    entity_overlap: str = "nested"
    entity_threshold: float = DEFAULT_THRESHOLD
    whole_words: bool = True
    entity_calibration: Any = None

    __eq__ = LaSAConfig.__eq__

    def __post_init__(self, **kwargs: Any) -> None:
        kwargs.pop("custom_pipelines", None)
        super().__post_init__(**kwargs)
        self.auto_map = {"AutoConfig": f"{_ENTRY}.LaSAEntityConfig", "AutoModel": f"{_ENTRY}.LaSAForEntityRecognition"}
        # `pipeline` demands `trust_remote_code` of a config with this attribute, even for a task that is registered.
        # So only a checkpoint's copy of this class has it, though every config.json does.
        if not __name__.startswith("lasa_hf."):
            self.custom_pipelines = _custom_pipelines()

    def check_settings(self) -> None:
        super().check_settings()
        for name in ("max_entity_length", "span_hidden_size"):
            if type(value := getattr(self, name)) is not int or value < 1:
                raise LaSAError(f"`{name}` has to be a positive whole number, not {value!r}.")
        if self.entity_overlap not in OVERLAPS:
            raise LaSAError(f"`entity_overlap` has to be one of {OVERLAPS}, not {self.entity_overlap!r}.")
        check_threshold(self.entity_threshold, "entity_threshold")
        if not isinstance(self.whole_words, bool):
            raise LaSAError(f"`whole_words` has to be True or False, not {self.whole_words!r}.")
        match self.entity_calibration:
            case None:
                pass
            case [int() | float() as scale, int() | float() as shift] if scale > 0 and math.isfinite(scale + shift):
                pass
            case other:
                raise LaSAError(f"`entity_calibration` has to be a positive scale and a shift, not {other!r}.")

    def _lowest_format_version(self) -> int:
        return 4 if self.entity_calibration else super()._lowest_format_version()

    @classmethod
    def get_config_dict(cls, *args: Any, **kwargs: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        """Read any LaSA checkpoint's config as this class's own, so that an entity model can start from it."""
        settings, unused = super().get_config_dict(*args, **kwargs)
        if settings.get("model_type") == LaSAConfig.model_type:
            settings["model_type"] = cls.model_type
        return settings, unused

    @classmethod
    def from_dict(cls, config_dict: dict[str, Any], **kwargs: Any) -> Any:
        if kwargs.get("id2label"):
            # Transformers would keep the old one, from which the collator would number the types.
            kwargs.setdefault("label2id", {label: int(number) for number, label in kwargs["id2label"].items()})
        return super().from_dict(config_dict, **kwargs)

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"custom_pipelines": _custom_pipelines()}

    def to_diff_dict(self) -> dict[str, Any]:
        return super().to_diff_dict() | {"custom_pipelines": _custom_pipelines()}


def _custom_pipelines() -> dict[str, Any]:
    return {"entity-recognition": {"impl": f"{_ENTRY}.EntityRecognitionPipeline", "pt": ["AutoModel"], "type": "text"}}
